"""Read a further column of a split: one to slice the results by, or the corpus's own graphs."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa

from graphs import SemanticGraph
from graphs.given import read_graph, written_graph
from orchestrator.data.columns.column_names import listed, plain
from orchestrator.data.example import Example
from orchestrator.data.given_graphs import given_graph
from orchestrator.errors import InputError
from orchestrator.stages.read import Read, ShardStage
from orchestrator.stages.stage import Stage
from orchestrator.store.cache_store import Store
from orchestrator.store.fingerprints import ChangedError


@dataclass(frozen=True, eq=False)
class ColumnStage(ShardStage):
    """Not part of `Read`, so that trials which need different columns share their examples."""

    phase, in_driver = "annotate", True
    read: Read
    column: str

    def inputs(self) -> Sequence[Stage]:
        return [self.read]

    def identity(self) -> Any:
        return plain(self.column)


class ReadColumn(ColumnStage):
    product = "columns"

    def compute(self, store: Store, shard: int) -> None:
        with self.read.corpus.reading():
            values = iter(list(self.from_corpus()))
        for number, size in enumerate(self.read.sizes(store)):
            self.save(store, number, pa.table({"value": list(islice(values, size))}))

    def from_corpus(self) -> Iterator[str]:
        """Yield each example's value as text, which is empty where it has none."""
        wanted, names = plain(self.column), dict[str, None]()
        for row in self.read.corpus_rows(fields=True):
            fields = row.fields or {}
            names |= dict.fromkeys(fields)
            value = next((cell for name, cell in fields.items() if plain(name) == wanted), None)
            items = value if isinstance(value, list) else [value]
            present = [item for item in items if item is not None and item == item]  # not NaN
            yield ", ".join(str(item).strip() for item in present)
        if wanted not in map(plain, names):
            raise InputError(
                f"evaluate.slices: data.test has no column {self.column}. {listed(names)}"
            )


class ReadGraphs(ColumnStage):
    product = "graphs"

    def compute(self, store: Store, shard: int) -> None:
        stream = self.from_corpus()
        try:
            with self.read.corpus.reading():
                for number, size in enumerate(self.read.sizes(store)):
                    graphs = [json.dumps(written_graph(graph)) for _, graph in islice(stream, size)]
                    self.save(store, number, pa.table({"graph": graphs}))
        except ChangedError:
            for number in self.shards(store):
                store.withdraw(self.entry(number))
            raise

    def from_corpus(self) -> Iterator[tuple[Example, SemanticGraph]]:
        for row in self.read.corpus_rows(graph=self.column):
            yield row.example, given_graph(row, self.column)

    def graphs(self, store: Store, shard: int) -> list[SemanticGraph]:
        documents = self.table(store, shard)["graph"].to_pylist()
        return [
            read_graph(json.loads(document), example.documents)
            for document, example in zip(documents, self.read.examples(store, shard), strict=True)
        ]
