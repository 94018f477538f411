"""A batch of graphs with BASS's reverse edges, self-loops, shortcuts and supernode."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nets.data.examples import Graph
from nets.devices import Tensors
from nets.modules.scatter import Scatter
from nets.settings import Augmentation


@dataclass(frozen=True)
class GraphBatch(Tensors):
    """Slot 0 of every graph belongs to the supernode, and is masked when there is none."""

    pooling: Scatter  # [B·S] to [B·N]
    adjacency: Scatter  # Â, [B·N] to [B·N]
    neighbours: Tensor  # [B, N, N]
    mask: Tensor  # [B, N]


def augment(graphs: Sequence[Graph], source_length: int, settings: Augmentation) -> GraphBatch:
    count, slots = len(graphs), 1 + max(graph.size for graph in graphs)
    mask = np.arange(slots) <= np.array([graph.size for graph in graphs])[:, None]
    mask[:, 0] = settings.supernode

    # Padding keeps its self-loop too, so that no row of attention is empty.
    linked = np.tile(np.eye(slots, dtype=bool), (count, 1, 1))
    for links, graph in zip(linked, graphs, strict=True):
        heads, dependents = graph.edges.T + 1
        links[heads, dependents] = links[dependents, heads] = True

    # Shortcuts come before the supernode, through which all nodes are two hops apart.
    neighbours = np.stack([_two_hops(a) if settings.shortcut_edges else a for a in linked])
    if settings.supernode:
        neighbours[:, 0] = neighbours[:, :, 0] = mask

    which, rows, columns = np.nonzero(linked)
    degrees = linked.sum(axis=1)
    adjacency = Scatter.of(  # Â = A D⁻¹: each column sums to 1
        which * slots + rows, which * slots + columns, 1 / degrees[which, columns], count * slots
    )
    pooling = Scatter.of(
        np.concatenate([b * slots + 1 + graph.nodes for b, graph in enumerate(graphs)]),
        np.concatenate([b * source_length + graph.tokens for b, graph in enumerate(graphs)]),
        np.concatenate([graph.weights for graph in graphs]),
        count * slots,
    )
    return GraphBatch(pooling, adjacency, torch.from_numpy(neighbours), torch.from_numpy(mask))


def _two_hops(linked: np.ndarray) -> np.ndarray:
    """Replace each node's row with the union of its neighbours' rows, eight columns to a byte."""
    rows, columns = np.nonzero(linked)
    starts = np.searchsorted(rows, np.arange(len(linked)))
    reached = np.bitwise_or.reduceat(np.packbits(linked, axis=1)[columns], starts)
    return np.unpackbits(reached, axis=1, count=len(linked)).view(bool)
