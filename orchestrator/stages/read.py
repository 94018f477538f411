"""Read a split's files into shards of examples, which every later stage's shards follow."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from orchestrator.config.secrets import map_strings, redacted
from orchestrator.data.corpus import Corpus
from orchestrator.data.example import Example
from orchestrator.data.tally import Tally
from orchestrator.stages.stage import PoolStage, stored_table
from orchestrator.store.cache_store import DamagedError, Store
from orchestrator.store.fingerprints import ChangedError

if TYPE_CHECKING:
    from orchestrator.data.rows import Row

# A shard is the unit of work, and of what a crash can cost, in every later stage.
SHARD_EXAMPLES = 128
SHARD_CHARACTERS = 1_000_000
_TEXTS = pa.list_(pa.large_string())
_SCHEMA = pa.schema(
    {"id": pa.string(), "documents": _TEXTS, "summaries": _TEXTS, "group": pa.string()}
)
_DIGESTS = "digests.bin"


@dataclass(frozen=True, eq=False)
class Read(PoolStage):
    """The number of shards is unknown until the end, so one job writes all, and then an index."""

    phase, product = "read", "examples"
    corpus: Corpus
    needs_references: bool

    def identity(self) -> Any:
        return self.corpus.fingerprint(), self.needs_references

    def shards(self, store: Store) -> range:
        return range(len(self.sizes(store)))

    @property
    def index(self) -> str:
        return f"{self.folder}/index"

    def is_indexed(self, store: Store) -> bool:
        return any(store.entries(self.folder, [self.index]))

    def missing(self, store: Store) -> list[int]:
        return [] if self.is_indexed(store) and not super().missing(store) else [0]

    def fetch(self) -> None:
        self.corpus.fetch()

    def compute(self, store: Store, shard: int) -> None:
        sizes: list[int] = []
        tally, saved = Tally(), []
        try:
            with (
                store.commit(self.index) as index,
                (index.folder / _DIGESTS).open("wb") as digests,
                self._open_examples(store, tally) as stream,
            ):
                for number, examples in enumerate(_in_shards(stream)):
                    digests.writelines(map(tally.add, examples))
                    table = pa.Table.from_pylist([vars(example) for example in examples], _SCHEMA)
                    if not self._is_stored(store, number, table):
                        saved.append(number)
                        self.save(store, number, table)
                    sizes.append(len(examples))
                index.metadata.update(map_strings(tally.metadata(), redacted), sizes=sizes)
        except ChangedError:
            for number in saved:
                store.withdraw(self.entry(number))
            raise

    @contextmanager
    def _open_examples(self, store: Store, tally: Tally) -> Iterator[Iterator[Example]]:
        with self.corpus.reading():
            yield self.corpus.examples(tally, references=self.needs_references)

    def corpus_rows(self, **columns: Any) -> Iterator["Row"]:
        """Read each example from the user's files again, with further columns."""
        return self.corpus.rows(references=self.needs_references, **columns)

    def _is_stored(self, store: Store, shard: int, table: pa.Table) -> bool:
        """Compare a stored shard's content: an interrupted read may have met a file in mid-edit."""
        try:
            return self.examples(store, shard) == _examples(table)
        except DamagedError:
            return False

    def metadata(self, store: Store) -> dict[str, Any]:
        """Read the index: the shards' `sizes`, and what `Tally` counts."""
        return store.require(self.index).metadata

    def sizes(self, store: Store) -> list[int]:
        return self.metadata(store)["sizes"]

    def examples(self, store: Store, shard: int) -> list[Example]:
        return _examples(self.table(store, shard))

    def digests(self, store: Store) -> bytes:
        return store.load(store.require(self.index), _DIGESTS)


class ShardStage(PoolStage):
    """A stage with one shard for each shard of a split."""

    @property
    def split(self) -> Read:
        """Find the split behind the first of its inputs that has one."""
        first = next(stage for stage in self.inputs() if isinstance(stage, Read | ShardStage))
        return first if isinstance(first, Read) else first.split

    def shards(self, store: Store) -> range:
        return self.split.shards(store)

    def is_begun(self, store: Store) -> bool:
        """Check cheaply that anything is stored. For most stages of a new sweep, nothing is."""
        return self.split.is_indexed(store) and bool(store.listings.of(self.folder))

    def done(self, store: Store) -> bool:
        return self.is_begun(store) and super().done(store)


@lru_cache(maxsize=16)
def split_metadata(read: Read, store: Store) -> dict[str, Any]:
    """Read a split's index once for all its shards, since the index grows with their number."""
    return read.metadata(store)


def stored_examples(store: Store, folder: str) -> Iterator[Example]:
    """Yield all examples of the split that is stored in a folder."""
    for shard in range(len(store.require(f"{folder}/index").metadata["sizes"])):
        yield from _examples(stored_table(store, f"{folder}/{shard:05}"))


def examples_at(store: Store, folder: str, indices: Iterable[int]) -> dict[int, Example]:
    """Read some examples of a split, from their shards alone. Indices past its end are skipped."""
    sizes = store.require(f"{folder}/index").metadata["sizes"]
    examples, kept = [], sorted(index for index in indices if index < sum(sizes))
    for shard, rows in rows_by_shard(sizes, kept).items():
        examples += _examples(stored_table(store, f"{folder}/{shard:05}").take(rows))
    return dict(zip(kept, examples, strict=True))


def rows_by_shard(sizes: Sequence[int], indices: Iterable[int]) -> dict[int, list[int]]:
    """Turn indices into a split into rows of its shards."""
    starts, rows = [0, *accumulate(sizes)], dict[int, list[int]]()
    for index in indices:
        shard = bisect_right(starts, index) - 1
        rows.setdefault(shard, []).append(index - starts[shard])
    return rows


def _examples(table: pa.Table) -> list[Example]:
    return [Example(**row) for row in table.to_pylist()]


def _in_shards(examples: Iterable[Example]) -> Iterator[list[Example]]:
    shard, characters = [], 0
    for example in examples:
        shard.append(example)
        characters += sum(map(len, example.documents))
        if len(shard) == SHARD_EXAMPLES or characters >= SHARD_CHARACTERS:
            yield shard
            shard, characters = [], 0
    if shard:
        yield shard
