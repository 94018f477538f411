"""Every comparison and the verdict of `size` trials, from made-up scores of 67,000 examples."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import Row
from orchestrator.components.metrics import Rouge
from orchestrator.config.sweep import Cell
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.results.schema import Results, Role, TrialResult
from orchestrator.evaluation.statistics.comparisons import compare
from orchestrator.evaluation.statistics.spooled_scores import Columns, spooled_scores

EXAMPLES, SEEDS = 67_000, 3
MEANS = dict.fromkeys([*Rouge.columns, "summary_words"], 30.0)


def prepare(folder: Path, size: int) -> None:
    """Write nothing: the scores are drawn as they are asked for, as a store would be read."""


def work(folder: Path, size: int) -> Row:
    variants = ["no-graph", *(f"graph-{number}" for number in range(1, size // SEEDS))]
    trials = [_trial(variant, seed) for variant, seed in product(variants, range(SEEDS))]
    results = Results("growth", trials, {"lead": MEANS, "lexrank": MEANS}, reference="no-graph")
    results.comparisons = compare(results, spooled_scores(_scores(results)))
    return {"comparisons": len(conclude(results).comparisons)}


def _trial(variant: str, seed: int) -> TrialResult:
    role: Role = "no-graph" if variant == "no-graph" else "graph"
    name, cells = f"{variant},seed={seed}", [Cell(variant, {})]
    return TrialResult(name, {}, "done", MEANS, name, seed, cells, role)


def _scores(results: Results) -> Iterator[tuple[str, Columns]]:
    rng = np.random.default_rng(0)
    for name in *(trial.name for trial in results.trials), *results.baselines:
        yield name, {metric: rng.normal(mean, 10, EXAMPLES) for metric, mean in MEANS.items()}
