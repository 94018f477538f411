"""What all stages have in common: a key, inputs, and results stored shard by shard."""

import hashlib
import io
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeVar

import pyarrow as pa
from pyarrow import parquet

from orchestrator.config.schema import Pool, Resources
from orchestrator.machine.gpus import CPU, device_in_use
from orchestrator.stages.phases import PHASES, Phase
from orchestrator.store.cache_store import DamagedError, Entry, Store
from orchestrator.store.fingerprints import fingerprint
from orchestrator.store.packs import pack

T = TypeVar("T")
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

    @abstractmethod
    def devices(self, store: Store) -> set[str]:
        """Name what it was computed on, once it is done and if that was recorded."""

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

    def remembered(self, store: Store, what: str, compute: Callable[[], T]) -> T:
        """Compute something from the store once, until this stage or an input changes there."""
        return store.surveys.derived((what, self.key), self._input_folders, compute)

    @cached_property
    def _input_folders(self) -> list[str]:
        return [stage.folder for stage in with_inputs([self])]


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
        shards = self.state(store).missing
        return [0] if shards and self.in_driver else [*shards]

    def state(self, store: Store) -> "StoredState":
        """Go through the stored shards once, however many trials ask."""
        return self.remembered(store, "state", lambda: self._state(store))

    def _state(self, store: Store) -> "StoredState":
        entries = self.stored(store)
        if any(entries) and (source := self.source):
            store.entries(source.folder, [])  # which holds the checksums to compare
        missing, counts, checksum = [], Counter[str](), hashlib.sha256()
        for shard, entry in enumerate(entries):
            if not (entry and self.serves(store, shard, entry)):
                missing.append(shard)
            if entry:
                checksum.update("".join(sha for _, sha in entry.files.values()).encode())
                for name, count in entry.facts.items():
                    if isinstance(count, int):
                        counts[name] += count
        absent = next((shard for shard in missing if not entries[shard]), None)
        is_packed = all(entry and entry.offset is not None for entry in entries)
        devices = {entry.facts.get("device") for entry in entries if entry} - {None}
        return StoredState(missing, absent, dict(counts), checksum.hexdigest(), is_packed, devices)

    def pack(self, store: Store) -> None:
        """Join the shards of a stage that is done in one file."""
        with suppress(DamagedError):  # it has been withdrawn, and whatever reads it says so
            if not self.missing(store) and not self.state(store).is_packed:
                pack(store, self.folder, list(filter(None, self.stored(store))))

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

    def devices(self, store: Store) -> set[str]:
        return self.state(store).devices if self._may_use_gpu else {CPU}

    @property
    def _may_use_gpu(self) -> bool:
        return self.neural or self.phase == "annotate"  # spaCy takes one if it is given one

    def save(self, store: Store, shard: int, table: pa.Table, **facts: Any) -> None:
        with store.commit(self.entry(shard)) as draft:
            parquet.write_table(table, draft.folder / _ROWS, compression="zstd")
            draft.facts.update(facts, **{"revision": self.revision} if self.revision else {})
            if self._may_use_gpu:
                draft.facts["device"] = device_in_use()

    def table(self, store: Store, shard: int) -> pa.Table:
        return stored_table(store, self.entry(shard))

    def values(self, store: Store) -> pa.Table:
        """Join the tables of all shards."""
        return pa.concat_tables(
            [self.table(store, shard) for shard in self.shards(store)], promote_options="default"
        )

    def counts(self, store: Store) -> dict[str, int]:
        """Sum what the stage counted over all shards."""
        if (absent := self.state(store).absent) is not None:
            store.require(self.entry(absent))
            store.refresh([self.folder])  # another process has made it since
        return dict(self.state(store).counts)


class StoredState(NamedTuple):
    missing: list[int]  # the shards that are absent or out of date
    absent: int | None  # the first that is absent
    counts: dict[str, int]
    checksum: str  # of all the shards' files
    is_packed: bool
    devices: set[Any]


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


def stage_request(stage: PoolStage, resources: Resources, others: Sequence[Stage]) -> Pool:
    """Find what a stage's pool asks for. Its phase's GPUs go to the neural stages, if any."""
    pool = getattr(resources, stage.phase)
    peers = (own for own in others if isinstance(own, PoolStage) and own.phase == stage.phase)
    if not stage.neural and (pool.gpus is None or any(own.neural for own in peers)):
        return replace(pool, gpus=0)
    return pool


def devices_by_phase(stages: Iterable[Stage], store: Store) -> dict[str, list[str]]:
    """Name what these finished stages were computed on, by phase."""
    devices = defaultdict[str, set[str]](set)
    for stage in stages:
        devices[stage.phase] |= stage.devices(store)
    return {phase: sorted(devices[phase]) for phase in PHASES if devices[phase]}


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
