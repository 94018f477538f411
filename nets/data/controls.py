"""Control graphs for ablations: random nodes, and shuffled, complete or no edges."""

import zlib
from dataclasses import replace

import numpy as np

from nets.data.examples import Encoded, Graph, Inventory
from nets.data.rewiring import rewired
from nets.settings import Augmentation


def controlled(
    example: Encoded, settings: Augmentation, seed: int, inventory: Inventory | None = None
) -> Graph:
    """Apply the controls. The draw depends on the seed and the source alone, not on the batch.

    A complete graph's edges are quadratic in number, so they stay implicit: it lists none.
    """
    graph, source = example.graph, example.source
    if graph is None:
        raise ValueError("A graph model needs a graph, which may be empty, for every example.")
    if settings.nodes == settings.edges == "parsed":
        return graph
    rng = np.random.default_rng([seed, zlib.crc32(source.astype(np.int32).tobytes())])
    if settings.nodes == "random":
        graph = replace(graph, tokens=_random_spans(graph, len(source) - example.trailing, rng))
        if inventory and graph.labels is not None:
            graph = replace(graph, labels=_random_labels(graph.labels, inventory, rng))
    if settings.edges == "shuffled":
        graph = _shuffled(graph, rng)
    elif settings.edges in ("complete", "none"):
        graph = graph.with_edges(graph.edges[:0], slice(0))
    return graph


def _shuffled(graph: Graph, rng: np.random.Generator) -> Graph:
    """Rewire the linked pairs. If edges have attributes, all those of a pair move together."""
    ends = np.sort(graph.edges).astype(np.int64)
    codes = ends[:, 0] * graph.size + ends[:, 1]
    _, distinct, pair_of = np.unique(codes, return_index=True, return_inverse=True)
    pairs = rewired(graph.edges[distinct], rng)
    if graph.edge_type_names is None and graph.edge_weights is None:
        return graph.with_edges(pairs, distinct)
    is_turned = graph.edges[:, :1] != graph.edges[distinct][pair_of, :1]
    return replace(graph, edges=np.where(is_turned, pairs[pair_of, ::-1], pairs[pair_of]))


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
