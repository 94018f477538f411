"""How often simulated studies with no gain anywhere show a slice or a trend that has one."""

from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import Row, Tables
from orchestrator.config.sweep import Cell
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.labels import LENGTH
from orchestrator.evaluation.results.schema import Results, Role, TrialResult
from orchestrator.evaluation.statistics.comparisons import compare
from orchestrator.evaluation.statistics.slices import SOURCE_WORDS, with_slices

ROLES: dict[str, Role] = {"bass": "graph", "no-graph": "no-graph"}
Gain = Callable[[np.ndarray, int], np.ndarray | float]  # by the sources' words and the swept size


def measure(data: Path | None) -> Tables:
    rng = np.random.default_rng(1)
    rows = {
        f"{seeds} seeds, {examples} examples": false_rates(rng, seeds, examples, studies=1000)
        for seeds, examples in product((3, 12), (60, 600))
    }
    return {"% of studies with a false": rows}


def false_rates(
    rng: np.random.Generator, seeds: int, examples: int, studies: int, key: str = LENGTH
) -> Row:
    false_counts = dict.fromkeys(("slice", SOURCE_WORDS, key), 0)
    for _ in range(studies):
        results = studied(rng, seeds, examples, lambda *_: 0.0, (400, 1600), key)
        false_counts["slice"] += any(row["verdict"] in ("helps", "hurts") for row in results.slices)
        for trend in results.trends:
            false_counts[trend["over"]] += trend["verdict"] in ("helps", "hurts")
    return {name: 100 * count / studies for name, count in false_counts.items()}


def studied(
    rng: np.random.Generator,
    seeds: int,
    examples: int,
    gain: Gain,
    sizes: Sequence[int] = (400,),
    key: str = LENGTH,
) -> Results:
    """Simulate skewed scores that vary by seed and by example, and more so on short sources."""
    words = rng.lognormal(6, 0.8, examples).round()
    spread, trials, scores = 6 * (400 / words) ** 0.25, [], {}
    for (variant, role), size in product(ROLES.items(), sizes):
        true_gain = gain(words, size) if role == "graph" else 0
        shared_by_seeds = spread * rng.exponential(0.5, examples) + true_gain
        for seed in range(seeds):
            name, point = f"{variant},{size},{seed}", {key: size} if sizes[1:] else {}
            values = shared_by_seeds + spread * rng.exponential(1, examples) + rng.normal(0, 0.3)
            scores[name], means = {"rouge2": values}, {"rouge2": float(values.mean())}
            trials.append(
                TrialResult(name, {}, "done", means, "", seed, [Cell(variant, point)], role)
            )
    results = Results("simulated", trials, {}, reference="no-graph")
    results.comparisons = compare(results, scores)
    features = {
        SOURCE_WORDS: words.tolist(),
        "documents": rng.integers(1, 4, examples).tolist(),
        "graph nodes": rng.poisson(words / 4).tolist(),
        "genre": rng.choice(["news", "law"], examples).tolist(),
    }
    return with_slices(conclude(results), scores, features)
