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
    weights: Tensor | None = None  # [E], if the model reads the edges' weights
    relations: "Relations | None" = None  # if it reads their types

    @classmethod
    def of(cls, rows: np.ndarray, columns: np.ndarray, size: int) -> Self:
        """Take pairs that are sorted by row, and then by column."""
        offsets = np.searchsorted(rows, np.arange(size + 1))
        mirrored = np.argsort(columns, kind="stable")
        tensor = torch.from_numpy
        return cls(tensor(rows), tensor(columns), tensor(offsets), tensor(mirrored))

    def weighted_sums(self, weights: Tensor, states: Tensor) -> Tensor:
        """Sum each node's neighbours, [nodes, H, W], by each head's weights, [E, H]."""
        return _sums_by_head(self.columns, self.offsets, weights, states)


@dataclass(frozen=True)
class Relations(Tensors):
    """Each typed edge in both directions, sorted by the pair that it belongs to."""

    ids: Tensor  # [R], 2·type if the pair's row is the edge's head, and one more if it is not
    pairs: Tensor  # [R], indices into `Pairs`
    offsets: Tensor  # [nodes + 1], where each row's relations start


def edge_attention(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    pairs: Pairs,
    embeddings: tuple[Tensor, Tensor] | None = None,
) -> Tensor:
    """Attend as under a mask of the pairs. All are [nodes, H, W], and queries are scaled.

    A pair's weight multiplies its attention, before that is normalised. `embeddings` has, for each
    relation, what it adds to its pair's score, [·, H], and to its pair's value, [·, H, W].
    """
    scores = _Dots.apply(upcast(queries), upcast(keys), pairs)  # [E, H]
    if pairs.weights is not None:
        scores = scores + pairs.weights.log().to(scores.dtype)[:, None]
    if not (embeddings and (relations := pairs.relations)):
        return pairs.weighted_sums(scatter_softmax(scores, pairs.rows, len(queries)), values)
    biases, messages = embeddings
    scores = scores.index_add(0, relations.pairs, biases.index_select(0, relations.ids))
    shares = scatter_softmax(scores, pairs.rows, len(queries))
    typed_shares = shares.index_select(0, relations.pairs)
    typed = _sums_by_head(relations.ids, relations.offsets, typed_shares, messages)
    return pairs.weighted_sums(shares, values) + typed


def _sums_by_head(columns: Tensor, offsets: Tensor, weights: Tensor, states: Tensor) -> Tensor:
    heads = zip(weights.T.contiguous(), states.transpose(0, 1).contiguous(), strict=True)
    return torch.stack([Scatter(columns, w, offsets)(s) for w, s in heads], dim=1)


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
