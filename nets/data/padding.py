"""Pad rows of unequal length into one tensor, and group rows to fit a token budget."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from nets.devices import Tensors


@dataclass(frozen=True)
class Padded(Tensors):
    ids: Tensor  # [B, S]
    mask: Tensor  # [B, S]
    # The indices in B·S that are not padding. Finding them on a GPU would force a synchronisation.
    real: Tensor  # [tokens]

    @property
    def ragged(self) -> bool:
        """Tell whether any row has padding."""
        return len(self.real) < self.ids.numel()

    @classmethod
    def of(cls, rows: Sequence[np.ndarray], pad: int) -> Self:
        lengths = np.array([len(row) for row in rows])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(mask.shape, pad, dtype=np.int64)
        ids[mask] = np.concatenate(rows)
        return cls(*map(torch.from_numpy, (ids, mask, np.flatnonzero(mask))))


def within_budget(lengths: Sequence[int], budget: int) -> list[list[int]]:
    """Group indices, longest first, so that each padded size fits. A longer item goes alone."""
    groups: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        if groups and (len(groups[-1]) + 1) * lengths[groups[-1][0]] <= budget:
            groups[-1].append(index)
        else:
            groups.append([index])
    return groups
