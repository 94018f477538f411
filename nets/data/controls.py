"""Control graphs for ablations: random nodes, and shuffled, complete or no edges."""

import zlib
from dataclasses import replace

import numpy as np

from nets.data.examples import Encoded, Graph, Inventory
from nets.settings import Augmentation

SWAPS_PER_EDGE = 10


def controlled(
    example: Encoded, settings: Augmentation, seed: int, inventory: Inventory | None = None
) -> Graph:
    """Apply the controls. The draw depends on the seed and the source alone, not on the batch."""
    graph, source = example.graph, example.source
    if graph is None:
        raise ValueError("A graph model needs a graph, which may be empty, for every example.")
    if settings.nodes == settings.edges == "parsed":
        return graph
    rng = np.random.default_rng([seed, zlib.crc32(source.astype(np.int32).tobytes())])
    if settings.nodes == "random":
        graph = replace(graph, tokens=_random_spans(graph, len(source), rng))
        if inventory and graph.labels is not None:
            graph = replace(graph, labels=_random_labels(graph.labels, inventory, rng))
    if settings.edges == "shuffled":
        _, distinct = np.unique(np.sort(graph.edges), axis=0, return_index=True)
        edges, types = graph.edges[distinct], graph.edge_types[distinct]
        graph = replace(graph, edges=_swapped(edges, rng), edge_types=types)
    elif settings.edges == "complete":
        edges = np.stack(np.triu_indices(graph.size, 1), axis=1)
        graph = replace(graph, edges=edges, edge_types=np.zeros(len(edges), np.int32))
    elif settings.edges == "none":
        graph = replace(graph, edges=graph.edges[:0], edge_types=graph.edge_types[:0])
    return graph


def _random_spans(graph: Graph, length: int, rng: np.random.Generator) -> np.ndarray:
    """Move each run of a node's consecutive subwords to a random position in the text."""
    if not len(graph.tokens):
        return graph.tokens
    opens = np.r_[True, (np.diff(graph.nodes) != 0) | (np.diff(graph.tokens) != 1)]
    firsts, run = np.flatnonzero(opens), np.cumsum(opens) - 1
    starts = rng.integers(graph.tokens.min(), length - np.bincount(run), endpoint=True)
    return starts[run] + np.arange(len(run)) - firsts[run]


def _random_labels(
    labels: np.ndarray, inventory: Inventory, rng: np.random.Generator
) -> np.ndarray:
    """Draw any frame for a frame, and any element for an element."""
    bounds = np.array([0, 1, 1 + inventory.frames, inventory.labels])
    kinds = np.searchsorted(bounds, labels, side="right")
    return rng.integers(bounds[kinds - 1], bounds[kinds])


def _swapped(edges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Swap the ends of random pairs of edges, which keeps every node's degree."""
    pairs = edges.tolist()
    if len(pairs) < 2:
        return edges
    present = {frozenset(pair) for pair in pairs}
    for i, j in rng.integers(len(pairs), size=(SWAPS_PER_EDGE * len(pairs), 2)).tolist():
        (a, b), (c, d) = pairs[i], pairs[j]
        new = {frozenset((a, d)), frozenset((c, b))}
        if a != d and c != b and present.isdisjoint(new):
            present -= {frozenset((a, b)), frozenset((c, d))}
            present |= new
            pairs[i], pairs[j] = (a, d), (c, b)
    return np.array(pairs, dtype=edges.dtype)
