"""What the verdict makes of simulated studies whose true gain is known. Reads no data."""

from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import Tables
from orchestrator.analysis.comparisons import compare
from orchestrator.analysis.seeds import Look, first_look, next_look
from orchestrator.analysis.verdict import verdict
from orchestrator.config.sweep import LOOKS, Cell
from orchestrator.results.schema import Results, Role, TrialResult

EXAMPLES, STUDIES = 300, 1000
MARGIN, POSITIVE_GAIN = 1.0, 8.0
GAINS = (0.0, MARGIN, 2 * MARGIN)
# Standard deviations, in points, of what a system gets from its seed, from the example whatever
# the seed, and from the two together.
NOISE = {
    "seeds": (1.0, 0.5, 1.0),
    "examples": (0.02, 8.0, 1.0),
    "both": (0.5, 5.0, 5.0),
    "residual": (0.0, 0.0, 8.0),
}
Arms = dict[Role, np.ndarray]  # each [seeds, examples]


def measure(data: Path | None) -> Tables:
    rows = {
        f"{noise}, gain {gain:g}": rates(noise, gain, STUDIES)
        for noise, gain in product(NOISE, GAINS)
    }
    return {"Outcomes (%)": rows}


def rates(noise: str, gain: float, studies: int) -> dict[str, float]:
    """Count the outcomes with automatic seeds."""
    random, counts, trainings = np.random.default_rng(0), Counter[str](), 0
    gains: dict[Role, float] = {
        "graph": gain,
        "no-graph": 0,
        "control": 0,
        "positive": POSITIVE_GAIN,
    }
    for _ in range(studies):
        arms = {role: own + system(noise, LOOKS[-1], random) for role, own in gains.items()}
        results = automatic(arms)
        counts[verdict(results).outcome] += 1
        trainings += len(results.trials)
    shown = "helps", "hurts", "no_gain"
    return {name: 100 * counts[name] / studies for name in shown} | {
        "trainings": trainings / studies
    }


def system(noise: str, seeds: int, random: np.random.Generator) -> np.ndarray:
    by_seed, by_example, residual = NOISE[noise]
    skewed = random.exponential(by_example, EXAMPLES)  # as ROUGE is
    return (
        skewed
        + random.normal(0, by_seed, (seeds, 1))
        + random.normal(0, residual, (seeds, EXAMPLES))
    )


def automatic(arms: Arms) -> Results:
    """Go through the looks as a run does, with these scores in place of trainings."""
    look: Look | None = first_look(set(arms))
    while look:
        own = [(role, seed) for role, count in look.items() for seed in range(count)]
        trials = [_trial(role, seed) for role, seed in own]
        scores = {f"{role} {seed}": {"rouge2": arms[role][seed]} for role, seed in own}
        results = Results("", trials, {}, reference="no-graph", margin=MARGIN, looks=list(LOOKS))
        results.comparisons = compare(results, scores)
        look = next_look(look, results)
    return results


def _trial(role: Role, seed: int) -> TrialResult:
    params = {"model.kind": "seq2seq" if role == "no-graph" else "bass", "graph.nodes": "parsed"}
    return TrialResult(
        f"{role} {seed}", params, "done", {"rouge2": 0}, "", seed, [Cell(role, {})], role
    )
