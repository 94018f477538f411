"""Stages whose shards are those of a split."""

from abc import abstractmethod

from orchestrator.stages.read import Read
from orchestrator.stages.stage import PoolStage
from orchestrator.storage.store import Store


class ShardStage(PoolStage):
    @property
    @abstractmethod
    def split(self) -> Read: ...

    def shards(self, store: Store) -> range:
        return range(len(self.split.sizes(store)))

    def done(self, store: Store) -> bool:
        return bool(store.entry(self.split.index)) and super().done(store)
