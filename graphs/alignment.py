"""Align a graph's nodes with the subwords of the model's input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphs.semantic import Phrase, SemanticGraph


@dataclass(frozen=True, eq=False)
class AlignedGraph:
    """A graph as the arrays that a model reads.

    Node n's state is the sum of `weights[m] * state[tokens[m]]` over the links m with `nodes[m] ==
    n`.
    """

    size: int
    nodes: NDArray[np.int32]  # [M], sorted
    tokens: NDArray[np.int32]  # [M]
    weights: NDArray[np.float32]  # [M], 1 / (subwords in the phrase × phrases in the node)
    edges: NDArray[np.int32]  # [E, 2], head to dependent
    edge_types: NDArray[np.int32]  # [E]
    sentences: NDArray[np.int32]  # [size], each node's first sentence


def align(
    graph: SemanticGraph, offsets: Sequence[np.ndarray], starts: Sequence[int]
) -> AlignedGraph:
    """Link each phrase to the subwords that overlap it, and drop the nodes that get none.

    `offsets[d]` holds the [n, 2] character spans of document d's subwords, and `starts[d]` the
    position of the first of them in the model's input.
    """
    links = link_subwords([node.phrases for node in graph.nodes], offsets, starts)
    kept = kept_nodes(graph, links)
    renumbered = np.full(len(graph.nodes), -1, np.int32)
    renumbered[kept] = np.arange(len(kept))
    edges = renumbered[np.array(graph.edges, np.int64).reshape(-1, 2)]
    edges = edges[(edges >= 0).all(axis=1)]
    # A node without words gets a negative sentence number that no other node has.
    sentences = -1 - np.arange(len(graph.nodes), dtype=np.int32)
    linked, first_link = np.unique(links.nodes, return_index=True)
    sentences[linked] = links.sentences[first_link]
    return AlignedGraph(
        size=len(kept),
        nodes=renumbered[links.nodes],
        tokens=links.tokens,
        weights=links.weights,
        edges=edges,
        edge_types=np.zeros(len(edges), np.int32),
        sentences=sentences[kept],
    )


class Links(NamedTuple):
    """The links between nodes and subwords, as parallel arrays."""

    nodes: NDArray[np.int32]  # [M], sorted
    tokens: NDArray[np.int32]
    weights: NDArray[np.float32]
    sentences: NDArray[np.int32]


def kept_nodes(graph: SemanticGraph, links: Links) -> np.ndarray:
    """List the nodes that a model gets: those with subwords, and those that never had words."""
    wordless = [number for number, node in enumerate(graph.nodes) if not node.phrases]
    return np.union1d(links.nodes, np.array(wordless, np.int32))


def link_subwords(
    nodes: Sequence[Sequence[Phrase]], offsets: Sequence[np.ndarray], starts: Sequence[int]
) -> Links:
    """Make one link for each subword that overlaps each phrase of each node."""
    rows = [
        (number, phrase.document, phrase.start, phrase.end, phrase.sentence)
        for number, phrases in enumerate(nodes)
        for phrase in phrases
    ]
    node, document, start, end, sentence = np.array(rows, np.int64).reshape(-1, 5).T

    # Document d's characters count from d << 32, so that one search covers all documents.
    spans, positions = [np.empty((0, 2), np.int64)], [np.empty(0, np.int64)]
    for number, (subwords, position) in enumerate(zip(offsets, starts, strict=True)):
        subwords = np.asarray(subwords, np.int64).reshape(-1, 2)
        visible = np.flatnonzero(subwords[:, 1] > subwords[:, 0])
        spans.append(subwords[visible] + (number << 32))
        positions.append(position + visible)
    subword_starts, subword_ends = np.concatenate(spans).T
    first = np.searchsorted(subword_ends, start + (document << 32), side="right")
    length = np.searchsorted(subword_starts, end + (document << 32)) - first

    has_subwords = length > 0
    node, sentence = node[has_subwords], sentence[has_subwords]
    first, length = first[has_subwords], length[has_subwords]
    within_phrase = np.arange(length.sum()) - np.repeat(length.cumsum() - length, length)
    tokens = np.concatenate(positions)[np.repeat(first, length) + within_phrase]
    return Links(
        np.repeat(node, length).astype(np.int32),
        tokens.astype(np.int32),
        np.repeat(1 / (length * np.bincount(node)[node]), length).astype(np.float32),
        np.repeat(sentence, length).astype(np.int32),
    )
