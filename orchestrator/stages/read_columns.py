"""A further column of a split, beside the shards of its examples."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa

from graphs import SemanticGraph
from graphs.given import read_graph
from orchestrator.data.column_names import listed, plain
from orchestrator.data.example import Example
from orchestrator.data.given_graphs import given_graph
from orchestrator.errors import InputError
from orchestrator.stages.read import Filtered, Read
from orchestrator.stages.shards import ShardStage
from orchestrator.stages.stage import Stage
from orchestrator.store.cache_store import Entry, Store
from orchestrator.store.fingerprints import ChangedError


@dataclass(frozen=True, eq=False)
class ColumnStage(ShardStage):
    """Apart from `Read`, so that trials that need other columns, or none, share their examples."""

    phase, in_driver = "annotate", True
    read: Read
    column: str

    def inputs(self) -> Sequence[Stage]:
        return [self.read]

    def identity(self) -> Any:
        return plain(self.column)


class ReadColumn(ColumnStage):
    product, revision = "columns", 1  # every column of Parquet and Arrow is read

    def is_corrected(self, store: Store, shard: int, entry: Entry) -> bool:
        return self.read.corpus.format in ("arrow", "parquet")

    def compute(self, store: Store, shard: int) -> None:
        with self.read.corpus.reading():
            values = iter(list(self.from_corpus()))
        for number, size in enumerate(self.read.sizes(store)):
            self.save(store, number, pa.table({"value": list(islice(values, size))}))

    def from_corpus(self) -> Iterator[str]:
        """Yield each example's value as text, which is empty where it has none."""
        wanted, names = plain(self.column), dict[str, None]()
        for row in self.read.corpus.rows(references=self.read.needs_references, fields=True):
            fields = row.fields or {}
            names |= dict.fromkeys(fields)
            value = next((own for name, own in fields.items() if plain(name) == wanted), None)
            parts = value if isinstance(value, list) else [value]
            yield ", ".join(str(own).strip() for own in parts if own is not None and own == own)
        if wanted not in map(plain, names):
            raise InputError(
                f"evaluate.slices: data.test has no column {self.column}. {listed(names)}"
            )


class ReadGraphs(ColumnStage):
    product = "graphs"

    def compute(self, store: Store, shard: int) -> None:
        found = self.from_corpus()
        try:
            with self.read.corpus.reading():
                for number, size in enumerate(self.read.sizes(store)):
                    graphs = [json.dumps(graph.to_json()) for _, graph in islice(found, size)]
                    self.save(store, number, pa.table({"graph": graphs}))
        except ChangedError:
            for number in self.shards(store):
                store.withdraw(self.entry(number))
            raise

    def from_corpus(self) -> Iterator[tuple[Example, SemanticGraph]]:
        read = self.read
        left_out = set(read.left_out if isinstance(read, Filtered) else ())
        rows = read.corpus.rows(references=read.needs_references, graph=self.column)
        for place, row in enumerate(rows):
            if place not in left_out:
                yield row.example, given_graph(row, self.column)

    def graphs(self, store: Store, shard: int) -> list[SemanticGraph]:
        examples = self.read.examples(store, shard)
        pairs = zip(self.table(store, shard)["graph"], examples, strict=True)
        return [read_graph(json.loads(own.as_py()), example.documents) for own, example in pairs]
