"""Graph models that an earlier version trained from its own quick start.

They are used only while a study needs no other graph model. Arms or seeds with different starts
could not be compared, and an edge control with today's would vouch for a model that never had it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from orchestrator.stages.train import QUICK_START_VERSION, Train
from orchestrator.store.cache_store import Store


@dataclass(frozen=True, eq=False)
class EarlierStartTrain(Train):
    start_version: int = 1

    @property
    def quick_start_key(self) -> Any:
        return ("quick", self.start_version) if self.start_version > 1 else "quick"


def stored_alternatives(train: Train) -> list[Train]:
    """List the trainings that the store may hold in place of this one, newest first."""
    if train.model.graph_start != "quick":
        return []
    values = {field.name: getattr(train, field.name) for field in fields(Train)}
    versions = range(QUICK_START_VERSION - 1, 0, -1)
    return [EarlierStartTrain(**values, start_version=version) for version in versions]


def migrate_trainings(trains: Sequence[Train], store: Store) -> list[Train]:
    """Swap in those of an earlier start, if the store has each one's model or checkpoint."""
    quick = [train for train in trains if train.model.graph_start == "quick"]
    for earlier in zip(*map(stored_alternatives, quick), strict=True):
        if all(train.done(store) or train.has_checkpoint(store) for train in earlier):
            swapped = dict(zip(quick, earlier, strict=True))
            return [swapped.get(train, train) for train in trains]
    return list(trains)
