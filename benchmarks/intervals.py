"""How often the report's intervals find a difference in simulated studies. Reads no data."""

from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import Tables
from orchestrator.analysis.findings import ALPHA
from orchestrator.analysis.statistics import estimate

EXAMPLES = 100
# Standard deviations, in points, of what a system gets from its seed, from the example whatever
# the seed, and from the two together.
NOISE = {
    "seeds": (1.0, 0.5, 1.0),
    "examples": (0.02, 8.0, 1.0),
    "both": (0.5, 5.0, 5.0),
    "residual": (0.0, 0.0, 8.0),
}


def measure(data: Path | None) -> Tables:
    rows = {}
    for noise, seeds in product(NOISE, (2, 3, 5)):
        false, detectable, found = rates(noise, seeds, studies=10_000)
        row = {"false %": 100 * false, "detectable": detectable, "found %": 100 * found}
        rows[f"{noise}, {seeds} seeds"] = row
    return {"Noise": rows}


def rates(noise: str, seeds: int, studies: int) -> tuple[float, float, float]:
    """False differences, the mean detectable effect, and how often one of that size is found."""
    random = np.random.default_rng(seeds)
    by_seed, by_example, residual = NOISE[noise]

    def system() -> np.ndarray:
        skewed = random.exponential(by_example, EXAMPLES)  # as ROUGE is
        seeded = random.normal(0, by_seed, (seeds, 1))
        return skewed + seeded + random.normal(0, residual, (seeds, EXAMPLES))

    found = [estimate(system() - system(), ALPHA) for _ in range(studies)]
    low, high, detectable = np.array([(e.low, e.high, e.detectable) for e in found]).T
    # Planting a difference moves an interval and leaves its width alone.
    planted = detectable.mean()
    return np.mean((low > 0) | (high < 0)), planted, np.mean(low + planted > 0)
