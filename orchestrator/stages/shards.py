"""Stages whose shards are those of a split."""

from orchestrator.stages.read import Read
from orchestrator.stages.stage import PoolStage
from orchestrator.store.cache_store import Store


class ShardStage(PoolStage):
    @property
    def split(self) -> Read:
        """Find the split behind the first of its inputs that has one."""
        first = next(stage for stage in self.inputs() if isinstance(stage, Read | ShardStage))
        return first if isinstance(first, Read) else first.split

    def shards(self, store: Store) -> range:
        return range(len(self.split.sizes(store)))

    def done(self, store: Store) -> bool:
        # Most of a sweep's stages have nothing stored, which their folder alone tells.
        is_begun = self.split.is_indexed(store) and store.surveys.of(self.folder)
        return bool(is_begun) and super().done(store)
