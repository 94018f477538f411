"""Examples and their parses to subwords and aligned graphs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from graphs import GRAPH_VERSION, Annotation, Document, align, build_graph
from nets.examples import Encoded, Graph
from orchestrator.corpora.example import Example
from orchestrator.stages.annotate import Annotate
from orchestrator.stages.cut import Cut, subwords_of
from orchestrator.stages.read import Read
from orchestrator.stages.stage import ShardStage, Stage
from orchestrator.storage.store import Store

if TYPE_CHECKING:
    from nets.subwords import Source

_INTS = pa.list_(pa.int32())
_TEXT = {"source": _INTS, "target": _INTS}
_GRAPH = dict.fromkeys(["nodes", "tokens", "edges", "edge_types", "sentences"], _INTS)
_GRAPH["weights"] = pa.list_(pa.float32())


@dataclass(frozen=True)
class GraphRules:
    coref: str
    merge_phrases: bool

    def graph(
        self, example: Example, source: "Source", blocks: Sequence[list[tuple[int, Annotation]]]
    ) -> Graph:
        documents = [
            Document(*parts) for parts in zip(example.documents, blocks, source.cuts, strict=False)
        ]
        graph = build_graph(documents, coref=self.coref, merge_phrases=self.merge_phrases)
        return Graph(**vars(align(graph, source.offsets, source.starts)))


@dataclass(frozen=True, eq=False)
class Encode(ShardStage):
    phase, product = "encode", "encoded"
    read: Read
    cut: Cut
    target_length: int
    graph: tuple[Annotate, GraphRules] | None

    def inputs(self) -> Sequence[Stage]:
        return [self.read, self.graph[0]] if self.graph else [self.read]

    def identity(self) -> Any:
        return self.cut.key, self.target_length, self.graph and (GRAPH_VERSION, self.graph[1])

    @property
    def split(self) -> Read:
        return self.read

    def compute(self, store: Store, shard: int) -> None:
        rows, counts = [], Counter[str]()
        parsed = defaultdict(list)
        blocks = self.graph[0].blocks(store, shard) if self.graph else {}
        for (row, document, start), parse in blocks.items():
            counts["unparsed_blocks"] += isinstance(parse, str)
            counts["timed_out_blocks"] += parse == "timed out"
            if isinstance(parse, Annotation):
                parsed[row, document].append((start, parse))

        for row, example in enumerate(self.read.examples(store, shard)):
            source = self.cut.source(example)
            target = subwords_of(self.cut.backbone).target("".join(example.summaries[:1]))
            arrays = {"source": source.ids, "target": target[: self.target_length]}
            counts.update(
                examples=1,
                source_tokens=len(source.ids),
                truncated_sources=int(source.truncated),
                truncated_targets=int(len(target) > self.target_length),
            )
            if self.graph:
                graph = self.graph[1].graph(
                    example, source, [parsed[row, d] for d in range(len(source.cuts))]
                )
                arrays |= {name: getattr(graph, name).ravel() for name in _GRAPH}
                counts.update(
                    nodes=graph.size, edges=len(graph.edges), empty_graphs=int(not graph.size)
                )
            rows.append(arrays)
        schema = pa.schema(_TEXT | _GRAPH if self.graph else _TEXT)
        self.save(store, shard, pa.Table.from_pylist(rows, schema), **counts)

    def encoded(self, store: Store, shard: int) -> list[Encoded]:
        table = self.table(store, shard)
        columns = [column.to_numpy() for column in table.columns]
        return [
            _encoded(dict(zip(table.column_names, row, strict=True)))
            for row in zip(*columns, strict=True)
        ]


def _encoded(arrays: dict[str, Any]) -> Encoded:
    source, target = arrays.pop("source"), arrays.pop("target")
    if not arrays:
        return Encoded(source, target)
    arrays["edges"] = arrays["edges"].reshape(-1, 2)
    return Encoded(source, target, Graph(size=len(arrays["sentences"]), **arrays))
