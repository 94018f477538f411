"""The graphs that a corpus gives, beside the shards of its examples."""

import json
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from graphs import SemanticGraph
from graphs.given import read_graph
from orchestrator.corpora.example import Example
from orchestrator.corpora.given_graphs import given_graph
from orchestrator.stages.columns import ColumnStage
from orchestrator.stages.read import Filtered
from orchestrator.storage.fingerprints import ChangedError
from orchestrator.storage.store import Store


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
