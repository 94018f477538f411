"""Project the cheapest study that finds a gain four times in five, from a small one's variances."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import nctdtrinc, stdtrit

from orchestrator.evaluation.rule.standings import LEAST_EXAMPLES
from orchestrator.evaluation.statistics.intervals import POWER

MOST_SEEDS = 100


@dataclass(frozen=True)
class Variances:
    """The variance components of a paired difference in score."""

    seed: float
    example: float
    residual: float

    @classmethod
    def of(cls, differences: np.ndarray) -> Self:
        """Estimate them from [seeds, examples], by a two-way analysis of variance."""
        seeds, examples = differences.shape
        by_seed, by_example = differences.mean(axis=1), differences.mean(axis=0)
        residuals = differences - by_seed[:, None] - by_example + differences.mean()
        residual = np.square(residuals).sum() / ((seeds - 1) * (examples - 1))
        return cls(
            max(by_seed.var(ddof=1) - residual / examples, 0),
            max(by_example.var(ddof=1) - residual / seeds, 0),
            residual,
        )

    def errors(self, seeds: int, examples: int) -> np.ndarray:
        """Give the two parts of a study's standard error: over seeds, and over examples."""
        return np.sqrt([(self.seed + self.residual / examples) / seeds, self.example / examples])

    def detectable(self, seeds: int, examples: int, alpha: float) -> float:
        """Give the gain that such a study finds with probability POWER, as a verdict reports it."""
        freedom = np.array([seeds - 1, examples - 1])
        multiples = nctdtrinc(freedom, 1 - POWER, stdtrit(freedom, 1 - alpha / 2))
        return float(np.hypot(*multiples * self.errors(seeds, examples)))


@dataclass(frozen=True)
class Costs:
    """The core-seconds of a design."""

    training: float  # of one model
    scoring: float  # of one model, on one test example
    base: float = 0.0  # with the states of the training sources
    test_states: float = 0.0  # of one test example, for all models

    def total(self, models: int, examples: int) -> float:
        shared = self.base + examples * self.test_states
        return shared + models * (self.training + examples * self.scoring)


class Study(NamedTuple):
    seconds: float
    seeds: int
    examples: int


def cheapest(
    gain: float, variances: Variances, costs: Costs, *, arms: int, test_set: int, alpha: float
) -> Study | None:
    """Choose the seeds and test examples that find `gain` at the least cost, if any can."""
    sizes = range(LEAST_EXAMPLES, test_set + 1)

    def smallest(seeds: int) -> Study | None:
        index = bisect_left(
            sizes, True, key=lambda n: variances.detectable(seeds, n, alpha) <= gain
        )
        if index == len(sizes):
            return None
        return Study(costs.total(arms * seeds, sizes[index]), seeds, sizes[index])

    return min(filter(None, map(smallest, range(2, MOST_SEEDS + 1))), default=None)
