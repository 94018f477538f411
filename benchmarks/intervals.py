"""The verdict's outcomes on simulated studies whose true gain is known. Reads no data."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import Row, Tables
from orchestrator.config.sweep import AUTO_SEED_COUNTS, Cell
from orchestrator.evaluation.auto_seeds import SeedCounts, first_seed_counts, next_seed_counts
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.results.schema import Results, Role, ScoredSet, TrialResult, Verdict
from orchestrator.evaluation.statistics.comparisons import compare
from orchestrator.evaluation.trial_groups import Arm
from orchestrator.evaluation.wording.verdict import headline

STUDIES, MARGIN, POSITIVE_GAIN = 1000, 1.0, 8.0
# The variants that `bassline init` writes, each with its arm and what sets it apart.
VARIANTS: dict[str, tuple[Arm, dict[str, str]]] = {
    "graph": ("graph", {}),
    "no-graph": ("no-graph", {"model.kind": "seq2seq"}),
    "shuffled": ("control", {"graph.edges": "shuffled"}),
    "random-nodes": ("control", {"graph.nodes": "random"}),
    "positive": ("positive", {"graph.builder": "oracle"}),
    "positive-edges": ("positive-edges", {"graph.builder": "oracle-edges"}),
}
Scores = Mapping[str, np.ndarray]  # by variant, each [seeds, examples]


@dataclass(frozen=True)
class Setting:
    """The noise in a system's scores: the standard deviation, in points, from each cause."""

    seed: float
    source: float  # whatever the seed, and alike for all rows of the source
    residual: float  # from one seed on one row
    rows: tuple[int, ...] = (1,) * 300  # of each source
    divergence: float = 0.0  # the chance that a seed of the graph model that is below par is lost

    def system(self, seeds: int, random: np.random.Generator) -> np.ndarray:
        skewed = random.exponential(self.source, len(self.rows)) - self.source  # as ROUGE is
        return (
            skewed.repeat(self.rows)
            + random.normal(0, self.seed, (seeds, 1))
            + random.normal(0, self.residual, (seeds, sum(self.rows)))
        )

    def groups(self) -> list[list[int]]:
        sources = np.split(np.arange(sum(self.rows)), np.cumsum(self.rows)[:-1])
        return [indices.tolist() for indices in sources if len(indices) > 1]


NOISE = {
    "seeds": Setting(1.0, 0.5, 1.0),
    "examples": Setting(0.02, 8.0, 1.0),
    "both": Setting(0.5, 5.0, 5.0),
    "residual": Setting(0.0, 0.0, 8.0),
}
SETTINGS = NOISE | {
    "35 sources of 8 rows": Setting(0.1, 3.0, 2.0, (8,) * 35),
    "35 sources of 1 to 40 rows": Setting(0.1, 3.0, 2.0, (1, 2, 3, 5, 8, 16, 40) * 5),
    "lost seeds": Setting(1.0, 0.5, 1.0, divergence=0.3),
}
# Our study of NeuS had 294 examples, and at six seeds a 98.5% interval of ±0.505. Each of these
# gives that width, for the study does not tell how much of it came from each cause.
NEUS = {
    "residual": Setting(0.0, 0.0, 4.22, (1,) * 294),
    "seeds": Setting(0.25, 0.0, 1.0, (1,) * 294),
    "all three": Setting(0.085, 1.37, 3.17, (1,) * 294),
}
PAPER = {"graph": 1.5, "shuffled": 1.5 - 0.13}  # BASS's Tables 5 and 4, in ROUGE-2


def measure(data: Path | None) -> Tables:
    gains = (-2 * MARGIN, 0.0, MARGIN / 2, MARGIN, 2 * MARGIN)
    rows = {
        f"{name}, gain {gain:g}": rates(SETTINGS[name], {"graph": gain}, STUDIES)
        for name, gain in product(SETTINGS, gains)
    }
    paper = {name: rates(setting, PAPER, STUDIES) for name, setting in NEUS.items()}
    return {"Outcomes (%)": rows, "BASS's own result with NeuS's noise (%)": paper}


def rates(setting: Setting, gains: Mapping[str, float], studies: int) -> Row:
    """Count the outcomes with automatic seeds. A variant that `gains` leaves out has none."""
    random, verdicts, trainings = np.random.default_rng(0), list[Verdict](), 0
    gains = {"positive": POSITIVE_GAIN, "positive-edges": POSITIVE_GAIN, **gains}
    for _ in range(studies):
        noise = {name: setting.system(AUTO_SEED_COUNTS[-1], random) for name in VARIANTS}
        is_lost = (noise["graph"].mean(axis=1) < 0) & (
            random.random(AUTO_SEED_COUNTS[-1]) < setting.divergence
        )
        scores = {name: values + gains.get(name, 0) for name, values in noise.items()}
        results = automatic(scores, setting.groups(), np.flatnonzero(is_lost).tolist())
        verdicts.append(headline(results))
        trainings += len(results.trials)
    counts = Counter[str](verdict.outcome for verdict in verdicts)
    counts["by phrases"] = sum(verdict.scope == "phrases" for verdict in verdicts)
    shown = "helps", "by phrases", "hurts", "no_gain", "none"
    shares = {name: 100 * counts[name] / studies for name in shown}
    return shares | {"trainings": trainings / studies}


def automatic(
    scores: Scores, groups: list[list[int]] | None = None, lost_seeds: Collection[int] = ()
) -> Results:
    """Add seeds until the verdict is decided, as a run does, with `scores` in place of training."""
    look: SeedCounts | None = first_seed_counts({VARIANTS[name][0] for name in scores})
    while look:
        runs = [(name, seed) for name in scores for seed in range(look[VARIANTS[name][0]])]
        trials = [_trial(name, seed, name == "graph" and seed in lost_seeds) for name, seed in runs]
        values = {f"{name} {seed}": {"rouge2": scores[name][seed]} for name, seed in runs}
        results = Results(
            "", trials, {}, reference="no-graph", margin=MARGIN, looks=list(AUTO_SEED_COUNTS)
        )
        results.test_sets["test"] = ScoredSet(groups or [])
        results.comparisons = compare(results, values)
        look = next_seed_counts(look, results := conclude(results))
    return results


def _trial(variant: str, seed: int, is_lost: bool) -> TrialResult:
    arm, settings = VARIANTS[variant]
    role: Role = "positive" if arm == "positive-edges" else arm
    params, cells = {"model.kind": "bass"} | settings, [Cell(variant, {})]
    name = f"{variant} {seed}"
    return TrialResult(
        name, params, "failed" if is_lost else "done", {"rouge2": 0}, "", seed, cells, role
    )
