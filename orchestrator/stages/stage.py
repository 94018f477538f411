"""What all stages have in common: a key, inputs, and results stored shard by shard."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import pyarrow as pa
from pyarrow import parquet

from orchestrator.stages.phases import Phase
from orchestrator.storage.fingerprints import fingerprint
from orchestrator.storage.store import DamagedError, Entry, Store

_ROWS = "rows.parquet"


class Stage(ABC):
    phase: ClassVar[Phase]
    product: ClassVar[str]  # its folder in the cache
    version: ClassVar[int] = 1  # raised whenever the same inputs could give another result

    def inputs(self) -> Sequence["Stage"]:
        return []

    @abstractmethod
    def identity(self) -> Any:
        """List all besides its inputs that can change the result."""

    @abstractmethod
    def done(self, store: Store) -> bool: ...

    @cached_property
    def key(self) -> str:
        inputs = [stage.output_key for stage in self.inputs()]
        return fingerprint(self.product, self.version, inputs, self.identity())

    @property
    def output_key(self) -> str:
        """Give the key that later stages know its result by."""
        return self.key

    @property
    def folder(self) -> str:
        return f"cache/{self.product}/{self.key}"

    def folders(self) -> list[str]:
        """List all that it keeps in the cache."""
        return [self.folder]


class PoolStage(Stage):
    """Has a table for each of its shards, which a pool of actors computes."""

    # Raised, in place of `version`, by a correction that leaves most results as they were.
    revision: ClassVar[int] = 0
    # It reads the user's files, which no actor may be able to see. One job makes all its shards.
    in_driver: ClassVar[bool] = False

    @abstractmethod
    def shards(self, store: Store) -> range: ...

    @abstractmethod
    def compute(self, store: Store, shard: int) -> None: ...

    def fetch(self) -> None:
        """Download what the stage needs, so that the user sees why it has not started."""

    @property
    def neural(self) -> bool:
        """Tell whether it gains from a GPU, or from more threads."""
        return False

    @property
    def extra_memory(self) -> float:
        """Count the bytes of a server or a large model that each of its actors holds."""
        return 0

    @property
    def needs_torch(self) -> bool:
        """Tell whether it, or a library of its, may import torch, which takes an actor seconds."""
        return True

    @property
    def group(self) -> str:
        """Name the stages that build on each other, so that one actor does them for a shard."""
        return self.key

    def entry(self, shard: int) -> str:
        return f"{self.folder}/{shard:05}"

    def stored(self, store: Store) -> list[Entry | None]:
        """Find the entry of each shard, with few requests."""
        return store.entries(self.folder, [self.entry(shard) for shard in self.shards(store)])

    def missing(self, store: Store) -> list[int]:
        entries = self.stored(store)
        if any(entries) and (source := self.source):
            store.entries(source.folder, [])  # which holds the checksums to compare
        shards = [n for n, own in enumerate(entries) if not (own and self.serves(store, n, own))]
        return [0] if shards and self.in_driver else shards

    @property
    def source(self) -> Stage | None:
        """Find the input that its shards are made from, if making that again could change them.

        `compute` then saves the checksum of `source_entry` as the fact `made_from`.
        """
        return None

    def source_entry(self, shard: int) -> str:
        source = self.source
        assert source
        return source.entry(shard) if isinstance(source, PoolStage) else source.folder

    def is_corrected(self, store: Store, shard: int, entry: Entry) -> bool:
        """Tell whether a shard that an earlier revision stored could come out otherwise now."""
        return True

    def is_current(self, store: Store, shard: int) -> bool:
        entry = store.entry(self.entry(shard))
        return entry is not None and self.serves(store, shard, entry)

    def serves(self, store: Store, shard: int, entry: Entry) -> bool:
        """Tell whether a stored shard is what `compute` would make now."""
        if entry.facts.get("revision", 0) < self.revision:
            try:
                if self.is_corrected(store, shard, entry):
                    return False
            except DamagedError:
                return False
        recorded = entry.facts.get("made_from")
        source = store.manifest(self.source_entry(shard)) if recorded and self.source else None
        return source is None or source.checksum == recorded

    def done(self, store: Store) -> bool:
        return not self.missing(store)

    def save(self, store: Store, shard: int, table: pa.Table, **facts: Any) -> None:
        with store.commit(self.entry(shard)) as draft:
            parquet.write_table(table, draft.folder / _ROWS, compression="zstd")
            draft.facts.update(facts, **{"revision": self.revision} if self.revision else {})

    def table(self, store: Store, shard: int) -> pa.Table:
        return stored_table(store, self.entry(shard))

    def values(self, store: Store) -> pa.Table:
        """Join the tables of all shards."""
        return pa.concat_tables(
            [self.table(store, shard) for shard in self.shards(store)], promote_options="default"
        )

    def counts(self, store: Store) -> dict[str, int]:
        """Sum what the stage counted over all shards."""
        totals: dict[str, int] = {}
        for shard, entry in enumerate(self.stored(store)):
            for name, count in (entry or store.require(self.entry(shard))).facts.items():
                if isinstance(count, int):
                    totals[name] = totals.get(name, 0) + count
        return totals


def with_inputs(stages: Iterable[Stage]) -> list[Stage]:
    """List these stages and all that they need, each once and after its inputs."""
    found: dict[str, Stage] = {}

    def visit(stage: Stage) -> None:
        if stage.key not in found:
            for earlier in stage.inputs():
                visit(earlier)
            found[stage.key] = stage

    for stage in stages:
        visit(stage)
    return list(found.values())


def stored_table(store: Store, name: str) -> pa.Table:
    return table_of(store, store.require(name))


def table_of(store: Store, entry: Entry, columns: list[str] | None = None) -> pa.Table:
    content = store.load(entry, _ROWS)
    return parquet.ParquetFile(io.BytesIO(content)).read(columns, use_threads=False)


@dataclass(frozen=True)
class Job:
    """What an actor does at a time."""

    stages: Sequence[PoolStage]
    shard: int
    alone: bool = False  # nothing else of this run may work meanwhile

    def run(self, store: Store) -> None:
        for stage in self.stages:
            stage.compute(store, self.shard)
