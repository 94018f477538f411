"""Collate frame graphs for DG-ABS into one graph, adding reverse edges and self-loops."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nets.data.examples import Graph
from nets.devices import Tensors
from nets.modules.scatter import Scatter


@dataclass(frozen=True)
class FrameBatch(Tensors):
    """N counts the nodes of all sources. Node 0 covers no word, and keeps the batch non-empty."""

    labels: Tensor  # [N]
    pooling: Scatter  # [B·S] to [N]
    spreading: Scatter  # [N] to [B·S]
    edges: Tensor  # [2, E], sender and receiver, sorted by type
    type_counts: list[int]  # the stored types, then their reverses, then self-loops
    pairs: Tensor  # [2, P], every ordered pair of nodes in one sentence
    # If the graphs are complete, their sizes, after node 0's. `edges` then has only self-loops.
    complete_sizes: list[int] | None


def collate_frames(
    graphs: Sequence[Graph], source_length: int, edge_types: int, *, complete: bool = False
) -> FrameBatch:
    sizes = [1, *(graph.size for graph in graphs)]
    *offsets, size = np.cumsum(sizes)
    with_offsets = list(zip(graphs, offsets, strict=True))
    nodes = np.concatenate([graph.nodes + offset for graph, offset in with_offsets])
    tokens = np.concatenate([b * source_length + graph.tokens for b, graph in enumerate(graphs)])
    weights = np.concatenate([graph.weights for graph in graphs])

    stored = np.concatenate([graph.edges + offset for graph, offset in with_offsets]).T
    edges = np.hstack([stored, stored[::-1], np.tile(np.arange(size), (2, 1))])
    types = np.concatenate([graph.edge_types for graph in graphs])
    types = np.r_[types, types + edge_types, np.full(size, 2 * edge_types)]

    labels = [
        np.zeros(graph.size, int) if graph.labels is None else graph.labels for graph in graphs
    ]
    sentence_sizes = [np.unique(graph.sentences, return_counts=True)[1] for graph in graphs]
    by_sentence = [
        offset + np.argsort(graph.sentences, kind="stable") for graph, offset in with_offsets
    ]
    pairs = np.concatenate([[0], *by_sentence])[_pairs(np.concatenate([[1], *sentence_sizes]))]
    return FrameBatch(
        torch.as_tensor(np.concatenate([[0], *labels])),
        Scatter.of(nodes, tokens, weights, size),
        Scatter.of(tokens, nodes, 1 / np.bincount(tokens)[tokens], len(graphs) * source_length),
        torch.as_tensor(edges[:, np.argsort(types, kind="stable")]),
        np.bincount(types).tolist(),
        torch.as_tensor(pairs),
        sizes if complete else None,
    )


def _pairs(sizes: np.ndarray) -> np.ndarray:
    """Pair the nodes within each run of consecutive ones, so that pairs grow linearly with runs."""
    starts = np.cumsum(sizes) - sizes
    runs = zip(starts, sizes, strict=True)
    return np.hstack([start + np.indices((n, n)).reshape(2, -1) for start, n in runs])
