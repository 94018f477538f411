"""Collate graphs for BASS, adding reverse edges, self-loops, shortcuts and the supernode."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from nets.data.attribute_batches import (
    NodeAttributes,
    collate_nodes,
    collate_relations,
    link_weights,
    pair_weights,
)
from nets.data.examples import Attributes, Graph
from nets.devices import Tensors
from nets.modules.edge_attention import Pairs
from nets.modules.scatter import RepeatedScatter, Scatter
from nets.settings import Augmentation


@dataclass(frozen=True)
class GraphBatch(Tensors):
    """Slot 0 of every graph belongs to the supernode, and is masked when there is none."""

    pooling: Scatter  # [B·S] to [B·N]
    adjacency: Scatter  # Â, [B·N] to [B·N]
    pairs: Pairs | None  # of the B·N slots, for the graph encoder; None if the graphs are complete
    mask: Tensor  # [B, N]
    nodes: NodeAttributes | None = None  # the edges' attributes are in `pairs` and `adjacency`

    @property
    def neighbours(self) -> Tensor:
        """Convert the pairs to a dense mask, [B, N, N]."""
        count, slots = self.mask.shape
        if self.pairs is None:
            loops = torch.eye(slots, dtype=torch.bool, device=self.mask.device)
            return self.mask[:, :, None] & self.mask[:, None] | loops
        cells = self.pairs.rows * slots + self.pairs.columns % slots
        dense = self.mask.new_zeros(count * slots**2).index_fill_(0, cells, True)
        return dense.view(-1, slots, slots)


def augment(
    graphs: Sequence[Graph],
    source_length: int,
    settings: Augmentation,
    reads: Attributes | None = None,
) -> GraphBatch:
    """Collate the graphs of sources that are padded to `source_length` tokens."""
    count, slots = len(graphs), 1 + max(graph.size for graph in graphs)
    mask = np.arange(slots) <= np.array([graph.size for graph in graphs])[:, None]
    mask[:, 0] = settings.supernode
    pooling = Scatter.of(
        np.concatenate([b * slots + 1 + graph.nodes for b, graph in enumerate(graphs)]),
        np.concatenate([b * source_length + graph.tokens for b, graph in enumerate(graphs)]),
        np.concatenate([graph.weights for graph in graphs]),
        count * slots,
    )
    described = collate_nodes(graphs, slots, reads) if reads else None
    if settings.edges == "complete":
        adjacency = _complete_adjacency(mask)
        return GraphBatch(pooling, adjacency, None, torch.from_numpy(mask), described)

    linked, attended, of_links, of_pairs = [], [], [], []
    for b, graph in enumerate(graphs):
        # A pair is row · slots + column. Padding has a self-loop too, so that no row is empty.
        heads, dependents = graph.edges.T.astype(np.int64) + 1
        loops = np.arange(slots) * (slots + 1)
        links = _distinct(heads * slots + dependents, dependents * slots + heads, loops)
        # Shortcuts come before the supernode, through which all nodes are two hops apart.
        near = _two_hops(links, slots) if settings.shortcut_edges else links
        nodes = np.arange(1, 1 + graph.size if settings.supernode else 1)  # joined to slot 0
        near = _distinct(near, nodes, nodes * slots)
        linked.append(b * slots**2 + links)
        attended.append(b * slots**2 + near)
        if reads and reads.edge_weights:
            of_links.append(link_weights(graph, links, slots))
            of_pairs.append(pair_weights(near, links, of_links[-1], slots))

    def in_batch(pairs: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = np.divmod(np.concatenate(pairs), slots)
        return rows, rows - rows % slots + columns

    rows, columns = in_batch(linked)
    # Â = A D⁻¹: each column sums to 1.
    weights = np.concatenate(of_links) if of_links else np.ones(len(rows))
    shares = weights / np.bincount(columns, weights)[columns]
    adjacency = Scatter.of(rows, columns, shares, count * slots)
    pairs = Pairs.of(*in_batch(attended), count * slots)
    if of_pairs:
        pairs = replace(pairs, weights=torch.from_numpy(np.concatenate(of_pairs)))
    if reads and reads.edge_types:
        relations = collate_relations(graphs, np.concatenate(attended), slots, reads)
        pairs = replace(pairs, relations=relations)
    return GraphBatch(pooling, adjacency, pairs, torch.from_numpy(mask), described)


def _complete_adjacency(mask: np.ndarray) -> Scatter:
    """Build Â in linear time: each node gets its graph's mean, and other slots keep their state."""
    slots = np.arange(mask.size).reshape(mask.shape)
    is_node = mask & (np.arange(mask.shape[1]) > 0)
    rows = np.where(is_node, slots[:, :1] + 1, slots).ravel()  # the mean is the first node's row
    means = Scatter.of(rows, slots.ravel(), 1 / np.bincount(rows)[rows], mask.size)
    return RepeatedScatter(means.columns, means.weights, means.offsets, torch.from_numpy(rows))


def _distinct(*pairs: np.ndarray) -> np.ndarray:
    """Sort the pairs, and keep each once. NumPy's `unique` hashes first, and is far slower."""
    ordered = np.sort(np.concatenate(pairs))
    return ordered[np.diff(ordered, prepend=-1) > 0]


def _two_hops(links: np.ndarray, slots: int) -> np.ndarray:
    """Pair each node with its neighbours' neighbours. Pairs may repeat."""
    rows, columns = np.divmod(links, slots)
    degrees = np.bincount(rows)
    starts, onward = np.cumsum(degrees) - degrees, degrees[columns]
    if onward.sum() <= slots**2:
        shifts = starts[columns] + onward - onward.cumsum()
        steps = np.arange(onward.sum()) + shifts.repeat(onward)
        return rows.repeat(onward) * slots + columns[steps]
    # There are more paths than pairs, so unite the neighbours' rows, eight columns to a byte.
    linked = np.zeros((slots, slots), dtype=bool)
    linked[rows, columns] = True
    packed = np.packbits(linked, axis=1)
    neighbour_lists = np.split(columns, starts[1:])
    reached = [np.bitwise_or.reduce(packed[neighbours]) for neighbours in neighbour_lists]
    return np.flatnonzero(np.unpackbits(np.stack(reached), axis=1, count=slots))
