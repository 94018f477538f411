"""Compare three designs of a study of five candidate graphs and a control of noise."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import numpy as np
import torch
from scipy.stats import spearmanr

from benchmarks import Row, Tables
from benchmarks.probes import Probe
from benchmarks.screen.arms import NOISE, POSITIVE, WEAK, Outcome, Task
from benchmarks.screen.outcomes import Outcomes
from benchmarks.screen.projection import Costs, Variances, cheapest
from benchmarks.speed.workloads import T5
from orchestrator.evaluation.rule.standings import ALPHA

STRENGTHS = (57, WEAK, 75, 85, POSITIVE)
SEEDS, RANKING_SEEDS = (1, 2, 3), (1,)
ANY_TEST_SET = 100_000
Arm = Callable[[int, int], Outcome]  # from a strength and a seed


@dataclass(frozen=True)
class Design:
    """What a small study of the weak graph against noise has measured."""

    gain: float
    error: float  # the standard error of the measured gain
    variances: Variances
    costs: Costs


def measure(data: Path, keep: Path | None = None) -> Tables:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # the costs are a CPU's
    torch.set_num_threads(1)
    tasks = {
        "NeuS": Task(Probe(T5, (str(data / "neus"),), 160, 40, 8), 100, 200),
        "Reuters": Task(Probe(T5, ("reuters://",), 64, 50, 16), 150, 400),
    }
    tables: Tables = {}
    with tempfile.TemporaryDirectory() as scratch:
        for corpus, task in tasks.items():
            outcomes = Outcomes(task, (keep or Path(scratch)) / corpus)
            by_name = designs(outcomes)
            tables |= {
                f"{corpus}, measured": {name: _measured(d) for name, d in by_name.items()},
                f"{corpus}, projected": {
                    name: _projected(design, task.test_set) for name, design in by_name.items()
                },
                f"{corpus}, gain over noise": ranking(outcomes),
            }
    return tables


def designs(outcomes: Outcomes) -> dict[str, Design]:
    rouge = _design(outcomes.full, "rouge2")
    likelihood, screen = (_design(a, "log_likelihood") for a in (outcomes.full, outcomes.frozen))
    by_name = {"full, ROUGE-2": rouge}
    if rouge.gain < 2 * rouge.error:
        # Too noisy to project from, so assume that ROUGE-2 grows in step with the likelihood.
        points, nats = (
            _differences(outcomes.full, metric, POSITIVE, RANKING_SEEDS).mean()
            for metric in ("rouge2", "log_likelihood")
        )
        gain, error = likelihood.gain * points / nats, likelihood.error * points / nats
        by_name["full, ROUGE-2 scaled"] = replace(rouge, gain=gain, error=error)
    base = outcomes.base().seconds
    costs = replace(
        screen.costs,
        base=base["training"] + base["training states"],
        test_states=base["test states"] / outcomes.task.test_examples,
    )
    return by_name | {"full, likelihood": likelihood, "screen": replace(screen, costs=costs)}


def ranking(outcomes: Outcomes) -> dict[str, Row]:
    """Give each strength's gain in log-likelihood, and the rank correlation of the two designs."""
    gains = {
        name: [_differences(arm, "log_likelihood", s, RANKING_SEEDS).mean() for s in STRENGTHS]
        for name, arm in {"full": outcomes.full, "screen": outcomes.frozen}.items()
    }
    rows = {name: dict(zip(map(str, STRENGTHS), row, strict=True)) for name, row in gains.items()}
    rows["screen"]["Spearman with full"] = spearmanr(*gains.values()).statistic
    return rows


def _differences(arm: Arm, metric: str, strength: int, seeds: Sequence[int]) -> np.ndarray:
    """Subtract the scores with noise from those with a graph, [seeds, examples]."""
    return np.array([arm(strength, s).scores[metric] - arm(NOISE, s).scores[metric] for s in seeds])


def _design(arm: Arm, metric: str) -> Design:
    differences = _differences(arm, metric, WEAK, SEEDS)
    variances, (seeds, examples) = Variances.of(differences), differences.shape
    seconds = [arm(strength, seed).seconds for strength in (NOISE, WEAK) for seed in SEEDS]
    training, scoring = (median(s[part] for s in seconds) for part in ("training", metric))
    error = np.hypot(*variances.errors(seeds, examples))
    return Design(differences.mean(), error, variances, Costs(training, scoring / examples))


def _measured(design: Design) -> Row:
    deviations = {f"{part} sd": value**0.5 for part, value in vars(design.variances).items()}
    seconds = {f"{part} seconds": value for part, value in vars(design.costs).items() if value}
    return {"gain": design.gain, "standard error": design.error} | deviations | seconds


def _projected(design: Design, test_set: int) -> Row:
    """Project the cheapest study. Where none can find the gain, its columns are left out."""

    def study(gain: float, examples: int) -> Row:
        # Holm's correction, if the other candidates are no better than noise.
        arms, alpha = len(STRENGTHS) + 1, ALPHA / len(STRENGTHS)
        best = cheapest(
            gain, design.variances, design.costs, arms=arms, test_set=examples, alpha=alpha
        )
        return best._asdict() if best else {}

    bounds = {
        "seconds with any test set": study(design.gain, ANY_TEST_SET),
        "and with two errors more gain": study(design.gain + 2 * design.error, ANY_TEST_SET),
    }
    row = {"test set": float(test_set)} | study(design.gain, test_set)
    return row | {column: bound["seconds"] for column, bound in bounds.items() if bound}
