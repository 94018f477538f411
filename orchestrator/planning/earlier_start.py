"""Keeping the graph models that an earlier version trained from its own quick start.

They serve only while a study needs no other graph model. Arms or seeds with different starts could
not be compared, and an edge control with today's would vouch for a model that never had it.
"""

from dataclasses import replace

from orchestrator.planning.trials import Trial
from orchestrator.stages.predict import Decode
from orchestrator.storage.store import Store

EARLIER = 1  # the `start_version` of those models


def with_earlier_start(trials: list[Trial], store: Store) -> list[Trial]:
    """Give the trials their earlier keys if the store has every one, or a checkpoint of it."""
    earlier = []
    for trial in trials:
        if trial.train.model.graph_start == "quick":
            trial = with_start_version(trial, EARLIER)
            if not (trial.train.done(store) or trial.train.has_checkpoint(store)):
                return trials
        earlier.append(trial)
    return earlier


def with_start_version(trial: Trial, version: int) -> Trial:
    train, scores = replace(trial.train, start_version=version), {}
    for split, score in trial.scores.items():
        assert isinstance(score.predictions, Decode)
        scores[split] = replace(score, predictions=replace(score.predictions, train=train))
    return replace(trial, train=train, scores=scores)
