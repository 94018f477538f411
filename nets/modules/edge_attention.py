"""Attention along the edges of a graph, at a cost linear in their number."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from nets.devices import Tensors
from nets.modules.scatter import Scatter, scatter_softmax, upcast

# Products that are held at once, by type of device: what a CPU's cache holds, and enough for a GPU.
CHUNK_PRODUCTS = {"cpu": 1 << 17, "cuda": 1 << 26}


@dataclass(frozen=True)
class Pairs(Tensors):
    """The pairs of nodes that attend to each other, sorted by row. Each is there in both orders."""

    rows: Tensor  # [E]
    columns: Tensor  # [E]
    offsets: Tensor  # [nodes + 1], where each row's pairs start
    mirrored: Tensor  # [E], the index of each pair's reverse

    @classmethod
    def of(cls, rows: np.ndarray, columns: np.ndarray, size: int) -> Self:
        """Take pairs that are sorted by row, and then by column."""
        offsets = np.searchsorted(rows, np.arange(size + 1))
        mirrored = np.argsort(columns, kind="stable")
        return cls(*map(torch.from_numpy, (rows, columns, offsets, mirrored)))

    def weighted_sums(self, weights: Tensor, states: Tensor) -> Tensor:
        """Sum each node's neighbours, [nodes, H, W], by each head's weights, [E, H]."""
        heads = zip(weights.T.contiguous(), states.transpose(0, 1).contiguous(), strict=True)
        return torch.stack([Scatter(self.columns, w, self.offsets)(s) for w, s in heads], dim=1)


def edge_attention(queries: Tensor, keys: Tensor, values: Tensor, pairs: Pairs) -> Tensor:
    """Attend as under a mask of the pairs. All are [nodes, H, W], and queries are scaled."""
    scores = _Dots.apply(upcast(queries), upcast(keys), pairs)  # [E, H]
    return pairs.weighted_sums(scatter_softmax(scores, pairs.rows, len(queries)), values)


class _Dots(torch.autograd.Function):
    """Each pair's query times its key. Neither pass holds an [E, H, W] tensor."""

    @staticmethod
    def forward(ctx: Any, queries: Tensor, keys: Tensor, pairs: Pairs) -> Tensor:
        ctx.save_for_backward(queries, keys)
        ctx.pairs = pairs
        products = CHUNK_PRODUCTS["cpu" if queries.is_cpu else "cuda"]
        size = max(products // queries.shape[1:].numel(), 1)
        chunks = zip(pairs.rows.split(size), pairs.columns.split(size), strict=True)
        return torch.cat(
            [queries.index_select(0, i).mul_(keys.index_select(0, j)).sum(-1) for i, j in chunks]
        )

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        queries, keys = ctx.saved_tensors
        pairs, gradient = ctx.pairs, grad_outputs[0]
        mirrored = gradient.index_select(0, pairs.mirrored)
        return pairs.weighted_sums(gradient, keys), pairs.weighted_sums(mirrored, queries), None
