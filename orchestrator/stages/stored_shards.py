"""The encoded shards of a split, as the data set that the training loop takes."""

import math
from collections.abc import Sequence
from functools import lru_cache

from nets.data.examples import Encoded
from orchestrator.stages.encode import Encode
from orchestrator.stages.read import rows_by_shard
from orchestrator.store.cache_store import Store


def sampled_shards(sizes: Sequence[int], examples: int | None) -> tuple[int, ...] | None:
    """Pick shards that hold about so many examples, spread evenly, for a split may be sorted."""
    count = math.ceil(len(sizes) * examples / sum(sizes)) if examples and sizes else len(sizes)
    return tuple(n * len(sizes) // count for n in range(count)) if count < len(sizes) else None


class StoredShards:
    """The encoded shards of a split as a data set, of which `cache_size` stay in memory."""

    def __init__(
        self,
        stage: Encode,
        store: Store,
        cache_size: int,
        chosen: Sequence[int] | None = None,
        left_out: Sequence[int] = (),
    ) -> None:
        sizes = stage.read.sizes(store)
        dropped = rows_by_shard(sizes, left_out)
        sizes = [size - len(dropped.get(number, ())) for number, size in enumerate(sizes)]
        self.numbers = [number for number in chosen or range(len(sizes)) if sizes[number]]
        self.sizes = [sizes[number] for number in self.numbers]

        def shard(index: int) -> list[Encoded]:
            rows = enumerate(stage.encoded(store, number := self.numbers[index]))
            return [example for row, example in rows if row not in dropped.get(number, ())]

        self.shard = lru_cache(cache_size)(shard)
