"""Where a difference lies: in slices of the test set, and along the length of the source."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from orchestrator.analysis.comparisons import Scores
from orchestrator.analysis.findings import (
    ALPHA,
    LEAST_EXAMPLES,
    Comparison,
    Standing,
    findings,
    judge,
    main_with_graphs,
)
from orchestrator.analysis.groups import Group, cells, headline_metric, shared
from orchestrator.analysis.names import LENGTH, direction
from orchestrator.analysis.partition import partition
from orchestrator.analysis.statistics import Estimate, estimate, holm
from orchestrator.results.schema import Results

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
    trends = list(_length_trends(results, scores))
    if np.ptp(words):
        slope = _slopes(differences, np.log2(np.maximum(words, 1)))
        trends.append(_trend(main, SOURCE_WORDS, slope, sign))
    gains = sign * differences.mean(axis=0).round(9)
    order = np.argsort(-gains, kind="stable").tolist()
    return replace(
        results,
        slices=list(map(asdict, slices(differences, features, sign))),
        trends=list(map(asdict, trends)),
        extremes={
            "gained": [place for place in order[:EXTREMES] if gains[place] > 0],
            "lost": [place for place in order[::-1][:EXTREMES] if gains[place] < 0],
        },
    )


def slices(differences: np.ndarray, features: Features, sign: int = 1) -> list[Slice]:
    """Slice differences, [seeds, examples]. The intervals hold together, by Holm's correction."""
    parts = [
        (Slice(name, value, int(chosen.sum()), float(differences[:, chosen].mean())), chosen)
        for name, values in features.items()
        if len(found := partition(values)) > 1
        for value, chosen in found.items()
    ]
    tested = [(own, chosen) for own, chosen in parts if min(len(differences), own.examples) > 1]
    intervals = holm([(differences[:, chosen], ALPHA) for _, chosen in tested])
    judged = {
        own: replace(own, **_judged(interval, own.examples, sign))
        for (own, _), interval in zip(tested, intervals, strict=True)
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


def _length_trends(results: Results, scores: Scores) -> Iterator[Trend]:
    """Fit the first variant's difference against the lengths of a sweep, example by example."""
    main = [own for own in _main(results) if LENGTH in own.point]

    def family(own: Comparison) -> tuple[Any, ...]:
        return own.variant, own.against, own.point | {LENGTH: None}

    along = [own for own in main if family(own) == family(main[0])]
    found = [_by_seed(own, results, scores) for own in along]
    if len(along) > 1 and (seeds := sorted(set.intersection(*map(set, found)))):
        x = np.log2([own.point[LENGTH] for own in along])
        weights = (x - x.mean()) / np.square(x - x.mean()).sum()
        slopes = np.tensordot(weights, [[own[seed] for seed in seeds] for own in found], axes=1)
        yield _trend(along[0], LENGTH, slopes, direction(results, along[0].metric))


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
    return main_with_graphs(findings(results, headline_metric(results)), results)


def sides(main: Comparison, results: Results) -> list[Group]:
    """Find the trials of a comparison's variant, and those of what it is set against."""
    groups = [own for own in cells(results) if shared(main.point, own.point) == main.point]
    ours = next(
        own
        for own in groups
        if own.variant == main.variant
        and any(other.variant == main.against and other.point == own.point for other in groups)
    )
    return [ours, next(g for g in groups if (g.variant, g.point) == (main.against, ours.point))]


def _by_seed(main: Comparison, results: Results, scores: Scores) -> dict[int, np.ndarray]:
    ours, theirs = (
        {trial.seed: scores[trial.name][main.metric] for trial in own.trials}
        for own in sides(main, results)
    )
    return {seed: own - theirs[seed] for seed, own in ours.items() if seed in theirs}
