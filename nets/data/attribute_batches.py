"""Collate the attributes that BASS reads: types, weights, labels and features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nets.data.examples import Attributes, Graph
from nets.devices import Tensors
from nets.modules.edge_attention import Relations
from nets.modules.scatter import Scatter


@dataclass(frozen=True)
class NodeAttributes(Tensors):
    """Each is None unless the model reads it. A node that lacks one has zeros."""

    types: Tensor | None  # [B, N], from 1 in the order of `Attributes.node_types`
    labels: Scatter | None  # [V] to [B·N], the mean over a label's subwords
    features: Tensor | None  # [B, N, F]


def collate_nodes(graphs: Sequence[Graph], slots: int, reads: Attributes) -> NodeAttributes:
    types = np.zeros((len(graphs), slots), np.int64)
    features = np.zeros((len(graphs), slots, reads.node_features), np.float32)
    rows, tokens = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    for b, graph in enumerate(graphs):
        types[b, 1 : 1 + graph.size] = reads.node_type_ids(graph)
        if reads.node_features and graph.features is not None:
            if (width := graph.features.shape[1]) != reads.node_features:
                raise ValueError(
                    f"A graph's nodes have {width} features, and the model reads "
                    f"{reads.node_features}."
                )
            features[b, 1 : 1 + graph.size] = graph.features
        if graph.label_nodes is not None and graph.label_tokens is not None:
            rows.append(b * slots + 1 + graph.label_nodes)
            tokens.append(graph.label_tokens)
    nodes = np.concatenate(rows)
    labels = Scatter.of(nodes, np.concatenate(tokens), 1 / np.bincount(nodes)[nodes], types.size)
    return NodeAttributes(
        torch.from_numpy(types) if reads.node_types else None,
        labels if reads.node_labels else None,
        torch.from_numpy(features) if reads.node_features else None,
    )


def link_weights(graph: Graph, links: np.ndarray, slots: int) -> np.ndarray:
    """Weigh a graph's sorted links, which are its edges both ways and its self-loops.

    The edges between two nodes add up. Only their ratios count: the mean is 1, as a self-loop is.
    """
    weights = np.ones(len(links))
    if graph.edge_weights is not None and len(graph.edges):
        indices = np.searchsorted(links, _both_ways(graph, slots))
        sums = np.bincount(indices, np.tile(graph.edge_weights, 2), len(links))
        is_edge = np.bincount(indices, minlength=len(links)) > 0
        weights[is_edge] = np.maximum(sums[is_edge] / sums[is_edge].mean(), 1e-30)
    return weights


def pair_weights(
    pairs: np.ndarray, links: np.ndarray, weights: np.ndarray, slots: int
) -> np.ndarray:
    """Weigh the sorted pairs of attention. A shortcut is as weak as the weakest link."""
    has_supernode = (pairs < slots) | (pairs % slots == 0)
    of_pairs = np.where(has_supernode, 1, weights.min())
    of_pairs[np.searchsorted(pairs, links)] = weights
    return of_pairs


def collate_relations(
    graphs: Sequence[Graph], pairs: np.ndarray, slots: int, reads: Attributes
) -> Relations:
    """Give each typed edge a relation in either direction. `pairs` are the whole batch's."""
    codes, relations = [], []
    for b, graph in enumerate(graphs):
        types = reads.edge_type_ids(graph)
        is_typed = np.tile(types > 0, 2)
        codes.append(b * slots**2 + _both_ways(graph, slots)[is_typed])
        relations.append(np.r_[2 * types - 2, 2 * types - 1][is_typed])
    indices = np.searchsorted(pairs, np.concatenate(codes))
    order = np.argsort(indices, kind="stable")
    offsets = np.searchsorted(pairs[indices[order]] // slots, np.arange(len(graphs) * slots + 1))
    parts = np.concatenate(relations)[order], indices[order], offsets
    return Relations(*(torch.as_tensor(part, dtype=torch.long) for part in parts))


def _both_ways(graph: Graph, slots: int) -> np.ndarray:
    """Code each edge as row · slots + column: with its head as the row, and then its dependent."""
    heads, dependents = graph.edges.T.astype(np.int64) + 1
    return np.r_[heads * slots + dependents, dependents * slots + heads]
