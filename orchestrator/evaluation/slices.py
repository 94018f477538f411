"""Where a difference lies: in slices of the test set, and along the length of the source."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from orchestrator.data.example import Example
from orchestrator.evaluation.arms import question
from orchestrator.evaluation.comparisons import Scores
from orchestrator.evaluation.findings import (
    ALPHA,
    Comparison,
    Standing,
    findings,
    judge,
    main_comparisons,
)
from orchestrator.evaluation.labels import LENGTH, direction
from orchestrator.evaluation.obstacles import LEAST_EXAMPLES
from orchestrator.evaluation.partition import partition
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.seed_groups import headline_metric
from orchestrator.evaluation.statistics import Estimate, by_unit, estimate, holm, unit_numbers

EXTREMES = 3
SOURCE_WORDS = "source words"
Features = Mapping[str, Sequence[float] | Sequence[str]]  # by name, a value for each example


@dataclass(frozen=True)
class Slice:
    by: str
    value: str
    examples: int
    difference: float
    # These need two seeds, and the verdict enough examples.
    low: float | None = None
    high: float | None = None
    level: float | None = None
    verdict: Standing | None = None


@dataclass(frozen=True)
class Trend:
    """How a difference grows with each doubling of a length."""

    variant: str
    against: str
    over: str  # `source words`, or the key that a sweep varies
    slope: float
    low: float | None = None
    high: float | None = None
    level: float | None = None
    verdict: Standing | None = None


def source_features(examples: Iterable[Example]) -> dict[str, Sequence[float] | Sequence[str]]:
    sizes = [(sum(len(t.split()) for t in own.documents), len(own.documents)) for own in examples]
    return dict(zip((SOURCE_WORDS, "documents"), zip(*sizes, strict=True), strict=True))


def sliced_comparison(results: Results) -> Comparison | None:
    """Pick the primary comparison or, in a grid, the first at the greatest length."""
    main = _main(results)
    return max(main, key=lambda own: (own.primary, own.point.get(LENGTH, 0)), default=None)


def with_slices(results: Results, scores: Scores, features: Features) -> Results:
    """Add the slices, trends and extreme examples of `sliced_comparison`."""
    if not (main := sliced_comparison(results)):
        return results
    differences = np.array(list(_by_seed(main, results, scores).values()))
    sign, words = direction(results, main.metric), np.array(features[SOURCE_WORDS], dtype=float)
    units = unit_numbers(results.test_set.groups, len(words))
    trends = list(_length_trends(results, scores, units))
    if np.ptp(words):
        slope = _slopes(differences, np.log2(np.maximum(words, 1)))
        trends.append(_trend(main, SOURCE_WORDS, by_unit(slope, units), sign))
    gains = sign * differences.mean(axis=0).round(9)
    order = np.argsort(-gains, kind="stable").tolist()
    return replace(
        results,
        slices=list(map(asdict, slices(differences, features, units, sign))),
        trends=list(map(asdict, trends)),
        extremes={
            "gained": [place for place in order[:EXTREMES] if gains[place] > 0],
            "lost": [place for place in order[::-1][:EXTREMES] if gains[place] < 0],
        },
    )


def slices(
    differences: np.ndarray, features: Features, units: np.ndarray, sign: int
) -> list[Slice]:
    """Slice differences, [seeds, examples]. The intervals hold together, by Holm's correction."""
    parts = [
        (Slice(name, value, int(chosen.sum()), float(differences[:, chosen].mean())), chosen)
        for name, values in features.items()
        if len(found := partition(values)) > 1
        for value, chosen in found.items()
    ]
    samples = {own: by_unit(differences[:, chosen], units[chosen]) for own, chosen in parts}
    tested = {own: sample for own, sample in samples.items() if min(sample.shape) > 1}
    intervals = holm([(sample, ALPHA) for sample in tested.values()])
    judged = {
        own: replace(own, **_judged(interval, sample.shape[1], sign))
        for (own, sample), interval in zip(tested.items(), intervals, strict=True)
    }
    return [judged.get(own, own) for own, _ in parts]


def _slopes(differences: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Give each example's term in its seed's least-squares slope, such that their mean is it."""
    x = x - x.mean()
    centred = differences - differences.mean(axis=1, keepdims=True)
    slopes = (centred * x).sum(axis=1, keepdims=True) / np.square(x).sum()
    # The residuals' terms sum to zero. Leverage shrinks them, which the divisor undoes (HC3).
    leverage = np.minimum(1 / len(x) + np.square(x) / np.square(x).sum(), 0.99)
    terms = (centred - slopes * x) / (1 - leverage) * x / np.square(x).mean()
    return slopes + terms - terms.mean(axis=1, keepdims=True)


def _length_trends(results: Results, scores: Scores, units: np.ndarray) -> Iterator[Trend]:
    """Fit the first variant's difference against the lengths of a sweep, example by example."""
    main = [own for own in _main(results) if LENGTH in own.point]

    def family(own: Comparison) -> tuple[Any, ...]:
        return own.variant, own.against, question(own.point) | {LENGTH: None}

    along = [own for own in main if family(own) == family(main[0])]
    found = [_by_seed(own, results, scores) for own in along]
    if len({own.point[LENGTH] for own in along}) > 1 and (
        seeds := sorted(set.intersection(*map(set, found)))
    ):
        x = np.log2([own.point[LENGTH] for own in along])
        weights = (x - x.mean()) / np.square(x - x.mean()).sum()
        slopes = np.tensordot(weights, [[own[seed] for seed in seeds] for own in found], axes=1)
        yield _trend(along[0], LENGTH, by_unit(slopes, units), direction(results, along[0].metric))


def _trend(main: Comparison, over: str, slopes: np.ndarray, sign: int) -> Trend:
    trend = Trend(main.variant, main.against, over, float(slopes.mean()))
    if min(slopes.shape) < 2:
        return trend
    return replace(trend, **_judged(estimate(slopes, ALPHA), slopes.shape[1], sign))


def _judged(interval: Estimate, examples: int, sign: int) -> dict[str, Any]:
    low, high = sorted((sign * interval.low, sign * interval.high))
    verdict = judge(low, high, 0) if examples >= LEAST_EXAMPLES and low < high else None
    return {"low": interval.low, "high": interval.high, "level": interval.level, "verdict": verdict}


def _main(results: Results) -> list[Comparison]:
    main = main_comparisons(findings(results, headline_metric(results)))
    return [each for each in main if each.obstacle not in ("empty_graphs", "lost_seeds")]


def paired_trials(main: Comparison, results: Results) -> dict[int, tuple[str, str]]:
    """Name the two trials of each seed."""
    theirs = {trial.seed: trial.name for trial in main.against_trials(results)}
    return {t.seed: (t.name, theirs[t.seed]) for t in main.trials(results) if t.seed in theirs}


def _by_seed(main: Comparison, results: Results, scores: Scores) -> dict[int, np.ndarray]:
    return {
        seed: scores[ours][main.metric] - scores[theirs][main.metric]
        for seed, (ours, theirs) in paired_trials(main, results).items()
    }
