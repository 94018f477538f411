"""Break the primary difference down: by slices of the test set, by length and by training size."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from orchestrator.data.columns.example_builder import plain_value
from orchestrator.data.example import Example
from orchestrator.evaluation.labels import direction, needs_control, printable
from orchestrator.evaluation.results.points import LENGTH, TRAINING_SIZES, Point, shared
from orchestrator.evaluation.results.schema import Comparison, Results, Slice, Trend
from orchestrator.evaluation.rule.main_comparisons import sound_main_comparisons
from orchestrator.evaluation.rule.standings import ALPHA, LEAST_EXAMPLES, judge
from orchestrator.evaluation.statistics.comparisons import Scores
from orchestrator.evaluation.statistics.intervals import (
    Estimate,
    by_unit,
    estimate,
    holm,
    unit_numbers,
)
from orchestrator.evaluation.trial_groups import base_saw_more, by_seed, headline_metric, question

EXTREMES = 3  # the examples shown that gained most, and as many that lost most
SOURCE_WORDS = "source words"
_Part = TypeVar("_Part", Slice, Trend)
Features = Mapping[str, Sequence[float] | Sequence[str]]  # by name, a value for each example
PARTS = 3  # the slices of a numeric feature
MOST_VALUES = 12  # of a feature of texts, each with a slice to itself
_MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-"}


def source_features(examples: Iterable[Example]) -> dict[str, Sequence[float] | Sequence[str]]:
    """Count each example's source words and documents."""
    sizes = [
        (sum(len(text.split()) for text in example.documents), len(example.documents))
        for example in examples
    ]
    return dict(zip((SOURCE_WORDS, "documents"), zip(*sizes, strict=True), strict=True))


def sliced_comparison(results: Results) -> Comparison | None:
    """Pick the primary comparison or, in a grid, the first at the greatest length."""
    main = _main(results)
    return max(
        main,
        key=lambda comparison: (comparison.primary, comparison.point.get(LENGTH, 0)),
        default=None,
    )


def with_slices(results: Results, scores: Scores, features: Features) -> Results:
    """Add the slices, trends and extreme examples of `sliced_comparison`."""
    if not (main := sliced_comparison(results)):
        return results
    differences = np.array(list(_by_seed(main, results, scores).values()))
    sign, words = direction(results, main.metric), np.array(features[SOURCE_WORDS], dtype=float)
    units = unit_numbers(results.test_set.groups, len(words))
    trends = [
        t for key in (LENGTH, *TRAINING_SIZES) if (t := _sweep_trend(key, results, scores, units))
    ]
    if np.ptp(words):
        slope = _slopes(differences, np.log2(np.maximum(words, 1)))
        trends.append(_trend(main, SOURCE_WORDS, main.point, by_unit(slope, units), sign))
    gains = sign * differences.mean(axis=0).round(9)
    order = np.argsort(-gains, kind="stable").tolist()
    return replace(
        results,
        slices=slices(differences, features, units, sign),
        trends=trends,
        extremes={
            "gained": [index for index in order[:EXTREMES] if gains[index] > 0],
            "lost": [index for index in order[::-1][:EXTREMES] if gains[index] < 0],
        },
    )


def slices(
    differences: np.ndarray, features: Features, units: np.ndarray, sign: int
) -> list[Slice]:
    """Slice differences, [seeds, examples]. The intervals hold together, by Holm's correction."""
    parts: list[Slice] = []
    samples: dict[int, np.ndarray] = {}  # by index in `parts`, if two seeds and two units are there
    for name, values in features.items():
        masks = partition(values)
        if len(masks) < 2:
            continue
        for value, mask in masks.items():
            sample = by_unit(differences[:, mask], units[mask])
            if min(sample.shape) > 1:
                samples[len(parts)] = sample
            parts.append(Slice(name, value, int(mask.sum()), float(differences[:, mask].mean())))
    intervals = holm((sample, ALPHA) for sample in samples.values())
    for (index, sample), interval in zip(samples.items(), intervals, strict=True):
        parts[index] = _with_interval(parts[index], interval, sample.shape[1], sign)
    return parts


def _slopes(differences: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Give each example's term in its seed's least-squares slope. Their mean is that slope."""
    x = x - x.mean()
    centred = differences - differences.mean(axis=1, keepdims=True)
    slopes = (centred * x).sum(axis=1, keepdims=True) / np.square(x).sum()
    # The residuals' terms sum to zero. Leverage shrinks them, which the divisor undoes (HC3).
    leverage = np.minimum(1 / len(x) + np.square(x) / np.square(x).sum(), 0.99)
    terms = (centred - slopes * x) / (1 - leverage) * x / np.square(x).mean()
    return slopes + terms - terms.mean(axis=1, keepdims=True)


def _sweep_trend(key: str, results: Results, scores: Scores, units: np.ndarray) -> Trend | None:
    """Fit the first variant's difference against the sizes that a key sweeps, example by example.

    Any other axis of the grid stays at its first value.
    """
    if key in TRAINING_SIZES and base_saw_more(results):
        return None
    main = [c for c in _main(results) if key in c.point and _size(key, c, results)]

    def family(c: Comparison) -> tuple[Any, ...]:
        return c.variant, c.against, question(c.point) | {key: None}

    along = [c for c in main if family(c) == family(main[0])]
    x = np.log2([_size(key, c, results) for c in along])
    by_size = [_by_seed(c, results, scores) for c in along]
    if len(set(x)) < 2 or not (seeds := sorted(set.intersection(*map(set, by_size)))):
        return None
    weights = (x - x.mean()) / np.square(x - x.mean()).sum()
    slopes = np.tensordot(
        weights, [[of_size[seed] for seed in seeds] for of_size in by_size], axes=1
    )
    point, sign = reduce(shared, (c.point for c in along)), direction(results, along[0].metric)
    return _trend(along[0], key, point, by_unit(slopes, units), sign)


def _size(key: str, comparison: Comparison, results: Results) -> int:
    """Give a length as it is set, and a training size as it is counted, or 0 if it is unknown.

    A limit or a sample may be null, or larger than the corpus.
    """
    if key not in TRAINING_SIZES:
        return comparison.point[key]
    counts = (trial.counts.get("train", {}) for trial in comparison.trials(results))
    return next(counts, {}).get("examples") or comparison.point[key] or 0


def _trend(main: Comparison, over: str, point: Point, slopes: np.ndarray, sign: int) -> Trend:
    trend = Trend(main.variant, main.against, over, float(slopes.mean()), point=dict(point))
    if min(slopes.shape) < 2:
        return trend
    return _with_interval(trend, estimate(slopes, ALPHA), slopes.shape[1], sign)


def _with_interval(part: _Part, interval: Estimate, examples: int, sign: int) -> _Part:
    """Fill in the interval, and its verdict with no margin."""
    low, high = sorted((sign * interval.low, sign * interval.high))
    verdict = judge(low, high, 0) if examples >= LEAST_EXAMPLES and low < high else None
    return replace(
        part, low=interval.low, high=interval.high, level=interval.level, verdict=verdict
    )


def _main(results: Results) -> list[Comparison]:
    main = sound_main_comparisons(results, headline_metric(results))
    return [c for c in main if c.tests_graph or not needs_control(c.metric)]


def paired_trials(main: Comparison, results: Results) -> dict[int, tuple[str, str]]:
    """Name the two trials of each seed."""
    pairs = by_seed(main.trials(results), main.against_trials(results))
    return {
        (rival if trial.is_base else trial).seed: (trial.name, rival.name) for trial, rival in pairs
    }


def _by_seed(main: Comparison, results: Results, scores: Scores) -> dict[int, np.ndarray]:
    """Give each seed's per-example differences."""
    return {
        seed: scores[trial][main.metric] - scores[against][main.metric]
        for seed, (trial, against) in paired_trials(main, results).items()
    }


def partition(values: Sequence[float] | Sequence[str]) -> dict[str, np.ndarray]:
    """Divide the examples by one feature, giving a mask for each slice.

    Numbers are split into thirds. Each distinct text is a slice, unless the texts are many numbers.
    """
    array = np.array(values)
    if array.dtype.kind != "U":
        return _thirds(array)
    texts = _spelled_alike(array.tolist())
    array, counts = np.array(texts), Counter(texts)
    with suppress(ValueError):
        if len(counts) > MOST_VALUES:
            return _thirds(_numbers(texts))
    common = sorted(value for value, _ in counts.most_common(MOST_VALUES))
    masks = {printable(value) or "(none)": array == value for value in common}
    if len(counts) > MOST_VALUES:
        masks["(others)"] = ~np.isin(array, common)
    return masks


def _spelled_alike(texts: list[str]) -> list[str]:
    """Give each value its commonest spelling."""
    keys = {text: plain_value(text) for text in set(texts)}
    commonest = {keys[text]: text for text, _ in reversed(Counter(texts).most_common())}
    return [commonest[keys[text]] for text in texts]


def _numbers(texts: list[str]) -> np.ndarray:
    """Parse numbers. A comma is a decimal one only if some value shows it: 1,200 may be either."""
    if any(re.fullmatch(r"-?(0,\d+|\d+,(\d\d?|\d{4,}))", text) for text in texts):
        texts = [text.replace(",", ".") for text in texts]
    return np.array(["nan" if text.casefold() in _MISSING else text for text in texts], dtype=float)


def _thirds(numbers: np.ndarray) -> dict[str, np.ndarray]:
    finite = np.isfinite(numbers)
    ends = np.unique(numbers[finite])
    if len(ends) > PARTS:
        ends = np.quantile(numbers[finite], np.arange(1, PARTS) / PARTS, method="inverted_cdf")
    bins, masks = np.searchsorted(ends, numbers), {}
    for index in np.unique(bins[finite]):
        chosen = finite & (bins == index)
        span = dict.fromkeys(f"{pick(numbers[chosen]):.10g}" for pick in (np.min, np.max))
        masks[" to ".join(span)] = chosen
    if not finite.all():
        masks["(none)"] = ~finite
    return masks
