"""What keeps a comparison from being judged, whatever its interval."""

from typing import Literal

from orchestrator.evaluation.results.schema import Results, TrialResult

LEAST_EXAMPLES = 20  # rows of one source or group count once
LEAST_ROUGE_1 = 1.0

Obstacle = Literal["empty_graphs", "lost_seeds", "one_seed", "few_examples", "learned_nothing"]


def lacks_graphs(trial: TrialResult) -> bool:
    """Tell whether, in training or in the test, most graphs are empty or most text is unparsed."""
    counts = [trial.counts.get(split, {}) for split in ("train", "test")]
    return trial.status == "done" and any(
        whole in split and 2 * split.get(part, 0) > split[whole]
        for split in counts
        for part, whole in (("empty_graphs", "examples"), ("unparsed_blocks", "blocks"))
    )


def learned_nothing(trial: TrialResult, results: Results) -> bool:
    return (
        bool(trial.training and not trial.training.steps)
        or trial.metrics.get("rouge1", LEAST_ROUGE_1) < LEAST_ROUGE_1
        or trial.name in results.test_set.ignoring_input
    )


def obstacle(
    trials: list[TrialResult], seeds: int, units: int, results: Results
) -> Obstacle | None:
    """Find the first that stands in the way. `trials` are those of both sides, finished or not."""
    if any(map(lacks_graphs, trials)):
        return "empty_graphs"
    # The seeds that survive are no fair sample of the arm.
    if any(trial.status != "done" for trial in trials):
        return "lost_seeds"
    if seeds < 2 and results.trained:
        return "one_seed"
    if units < LEAST_EXAMPLES:
        return "few_examples"
    return "learned_nothing" if all(learned_nothing(t, results) for t in trials) else None
