"""Models that have learned nothing, between which a difference or a tie means nothing."""

from orchestrator.components.metrics.scorer import IGNORES_INPUT
from orchestrator.results.schema import TrialResult

LEAST_ROUGE_1 = 1.0


def learned_nothing(trial: TrialResult) -> bool:
    return (
        bool(trial.training and not trial.training.steps)
        or trial.metrics.get("rouge1", LEAST_ROUGE_1) < LEAST_ROUGE_1
        # A warning on another test set starts with that one's name, and has a second colon.
        or any(text.endswith(IGNORES_INPUT) and text.count(":") == 1 for text in trial.warnings)
    )
