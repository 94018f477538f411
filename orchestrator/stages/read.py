"""A split's files to shards of examples."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from typing import Any

import pyarrow as pa

from graphs.markup import is_marked_up
from orchestrator.config.secrets import each_text, redacted
from orchestrator.data.corpus import Corpus
from orchestrator.data.example import Example
from orchestrator.data.tally import Tally
from orchestrator.stages.stage import PoolStage, Stage, stored_table
from orchestrator.store.cache_store import DamagedError, Store
from orchestrator.store.fingerprints import ChangedError

# A shard is the unit of work and of loss in every later stage.
SHARD_EXAMPLES = 128
SHARD_CHARACTERS = 1_000_000
_TEXTS = pa.list_(pa.large_string())
_SCHEMA = pa.schema(
    {"id": pa.string(), "documents": _TEXTS, "summaries": _TEXTS, "group": pa.string()}
)
_DIGESTS = "digests.bin"


@dataclass(frozen=True, eq=False)
class Read(PoolStage):
    """Nobody knows the shards before they are read, so one job makes all, and then an index."""

    phase, product = "read", "examples"
    corpus: Corpus
    needs_references: bool
    # The store has this split as version 0.1.0 misread it, so nothing built on that may serve.
    reread: bool = field(default=False, kw_only=True)

    def identity(self) -> Any:
        return self.corpus.fingerprint(), self.needs_references, *["reread"] * self.reread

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
        tally, saved, markup = Tally(), [], False
        try:
            with (
                store.commit(self.index) as index,
                (index.folder / _DIGESTS).open("wb") as digests,
                self._reading(store, tally) as found,
            ):
                for number, examples in enumerate(_in_shards(found)):
                    digests.writelines(map(tally.add, examples))
                    table = pa.Table.from_pylist([vars(e) for e in examples], _SCHEMA)
                    if not self._holds(store, number, table):
                        saved.append(number)
                        self.save(store, number, table)
                    markup = markup or has_markup(examples)
                    sizes.append(len(examples))
                index.facts.update(each_text(tally.facts(), redacted), sizes=sizes, markup=markup)
        except ChangedError:
            for number in saved:
                store.withdraw(self.entry(number))
            raise

    @contextmanager
    def _reading(self, store: Store, tally: Tally) -> Iterator[Iterator[Example]]:
        with self.corpus.reading():
            yield self.corpus.examples(tally, references=self.needs_references)

    def _holds(self, store: Store, shard: int, table: pa.Table) -> bool:
        """Check a stored shard, for an interrupted read may have met a file in mid-edit."""
        try:
            return self.examples(store, shard) == _examples(table)
        except DamagedError:
            return False

    def facts(self, store: Store) -> dict[str, Any]:
        """Read the shards' `sizes`, whether a source has `markup`, and what `Tally` counts."""
        return store.require(self.index).facts

    def sizes(self, store: Store) -> list[int]:
        return self.facts(store)["sizes"]

    def examples(self, store: Store, shard: int) -> list[Example]:
        return _examples(self.table(store, shard))

    def digests(self, store: Store) -> bytes:
        return store.load(store.require(self.index), _DIGESTS)


@dataclass(frozen=True, eq=False)
class Filtered(Read):
    """A copy of a training split without `Train.left_out`, as earlier versions stored one.

    It serves only where it is stored already, for the sake of the models that were trained on it.
    """

    whole: Read
    left_out: tuple[int, ...]  # places in `whole`

    def inputs(self) -> Sequence[Stage]:
        return [self.whole]

    def identity(self) -> Any:
        return self.left_out

    def fetch(self) -> None:
        """Download nothing, since it reads from the store alone."""

    @contextmanager
    def _reading(self, store: Store, tally: Tally) -> Iterator[Iterator[Example]]:
        tally.skipped.update(self.whole.facts(store)["skipped"])
        left_out, examples = set(self.left_out), stored_examples(store, self.whole.folder)
        yield (example for place, example in enumerate(examples) if place not in left_out)


@lru_cache(maxsize=16)
def lasting_facts(read: Read, store: Store) -> dict[str, Any]:
    """Read a split's facts once for all its shards, since they grow with their number."""
    return read.facts(store)


def stored_examples(store: Store, folder: str) -> Iterator[Example]:
    """Yield all examples of the split whose `Read` had this folder."""
    for shard in range(len(store.require(f"{folder}/index").facts["sizes"])):
        yield from _examples(stored_table(store, f"{folder}/{shard:05}"))


def examples_at(store: Store, folder: str, places: Iterable[int]) -> dict[int, Example]:
    """Read only the shards that hold these places of a split. One past its end is left out."""
    sizes = store.require(f"{folder}/index").facts["sizes"]
    examples, kept = [], sorted(place for place in places if place < sum(sizes))
    for shard, rows in rows_by_shard(sizes, kept).items():
        examples += _examples(stored_table(store, f"{folder}/{shard:05}").take(rows))
    return dict(zip(kept, examples, strict=True))


def rows_by_shard(sizes: Sequence[int], places: Iterable[int]) -> dict[int, list[int]]:
    """Turn places in a split into rows of its shards."""
    starts, rows = [0, *accumulate(sizes)], dict[int, list[int]]()
    for place in places:
        shard = bisect_right(starts, place) - 1
        rows.setdefault(shard, []).append(place - starts[shard])
    return rows


def has_markup(examples: Iterable[Example]) -> bool:
    return any(is_marked_up(text) for example in examples for text in example.documents)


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
