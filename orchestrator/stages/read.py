"""A split's files to shards of examples."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from orchestrator.corpora.corpus import Corpus
from orchestrator.corpora.example import Example
from orchestrator.corpora.tally import Tally
from orchestrator.stages.stage import ShardStage, Stage, stored_table
from orchestrator.storage.store import Store

# A shard is the unit of work and of loss in every later stage.
SHARD_EXAMPLES = 128
SHARD_CHARACTERS = 1_000_000
_TEXTS = pa.list_(pa.large_string())
_SCHEMA = pa.schema({"id": pa.string(), "documents": _TEXTS, "summaries": _TEXTS})
_DIGESTS = "digests.bin"


@dataclass(frozen=True, eq=False)
class Read(ShardStage):
    """Nobody knows the shards before they are read, so one job makes all, and then an index."""

    phase, product = "read", "examples"
    corpus: Corpus
    needs_references: bool

    def inputs(self) -> Sequence[Stage]:
        return []

    def identity(self) -> Any:
        return self.corpus.fingerprint(), self.needs_references

    @property
    def split(self) -> "Read":
        return self

    @property
    def index(self) -> str:
        return f"{self.folder}/index"

    def missing(self, store: Store) -> list[int]:
        return [] if store.entry(self.index) and not super().missing(store) else [0]

    def fetch(self) -> None:
        self.corpus.fetch()

    def compute(self, store: Store, shard: int) -> None:
        sizes: list[int] = []
        tally = Tally()
        found = self.corpus.examples(tally, references=self.needs_references)
        with store.commit(self.index) as index, (index.folder / _DIGESTS).open("wb") as digests:
            for examples in _in_shards(found):
                digests.writelines(map(tally.add, examples))
                if not store.entry(self.entry(len(sizes))):
                    table = pa.Table.from_pylist([vars(e) for e in examples], _SCHEMA)
                    self.save(store, len(sizes), table)
                sizes.append(len(examples))
            index.facts.update(tally.facts(), sizes=sizes)

    def facts(self, store: Store) -> dict[str, Any]:
        """The shards' `sizes`, and all that `Tally` counts."""
        return store.require(self.index).facts

    def sizes(self, store: Store) -> list[int]:
        return self.facts(store)["sizes"]

    def examples(self, store: Store, shard: int) -> list[Example]:
        return _examples(self.table(store, shard))

    def digests(self, store: Store) -> bytes:
        return store.load(store.require(self.index), _DIGESTS)


def stored_examples(store: Store, folder: str) -> Iterator[Example]:
    """All examples of the split whose `Read` had this folder."""
    for shard in range(len(store.require(f"{folder}/index").facts["sizes"])):
        yield from _examples(stored_table(store, f"{folder}/{shard:05}"))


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
