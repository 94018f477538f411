"""An interval for a paired difference that allows for both the test examples and the seeds."""

from collections.abc import Sequence
from dataclasses import dataclass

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
    seeds, examples = differences.shape
    mean = differences.mean()
    by_seed, by_example = differences.mean(axis=1), differences.mean(axis=0)
    if seeds == 1:
        return _over_examples(by_example, alpha)
    residuals = differences - by_seed[:, None] - by_example + mean
    noise = np.square(residuals).sum() / ((seeds - 1) * (examples - 1))

    # Both kinds of mean carry the residual noise, which must count once.
    example_variance = max(by_example.var(ddof=1) - noise / seeds, 0)
    seen = np.sqrt([by_seed.var(ddof=1) / seeds, example_variance / examples])
    freedom = np.array([seeds - 1, examples - 1])
    critical = stdtrit(freedom, 1 - alpha / 2)
    least_half = critical[1] * np.sqrt(by_example.var(ddof=1) / examples)
    half = max(half_width(seen, (seeds, examples), 1 - alpha), least_half)

    # Another study would not have this one's luck. And a standard error from few seeds is too
    # small on average: by a fifth with two.
    least = np.sqrt([noise / (seeds * examples), 0])
    bias = np.sqrt(2 / freedom) * poch(freedom / 2, 0.5)
    errors, unbiased = np.maximum(seen, least), np.maximum(seen / bias, least)
    detectable = np.hypot(*nctdtrinc(freedom, 1 - POWER, critical) * unbiased)
    ends = float(mean - half), float(mean + half)
    return Estimate(*ends, float(detectable), 1 - alpha, *map(float, errors))


def _over_examples(differences: np.ndarray, alpha: float) -> Estimate:
    mean, freedom = float(differences.mean()), len(differences) - 1
    error = float(differences.std(ddof=1) / np.sqrt(len(differences)))
    critical = float(stdtrit(freedom, 1 - alpha / 2))
    detectable = float(nctdtrinc(freedom, 1 - POWER, critical)) * error
    half = critical * error
    return Estimate(mean - half, mean + half, detectable, 1 - alpha, None, error)


def unit_numbers(groups: Sequence[Sequence[int]], examples: int) -> np.ndarray:
    """Give each example a number that only the other rows of its group share."""
    numbers = np.arange(examples)
    for places in groups:
        numbers[list(places)] = places[0]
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


def holm(family: Sequence[tuple[np.ndarray, float]]) -> list[Estimate]:
    """Estimate each pair of differences and error rate, with Holm's correction over them all.

    Each round shares the rate among those whose intervals still hold zero, until none is added.
    """
    found: dict[int, Estimate] = {}
    left = list(range(len(family)))
    while left:
        found |= {n: estimate(family[n][0], family[n][1] / len(left)) for n in left}
        unsettled = [n for n in left if found[n].low <= 0 <= found[n].high]
        left = unsettled if len(unsettled) < len(left) else []
    return [found[n] for n in range(len(family))]


def half_width(errors: ArrayLike, sizes: tuple[int, int], level: float) -> float:
    """Find it from the two parts of the standard error, and the numbers of seeds and examples."""
    return float(np.hypot(*stdtrit(np.subtract(sizes, 1), (1 + level) / 2) * np.asarray(errors)))
