"""Tokenize examples, build their graphs, and align the nodes with the subwords."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from graphs import Annotation, Document
from graphs.attributes import held_attributes
from graphs.frames import FrameGraph, Frames
from nets.data.examples import Encoded, Graph
from orchestrator.components.builders import AnyGraph, GraphBuilder, GraphSource
from orchestrator.components.builders.model_graphs import aligned
from orchestrator.components.linearizer import Linearizer
from orchestrator.data.example import Example
from orchestrator.stages.annotate import Annotate
from orchestrator.stages.attribute_counts import AttributeCounts
from orchestrator.stages.parse_frames import ParseFrames
from orchestrator.stages.read import Read, ShardStage, rows_by_shard
from orchestrator.stages.read_columns import ReadGraphs
from orchestrator.stages.stage import Stage
from orchestrator.stages.truncation import Truncation, tokenizer_of
from orchestrator.store.cache_store import Store
from orchestrator.store.fingerprints import fingerprint

if TYPE_CHECKING:
    from nets.data.tokenizer import Source


@dataclass(frozen=True)
class GraphInputs:
    """A graph builder, and the stages whose output it reads."""

    builder: GraphBuilder
    parses: Annotate | None = None
    given: ReadGraphs | None = None
    attributes: tuple[str, ...] = ()  # that are stored, for any model that can read them
    linearizer: Linearizer | None = None  # if the graph is written into the source

    @cached_property
    def frames(self) -> ParseFrames | None:
        parser = self.builder.frame_parser
        return ParseFrames(self.parses, parser) if self.parses and parser else None


@dataclass(frozen=True, eq=False)
class Encode(ShardStage):
    phase, product = "encode", "encoded"
    read: Read
    truncation: Truncation
    target_length: int
    graph: GraphInputs | None

    def inputs(self) -> Sequence[Stage]:
        annotations = self.graph and (self.graph.frames or self.graph.parses or self.graph.given)
        return [self.read, annotations] if annotations else [self.read]

    def with_parses(self, parses: Annotate) -> "Encode":
        assert self.graph
        return replace(self, graph=replace(self.graph, parses=parses))

    def identity(self) -> Any:
        graph = self.graph
        identity = self.truncation.key, self.target_length, graph and graph.builder.identity()
        if graph and graph.linearizer:
            return *identity, graph.attributes, graph.linearizer.identity()
        if graph and graph.attributes != graph.builder.default_attributes:
            return *identity, graph.attributes
        return identity

    @property
    def neural(self) -> bool:
        return bool(self.graph and self.graph.builder.neural)

    @property
    def needs_torch(self) -> bool:
        linearizer = self.linearizer
        return bool(
            self.graph and (self.graph.builder.needs_torch or (linearizer and linearizer.code))
        )

    @property
    def linearizer(self) -> Linearizer | None:
        return self.graph.linearizer if self.graph else None

    @property
    def graph_tokens(self) -> int | None:
        """Give the budget of a graph that is written into the source."""
        return self.linearizer.max_tokens if self.linearizer else None

    @property
    def longest_input(self) -> int:
        """Count the most tokens that a model gets, with the prompt and a written graph."""
        truncation, tokenizer = self.truncation, tokenizer_of(self.truncation.backbone)
        return tokenizer.longest_input(truncation.length, truncation.prompt, self.graph_tokens)

    def compute(self, store: Store, shard: int) -> None:
        rows, counts, attribute_counts = [], Counter[str](), AttributeCounts()
        tokenizer = tokenizer_of(self.truncation.backbone)
        for example, source, built in self.built(store, shard, counts):
            row: dict[str, Any] = {}
            if self.graph and built and (linearizer := self.linearizer):
                text = linearizer.text(built, example.documents, source, self.graph.attributes)
                text, *row["written"] = tokenizer.truncated(text, linearizer.max_tokens)
                source = self.truncation.source(example, text)
                counts.update(_written_counts(*row["written"]))
            row |= {"source": source.ids, "target": self._target(example, source, counts)}
            if source.trailing:
                row["trailing"] = source.trailing
            if self.graph and built:
                graph = aligned(built, source, self.graph.attributes, tokenizer)
                counts.update(_graph_counts(graph))
                if isinstance(built, FrameGraph):
                    counts.update(built.counts(), framed_tokens=len(np.unique(graph.tokens)))
                elif self.graph.attributes or self.graph.builder.is_users:
                    attribute_counts.add(held_attributes(built), graph)
                row |= {k: v.ravel() for k, v in vars(graph).items() if isinstance(v, np.ndarray)}
            rows.append(row)
        names = dict.fromkeys(name for row in rows for name in row)  # a graph may lack an attribute
        table = pa.table({name: [row.get(name) for row in rows] for name in names})
        described = {"attributes": vars(attribute_counts)} if attribute_counts.held else {}
        self.save(store, shard, table, **counts, **described)

    def built(
        self, store: Store, shard: int, counts: Counter[str] | None = None
    ) -> Iterator[tuple[Example, "Source", AnyGraph | None]]:
        """Yield a shard's examples, each with its truncated source and its graph."""
        counts = Counter() if counts is None else counts
        graphs = self.graph and _ShardGraphs(self.graph, store, shard, counts)
        files = self.graph and self.graph.builder.option_files
        with files.reading() if files else nullcontext():
            for row, example in enumerate(self.read.examples(store, shard)):
                source = self.truncation.source(example)
                yield example, source, graphs.build(row, example, source) if graphs else None

    def attribute_counts(self, store: Store) -> AttributeCounts:
        def summed() -> AttributeCounts:
            entries = filter(None, self.stored(store))
            return AttributeCounts.summed(entry.metadata.get("attributes", {}) for entry in entries)

        return self.cached(store, "attributes", summed)

    def tokenized(self, example: Example, counts: Counter[str]) -> tuple["Source", np.ndarray]:
        """Tokenize the source and target as the model gets them, and count what is truncated."""
        source = self.truncation.source(example)
        return source, self._target(example, source, counts)

    def _target(self, example: Example, source: "Source", counts: Counter[str]) -> np.ndarray:
        tokenizer = tokenizer_of(self.truncation.backbone)
        reference = tokenizer.target("".join(example.summaries[:1]))
        target = reference[: self.target_length]
        counts.update(
            examples=1,
            source_tokens=len(source.ids),
            truncated_sources=int(source.truncated),
            truncated_targets=int(len(reference) > len(target)),
        )
        if self.truncation.backbone.family.has_unknown_token:
            counts.update(
                target_tokens=len(target),
                unknown_source_tokens=int(np.sum(source.ids == tokenizer.unknown)),
                unknown_target_tokens=int(np.sum(target == tokenizer.unknown)),
            )
        return target

    def counts_without(self, store: Store, indices: Sequence[int]) -> dict[str, int]:
        """Sum the counts, leaving some examples out. The counts of blocks still include them."""

        def count() -> Counter[str]:
            counts = Counter[str]()
            for shard, rows in rows_by_shard(self.read.sizes(store), indices).items():
                examples, encoded = self.read.examples(store, shard), self.encoded(store, shard)
                written = self.table(store, shard)["written"].to_pylist() if self.linearizer else []
                for row in rows:
                    source, _ = self.tokenized(examples[row], counts)
                    if written:
                        added = len(encoded[row].source) - len(source.ids)
                        counts.update(_written_counts(*written[row]), source_tokens=added)
                    if graph := encoded[row].graph:
                        counts.update(_graph_counts(graph), framed_tokens=len({*graph.tokens}))
            return counts

        key = fingerprint(indices)
        left_out = store.memoised(f"{self.folder}/left-out-{key}", key, count) if indices else {}
        return {name: total - left_out.get(name, 0) for name, total in self.counts(store).items()}

    def encoded(self, store: Store, shard: int) -> list[Encoded]:
        table = self.table(store, shard)
        rows = zip(*(column.to_numpy() for column in table.columns), strict=True)
        return [_encoded(dict(zip(table.column_names, row, strict=True))) for row in rows]


class _ShardGraphs:
    """Builds the graphs of a shard's examples, and counts what went into them."""

    def __init__(self, inputs: GraphInputs, store: Store, shard: int, counts: Counter[str]) -> None:
        self.builder = inputs.builder
        self.parses = defaultdict[tuple[int, int], list[tuple[int, Annotation]]](list)
        self.frames = defaultdict[tuple[int, int], list[Frames]](list)
        frames = inputs.frames.blocks(store, shard) if inputs.frames else {}
        parses = inputs.parses.blocks(store, shard) if inputs.parses else {}
        self.given = inputs.given.graphs(store, shard) if inputs.given else None
        for (row, document, start), parse in parses.items():
            counts["blocks"] += 1
            counts["unparsed_blocks"] += isinstance(parse, str)
            counts["timed_out_blocks"] += parse == "timed out"
            if not isinstance(parse, str):
                self.parses[row, document].append((start, parse))
        for (row, document, _), block_frames in frames.items():
            self.frames[row, document].append(block_frames)

    def build(self, row: int, example: Example, source: "Source") -> AnyGraph:
        documents = [
            Document(example.documents[d], self.parses[row, d], cut)
            for d, cut in enumerate(source.cuts)
        ]
        frames = [self.frames[row, d] for d in range(len(documents))]
        given = self.given[row] if self.given else None
        reference = "".join(example.summaries[: self.builder.reads_references])
        return self.builder.build(GraphSource(example.id, documents, frames, given, reference))


def _graph_counts(graph: Graph) -> dict[str, int]:
    return {"nodes": graph.size, "edges": len(graph.edges), "empty_graphs": int(not graph.size)}


def _written_counts(kept: int, tokens: int) -> dict[str, int]:
    return {
        "graph_tokens": kept,
        "cut_graph_tokens": tokens - kept,
        "truncated_graphs": int(tokens > kept),
    }


def _encoded(arrays: dict[str, Any]) -> Encoded:
    source, target = arrays.pop("source"), arrays.pop("target")
    trailing = int(np.nan_to_num(arrays.pop("trailing", 0)))  # which is null where it is 0
    arrays.pop("written", None)
    if not arrays:
        return Encoded(source, target, None, trailing)
    arrays["edges"] = arrays["edges"].reshape(-1, 2)
    size = len(arrays["sentences"])
    if arrays.get("features") is not None:
        arrays["features"] = arrays["features"].reshape(size, -1)
    return Encoded(source, target, Graph(size, **arrays), trailing)
