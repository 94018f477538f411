"""Weighted scatter sums, for pooling subwords into nodes and for propagation over edges."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F


@dataclass(frozen=True)
class Scatter:
    """A sparse matrix in compressed rows: each output row is a weighted sum of input rows."""

    columns: Tensor  # [M]
    weights: Tensor  # [M]
    offsets: Tensor  # [rows], where each row's entries start

    @classmethod
    def of(cls, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, size: int) -> Self:
        order = np.argsort(rows, kind="stable")
        return cls(
            torch.as_tensor(columns[order], dtype=torch.long),
            torch.as_tensor(weights[order]),
            torch.as_tensor(np.searchsorted(rows[order], np.arange(size))),
        )

    def to(self, device: torch.device) -> Self:
        return type(self)(self.columns.to(device), self.weights.to(device), self.offsets.to(device))

    def __call__(self, states: Tensor) -> Tensor:
        """[B, S or N, D] to [B, N, D]. Unlike gather-then-add, it never holds an [M, D] tensor."""
        rows = states.flatten(0, 1).to(torch.promote_types(states.dtype, torch.float32))
        weights = self.weights.to(rows.dtype)
        sums = F.embedding_bag(
            self.columns, rows, self.offsets, mode="sum", per_sample_weights=weights
        )
        return sums.view(len(states), -1, states.shape[-1])


def propagate(nodes: Tensor, adjacency: Scatter, omega: float, steps: int) -> Tensor:
    """BASS's equation 2, run on node states in place of scores.

    Equation 3 is linear, β = P α, and α = (V W_K) q, so β = ((P V) W_K) q. Keys taken from
    P V therefore turn ordinary attention into graph-propagation attention, in every layer, head
    and decoding step, for the price of one propagation per document.
    """
    propagated = nodes
    for _ in range(steps):
        propagated = omega * adjacency(propagated) + (1 - omega) * nodes
    return propagated
