"""The base classes of stages: a cache key, inputs, and a result that is stored in shards.

A stored shard is valid if three things hold:

1. It lies under the stage's key, which hashes the stage's settings and its inputs' keys.
2. What it was made from still has the checksum that it recorded (`PoolStage.sources`). A model that
   is trained again keeps its key, but may get other weights.
3. The parser's failed blocks are the same. Their digest is in the keys of all later stages
   (`Annotate.output_key`).
"""

import hashlib
import io
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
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
    """One step of the pipeline with all its settings, such as encoding one split at one length."""

    phase: ClassVar[Phase]
    product: ClassVar[str]  # its folder in the cache
    version: ClassVar[int] = 1  # raise it whenever the same inputs could give another result

    def inputs(self) -> Sequence["Stage"]:
        return []

    @abstractmethod
    def identity(self) -> Any:
        """Return everything besides its inputs that can change the result."""

    @abstractmethod
    def done(self, store: Store) -> bool:
        """Check that the store has its whole result, and that this is valid."""

    @abstractmethod
    def devices(self, store: Store) -> set[str]:
        """Name the devices that computed the stored result, as far as it records them."""

    @cached_property
    def key(self) -> str:
        inputs = [stage.output_key for stage in self.inputs()]
        return fingerprint(self.product, self.version, inputs, self.identity())

    @property
    def output_key(self) -> str:
        """Return what stands for its result in the keys of later stages."""
        return self.key

    @property
    def folder(self) -> str:
        return f"cache/{self.product}/{self.key}"

    def folders(self) -> list[str]:
        """List its folders in the cache, which pruning must spare while it is in use."""
        return [self.folder]

    def cached(self, store: Store, name: Hashable, compute: Callable[[], T]) -> T:
        """Cache a value in this process, until this stage or an input changes in the store."""
        return store.listings.derived((name, self.key), self._input_folders, compute)

    @cached_property
    def _input_folders(self) -> list[str]:
        return [stage.folder for stage in with_inputs([self])]


class ShardSummary(NamedTuple):
    """What one pass over the manifests of a stage's shards tells."""

    missing: list[int]  # the shards that are absent or invalid
    first_absent: int | None
    counts: dict[str, int]  # summed over the shards
    checksum: str  # of all the shards' files
    is_packed: bool
    devices: set[Any]
    format_versions: set[int]


class PoolStage(Stage):
    """A stage that stores one table for each shard, and that a pool of actors can compute."""

    # It reads the user's files, which no actor may be able to see. One job makes all its shards.
    in_driver: ClassVar[bool] = False

    @abstractmethod
    def shards(self, store: Store) -> range: ...

    @abstractmethod
    def compute(self, store: Store, shard: int) -> None: ...

    def fetch(self) -> None:
        """Download what the stage needs in the driver, where the user sees the progress."""

    @property
    def neural(self) -> bool:
        """Tell whether it gains from a GPU, or from more threads."""
        return False

    @property
    def extra_memory(self) -> float:
        """Return the bytes of a server or a large model that each of its actors holds."""
        return 0

    @property
    def needs_torch(self) -> bool:
        """Tell whether it may import torch, which takes an actor seconds."""
        return True

    @property
    def group(self) -> str:
        """Return a key shared by stages whose work on a shard must run in one job, in order."""
        return self.key

    def entry(self, shard: int) -> str:
        """Name a shard's entry in the store."""
        return f"{self.folder}/{shard:05}"

    def stored(self, store: Store) -> list[Entry | None]:
        """Look up the entry of each shard, in one listing. An absent one is None."""
        return store.entries(self.folder, [self.entry(shard) for shard in self.shards(store)])

    def sources(self, shard: int) -> dict[str, str]:
        """Name the entries that a shard is made from, if their content can change under one key.

        `compute` must save the checksum of each in the shard's metadata, under its name here.
        """
        return {}

    def is_valid(self, store: Store, shard: int, entry: Entry) -> bool:
        """Check that what a stored shard was made from has not changed since."""
        for name, source_name in self.sources(shard).items():
            recorded = entry.metadata.get(name)
            if recorded and (source := store.manifest(source_name)) and source.checksum != recorded:
                return False
        return True

    def has_shard(self, store: Store, shard: int) -> bool:
        """Check one shard, without listing the others."""
        entry = store.entry(self.entry(shard))
        return entry is not None and self.is_valid(store, shard, entry)

    def missing(self, store: Store) -> list[int]:
        """List the shards that need a job."""
        shards = self.summary(store).missing
        return [0] if shards and self.in_driver else [*shards]

    def done(self, store: Store) -> bool:
        return not self.missing(store)

    def summary(self, store: Store) -> ShardSummary:
        """Summarise the stored shards once, however many trials share the stage."""
        return self.cached(store, "summary", lambda: self._summarize(store))

    def _summarize(self, store: Store) -> ShardSummary:
        entries = self.stored(store)
        present = [entry for entry in entries if entry]
        if present:
            store.preload(self.sources(0).values())  # or each shard would make a request
        missing = [
            shard
            for shard, entry in enumerate(entries)
            if not (entry and self.is_valid(store, shard, entry))
        ]
        counts, checksum = Counter[str](), hashlib.sha256()
        for entry in present:
            checksum.update("".join(sha for _, sha in entry.files.values()).encode())
            for name, count in entry.metadata.items():
                if isinstance(count, int):
                    counts[name] += count
        return ShardSummary(
            missing=missing,
            first_absent=next((shard for shard in missing if not entries[shard]), None),
            counts=dict(counts),
            checksum=checksum.hexdigest(),
            is_packed=all(entry and entry.offset is not None for entry in entries),
            devices={entry.metadata.get("device") for entry in present} - {None},
            format_versions={entry.format_version for entry in present},
        )

    def pack(self, store: Store) -> None:
        """Join the shards of a finished stage in one file."""
        with suppress(DamagedError):  # the shard is withdrawn, and its next reader reports that
            if not self.missing(store) and not self.summary(store).is_packed:
                pack(store, self.folder, list(filter(None, self.stored(store))))

    def devices(self, store: Store) -> set[str]:
        return self.summary(store).devices if self._may_use_gpu else {CPU}

    @property
    def _may_use_gpu(self) -> bool:
        return self.neural or self.phase == "annotate"  # spaCy takes a GPU if it is given one

    def save(self, store: Store, shard: int, table: pa.Table, **metadata: Any) -> None:
        if self._may_use_gpu:
            metadata["device"] = device_in_use()
        save_table(store, self.entry(shard), table, **metadata)

    def table(self, store: Store, shard: int) -> pa.Table:
        return stored_table(store, self.entry(shard))

    def values(self, store: Store) -> pa.Table:
        """Concatenate the tables of all shards."""
        return pa.concat_tables(
            [self.table(store, shard) for shard in self.shards(store)], promote_options="default"
        )

    def counts(self, store: Store) -> dict[str, int]:
        """Sum what the stage counted over all shards, each of which must be stored."""
        if (absent := self.summary(store).first_absent) is not None:
            store.require(self.entry(absent))
            store.refresh([self.folder])  # another process has stored it since the listing
        return dict(self.summary(store).counts)


@dataclass(frozen=True)
class Job:
    """One shard of one or more stages: the unit of work that an executor is given."""

    stages: Sequence[PoolStage]
    shard: int
    alone: bool = False  # nothing else of this run may work meanwhile

    def run(self, store: Store) -> None:
        for stage in self.stages:
            stage.compute(store, self.shard)


def with_inputs(stages: Iterable[Stage]) -> list[Stage]:
    """List these stages and all that they depend on, each once, in topological order."""
    ordered: dict[str, Stage] = {}

    def visit(stage: Stage) -> None:
        if stage.key not in ordered:
            for dependency in stage.inputs():
                visit(dependency)
            ordered[stage.key] = stage

    for stage in stages:
        visit(stage)
    return list(ordered.values())


def stage_request(stage: PoolStage, resources: Resources, others: Sequence[Stage]) -> Pool:
    """Return the resources of a stage's pool. A phase's GPUs go to its neural stages, if any."""
    pool = getattr(resources, stage.phase)
    peers = (peer for peer in others if isinstance(peer, PoolStage) and peer.phase == stage.phase)
    if not stage.neural and (pool.gpus is None or any(peer.neural for peer in peers)):
        return replace(pool, gpus=0)
    return pool


def devices_by_phase(stages: Iterable[Stage], store: Store) -> dict[str, list[str]]:
    """Name the devices that computed these finished stages, by phase."""
    devices = defaultdict[str, set[str]](set)
    for stage in stages:
        devices[stage.phase] |= stage.devices(store)
    return {phase: sorted(devices[phase]) for phase in PHASES if devices[phase]}


def save_table(store: Store, name: str, table: pa.Table, /, **metadata: Any) -> None:
    with store.commit(name) as draft:
        parquet.write_table(table, draft.folder / _ROWS, compression="zstd")
        draft.metadata.update(metadata)


def stored_table(store: Store, name: str) -> pa.Table:
    return table_of(store, store.require(name))


def table_of(store: Store, entry: Entry, columns: list[str] | None = None) -> pa.Table:
    content = store.load(entry, _ROWS)
    return parquet.ParquetFile(io.BytesIO(content)).read(columns, use_threads=False)
