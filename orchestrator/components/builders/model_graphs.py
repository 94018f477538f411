"""Turn a built graph into the arrays that a model takes, and those back into a graph."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from graphs import SemanticGraph, align
from graphs.alignment import kept_nodes, link_subwords
from graphs.attributes import as_read, graph_with, subgraph
from graphs.frames import FrameGraph, align_frames
from graphs.given import written_graph
from graphs.semantic import Edge, Node, Phrase
from nets.data.controls import controlled
from nets.data.examples import Encoded, Graph
from nets.settings import Augmentation
from orchestrator.components.builders.graph_builder import AnyGraph

if TYPE_CHECKING:
    from nets.data.tokenizer import Source, Tokenizer

LABEL_TOKENS = 32  # the rest of a longer label is not read


def aligned(
    graph: AnyGraph,
    source: "Source",
    attributes: Collection[str] = (),
    tokenizer: "Tokenizer | None" = None,
) -> Graph:
    """Align a graph's nodes with the source's subwords. Reading labels takes the `tokenizer`."""
    if isinstance(graph, FrameGraph):
        return Graph(**vars(align_frames(graph, source.offsets, source.starts)))
    graph = as_read(graph, attributes)
    if not attributes:
        return Graph(**vars(align(graph, source.offsets, source.starts)))
    graph = with_subwords(graph, source)
    arrays = Graph(**vars(align(graph, source.offsets, source.starts)))
    return replace(
        arrays, **_edge_arrays(graph), **_node_arrays(graph.nodes, attributes, tokenizer)
    )


def with_subwords(graph: SemanticGraph, source: "Source") -> SemanticGraph:
    """Drop the nodes whose words are none of the source's subwords, as aligning does."""
    links = link_subwords([node.phrases for node in graph.nodes], source.offsets, source.starts)
    kept = kept_nodes(graph, links).tolist()
    return graph if len(kept) == len(graph.nodes) else subgraph(graph, kept)


def _edge_arrays(graph: SemanticGraph) -> dict[str, Any]:
    arrays = {}
    if graph.edge_types:
        arrays["edge_type_names"], arrays["edge_types"] = _numbered(graph.edge_types)
    if graph.edge_weights:
        arrays["edge_weights"] = np.array(graph.edge_weights)
    return arrays


def _node_arrays(
    nodes: Sequence[Node], attributes: Collection[str], tokenizer: "Tokenizer | None"
) -> dict[str, Any]:
    arrays = {}
    if "node_types" in attributes and any(node.type for node in nodes):
        arrays["node_type_names"], arrays["node_types"] = _numbered([node.type for node in nodes])
    if tokenizer and "node_labels" in attributes and any(node.label for node in nodes):
        labels = [tokenizer.target(node.label)[: LABEL_TOKENS * bool(node.label)] for node in nodes]
        arrays["label_nodes"] = np.arange(len(nodes), dtype=np.int32).repeat([*map(len, labels)])
        arrays["label_tokens"] = np.concatenate(labels).astype(np.int32)
    if "node_features" in attributes and (width := max([0, *(len(n.features) for n in nodes)])):
        arrays["features"] = np.array([n.features or (0,) * width for n in nodes], np.float32)
    return arrays


def _numbered(types: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    numbers = {name: number for number, name in enumerate(sorted({*types}))}
    return np.array([*numbers], object), np.array([numbers[name] for name in types], np.int32)


@dataclass(frozen=True)
class ModelGraph:
    """A graph as a model gets it: truncated, with only what is read, and under its control."""

    graph: SemanticGraph
    subwords: list[list[int]]  # of each node, as positions in the model's input

    @classmethod
    def of(
        cls,
        built: AnyGraph,
        texts: Sequence[str],
        source: "Source",
        attributes: Collection[str],
        control: Augmentation,
        seed: int,
    ) -> "ModelGraph":
        graph = _as_semantic(built) if isinstance(built, FrameGraph) else built
        if isinstance(built, SemanticGraph):
            graph = with_subwords(as_read(graph, attributes), source)
        arrays = aligned(built, source, attributes)
        example = Encoded(source.ids, source.ids[:0], arrays, source.trailing)
        arrays = controlled(example, control, seed)
        bounds = np.searchsorted(arrays.nodes, np.arange(arrays.size + 1))
        subwords = [arrays.tokens[a:b].tolist() for a, b in pairwise(bounds)]
        nodes = graph.nodes
        if "node_features" not in attributes:
            nodes = [replace(node, features=()) for node in nodes]
        if control.nodes == "random":
            spans = _subword_spans(source)
            nodes = [
                _moved(node, tokens, spans, texts, keeps_label="node_labels" in attributes)
                for node, tokens in zip(nodes, subwords, strict=True)
            ]
        weighted = arrays.edge_weights is not None
        edges = _edges(arrays, complete=control.edges == "complete")
        return cls(graph_with(nodes, edges, weighted=weighted), subwords)

    def to_json(self) -> dict[str, Any]:
        written = written_graph(self.graph)
        for entry, node, subwords in zip(
            written["nodes"], self.graph.nodes, self.subwords, strict=True
        ):
            entry |= {"phrases": [phrase.text for phrase in node.phrases], "subwords": subwords}
        return written


def _as_semantic(graph: FrameGraph) -> SemanticGraph:
    return SemanticGraph([Node(node.type, node.name, node.phrases) for node in graph.nodes], [])


def _edges(arrays: Graph, *, complete: bool) -> list[Edge]:
    if complete:
        return [Edge(a, b) for a in range(arrays.size) for b in range(a + 1, arrays.size)]
    names, weights = arrays.edge_type_names, arrays.edge_weights
    return [
        Edge(
            head,
            dependent,
            "" if names is None else names[arrays.edge_types[index]],
            1 if weights is None else float(weights[index]),
        )
        for index, (head, dependent) in enumerate(arrays.edges.tolist())
    ]


def _subword_spans(source: "Source") -> dict[int, tuple[int, int, int]]:
    """Map each position of the input that has characters to their (document, start, end)."""
    return {
        first + index: (document, start, end)
        for document, (first, offsets) in enumerate(zip(source.starts, source.offsets, strict=True))
        for index, (start, end) in enumerate(offsets.tolist())
        if start < end
    }


def _moved(
    node: Node,
    tokens: Sequence[int],
    spans: dict[int, tuple[int, int, int]],
    texts: Sequence[str],
    *,
    keeps_label: bool,
) -> Node:
    """Put a node on the characters of other subwords. Its label would give its own words away."""
    runs: list[tuple[int, int, int]] = []
    for index, token in enumerate(tokens):
        if span := spans.get(token):
            goes_on = index and tokens[index - 1] == token - 1 and token - 1 in spans
            if goes_on and runs[-1][0] == span[0]:
                runs[-1] = (*runs[-1][:2], span[2])
            else:
                runs.append(span)
    sentence = node.phrases[0].sentence if node.phrases else 0
    phrases = sorted({Phrase(d, a, b, sentence, texts[d][a:b]) for d, a, b in runs})
    return replace(node, label=node.label if keeps_label else "", phrases=tuple(phrases))
