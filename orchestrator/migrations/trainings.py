"""Keeping the graph models that an earlier version trained from its own quick start.

They serve only while a study needs no other graph model. Arms or seeds with different starts could
not be compared, and an edge control with today's would vouch for a model that never had it.
"""

from dataclasses import replace

from orchestrator.stages.predict import Decode
from orchestrator.stages.train import QUICK_START_VERSION
from orchestrator.store.cache_store import Store
from orchestrator.study.trials import Trial

EARLIER = range(QUICK_START_VERSION - 1, 0, -1)  # the `start_version` of those models, newest first


def with_earlier_start(trials: list[Trial], store: Store) -> list[Trial]:
    """Give the trials earlier keys if the store has every one of a version, or its checkpoint."""

    def is_begun(trial: Trial, version: int) -> bool:
        train = replace(trial.train, start_version=version)
        return train.done(store) or train.has_checkpoint(store)

    quick = [trial for trial in trials if trial.train.model.graph_start == "quick"]
    for version in EARLIER:
        if quick and all(is_begun(trial, version) for trial in quick):
            earlier = {id(trial): with_start_version(trial, version) for trial in quick}
            return [earlier.get(id(trial), trial) for trial in trials]
    return trials


def with_start_version(trial: Trial, version: int) -> Trial:
    train, scores = replace(trial.train, start_version=version), {}
    for split, score in trial.scores.items():
        assert isinstance(score.predictions, Decode)
        scores[split] = replace(score, predictions=replace(score.predictions, train=train))
    return replace(trial, train=train, scores=scores)
