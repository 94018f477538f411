"""Confidence intervals for a paired difference, over both test examples and seeds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import nctdtrinc, poch, stdtrit

POWER = 0.8


@dataclass(frozen=True)
class Estimate:
    low: float
    high: float
    detectable: float  # a true difference of this size is found with probability POWER
    level: float
    # The two parts of the standard error that another such study would have.
    seed_error: float | None
    example_error: float


def estimate(differences: np.ndarray, alpha: float) -> Estimate:
    """Estimate an interval, taking both the seeds and the examples as random samples.

    `differences` is [seeds, examples], with at least 2 examples. With one seed, the interval is
    over the examples alone.

    The variance of the mean has a part from each, and each part gets the t quantile of its own
    degrees of freedom (Banerjee, 1961). Satterthwaite's pooled degrees of freedom, like a
    bootstrap, find too many differences when a few seeds happen to agree.

    Seeds may agree more closely than their scores on single examples allow, which is luck. So the
    interval is never narrower than the paired t interval over the examples alone.
    """
    return _interval(_moments(differences), alpha)


class _Moments(NamedTuple):
    """All that an interval needs of the differences, at any level."""

    seeds: int
    examples: int
    mean: float
    seed_variance: float  # of the seeds' means
    example_variance: float  # of the examples' means
    noise: float  # the residual variance


def _moments(differences: np.ndarray) -> _Moments:
    seeds, examples = differences.shape
    by_seed, by_example = differences.mean(axis=1), differences.mean(axis=0)
    if seeds == 1:
        return _Moments(1, examples, by_example.mean(), 0.0, by_example.var(ddof=1), 0.0)
    mean = differences.mean()
    residuals = differences - by_seed[:, None] - by_example + mean
    noise = np.square(residuals).sum() / ((seeds - 1) * (examples - 1))
    return _Moments(seeds, examples, mean, by_seed.var(ddof=1), by_example.var(ddof=1), noise)


def _interval(moments: _Moments, alpha: float) -> Estimate:
    seeds, examples, mean, seed_variance, example_variance, noise = moments
    if seeds == 1:
        return _over_examples(moments, alpha)

    # Both kinds of mean carry the residual noise, which must count once.
    observed = np.sqrt([seed_variance / seeds, max(example_variance - noise / seeds, 0) / examples])
    freedom = np.array([seeds - 1, examples - 1])
    critical = stdtrit(freedom, 1 - alpha / 2)
    least_half = critical[1] * np.sqrt(example_variance / examples)
    half = max(half_width(observed, (seeds, examples), 1 - alpha), least_half)

    # Another study would not have this one's luck. And a standard error from few seeds is too
    # small on average: by a fifth with two.
    least = np.sqrt([noise / (seeds * examples), 0])
    bias = np.sqrt(2 / freedom) * poch(freedom / 2, 0.5)
    errors, unbiased = np.maximum(observed, least), np.maximum(observed / bias, least)
    detectable = np.hypot(*nctdtrinc(freedom, 1 - POWER, critical) * unbiased)
    ends = float(mean - half), float(mean + half)
    return Estimate(*ends, float(detectable), 1 - alpha, *map(float, errors))


def _over_examples(moments: _Moments, alpha: float) -> Estimate:
    mean, freedom = float(moments.mean), moments.examples - 1
    error = float(np.sqrt(moments.example_variance) / np.sqrt(moments.examples))
    critical = float(stdtrit(freedom, 1 - alpha / 2))
    detectable = float(nctdtrinc(freedom, 1 - POWER, critical)) * error
    half = critical * error
    return Estimate(mean - half, mean + half, detectable, 1 - alpha, None, error)


def unit_numbers(groups: Sequence[Sequence[int]], examples: int) -> np.ndarray:
    """Give each example a number that only the other rows of its group share."""
    numbers = np.arange(examples)
    for rows in groups:
        numbers[list(rows)] = rows[0]
    return numbers


def by_unit(differences: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Reduce [seeds, examples] to independent [seeds, units], with each seed's mean unchanged.

    These are the jackknife's pseudo-values, with one unit left out at a time. For units of one
    size they are the units' means, and otherwise they allow for the weight of a large one.
    """
    _, numbers, sizes = np.unique(units, return_inverse=True, return_counts=True)
    means = differences.mean(axis=1, keepdims=True)
    if len(sizes) in (1, len(units)):
        return means if len(sizes) == 1 else differences
    totals = np.array([np.bincount(numbers, row) for row in differences - means])
    influence = (len(sizes) - 1) * totals / (len(units) - sizes)
    return means + influence - influence.mean(axis=1, keepdims=True)


def holm(family: Iterable[tuple[np.ndarray, float]]) -> list[Estimate]:
    """Estimate an interval for each (differences, error rate), with Holm's correction over all.

    Each round shares the rate among the intervals that still hold zero, until no further one
    excludes it. Only moments are kept, so a generator of differences takes the memory of one.
    """
    tests = [(_moments(differences), alpha) for differences, alpha in family]
    estimates: dict[int, Estimate] = {}
    left = list(range(len(tests)))
    while left:
        estimates |= {n: _interval(tests[n][0], tests[n][1] / len(left)) for n in left}
        unsettled = [n for n in left if estimates[n].low <= 0 <= estimates[n].high]
        left = unsettled if len(unsettled) < len(left) else []
    return [estimates[n] for n in range(len(tests))]


def half_width(errors: ArrayLike, sizes: tuple[int, int], level: float) -> float:
    """Compute half an interval's width from the standard errors over seeds and over examples.

    `sizes` has the numbers of seeds and of examples.
    """
    return float(np.hypot(*stdtrit(np.subtract(sizes, 1), (1 + level) / 2) * np.asarray(errors)))
