"""The scatter kernels of both models, on torch's own operations or on torch-scatter."""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from nets.devices import Tensors
from nets.settings import ScatterBackend

_torch_scatter: ModuleType | None = None


def use_backend(name: ScatterBackend) -> None:
    """Set the whole process's backend. Both give the same results, so models do not store it."""
    global _torch_scatter
    _torch_scatter = import_module(name) if name == "torch_scatter" else None


@dataclass(frozen=True)
class Scatter(Tensors):
    """A sparse matrix in compressed rows: each output row is a weighted sum of input rows."""

    columns: Tensor  # [M]
    weights: Tensor  # [M]
    offsets: Tensor  # [rows + 1], where each row's entries start

    @classmethod
    def of(cls, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, size: int) -> Self:
        order = np.argsort(rows, kind="stable")
        return cls(
            torch.as_tensor(columns[order], dtype=torch.long),
            torch.as_tensor(weights[order]),
            torch.as_tensor(np.searchsorted(rows[order], np.arange(size + 1))),
        )

    def __call__(self, states: Tensor) -> Tensor:
        """Map [B, S or N, D] to [B, N, D], or the same without B."""
        rows = upcast(states.flatten(0, -2))
        weights = self.weights.to(rows.dtype)
        if _torch_scatter:
            sums = _torch_scatter.segment_csr(rows[self.columns] * weights[:, None], self.offsets)
        else:  # unlike gather-then-add, this never holds an [M, D] tensor
            sums = F.embedding_bag(
                self.columns, rows, self.offsets[:-1], mode="sum", per_sample_weights=weights
            )
        return sums.view(*states.shape[:-2], -1, states.shape[-1])


@dataclass(frozen=True)
class RepeatedScatter(Scatter):
    """A square sparse matrix whose equal rows are stored and computed once."""

    stored_rows: Tensor  # [rows], the stored row that each row equals

    def __call__(self, states: Tensor) -> Tensor:
        sums = super().__call__(states.flatten(0, -2))
        return sums.index_select(0, self.stored_rows).view(states.shape)


def scatter_sum(values: Tensor, index: Tensor, size: int) -> Tensor:
    """Sum [E, …] to [size, …]: row i has the values whose index is i."""
    values = upcast(values)
    if _torch_scatter:
        return _torch_scatter.scatter_sum(values, index, dim=0, dim_size=size)
    return values.new_zeros(size, *values.shape[1:]).index_add_(0, index, values)


def scatter_softmax(scores: Tensor, index: Tensor, size: int) -> Tensor:
    """Take a softmax within each group of scores that share an index, [E, …] to [E, …]."""
    scores = upcast(scores)
    if _torch_scatter:
        return _torch_scatter.scatter_softmax(scores, index, dim=0, dim_size=size)
    groups = index.view(-1, *[1] * (scores.dim() - 1)).expand_as(scores)
    peaks = scores.new_full((size, *scores.shape[1:]), -torch.inf)
    peaks.scatter_reduce_(0, groups, scores.detach(), "amax")
    raised = (scores - peaks[index]).exp()
    return raised / scatter_sum(raised, index, size).index_select(0, index)


def upcast(values: Tensor) -> Tensor:
    """Promote to at least fp32, for long sums lose too much in 16 bits."""
    return values.to(torch.promote_types(values.dtype, torch.float32))
