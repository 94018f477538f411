"""Examples to padded tensors, in groups that fit a token budget."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nets.devices import Tensors
from nets.examples import Encoded, SpecialTokens


@dataclass(frozen=True)
class Batch(Tensors):
    source: Tensor  # [B, S]
    source_mask: Tensor  # [B, S]
    target: Tensor  # [B, T], what the decoder reads
    scored: Tensor  # [labels], the positions in B·T that predict a word or the end
    labels: Tensor  # [labels]
    graph: Tensors | None = None


def collate_text(examples: Sequence[Encoded], tokens: SpecialTokens) -> Batch:
    source, source_mask = _padded([example.source for example in examples], tokens.pad)
    target, scored = _padded([np.r_[tokens.prefix, e.target] for e in examples], tokens.pad)
    scored[:, : len(tokens.prefix) - 1] = False
    labels = np.concatenate([np.r_[example.target, tokens.end] for example in examples])
    positions = scored.flatten().nonzero().squeeze(1)
    return Batch(source, source_mask, target, positions, torch.as_tensor(labels, dtype=torch.long))


def within_budget(lengths: Sequence[int], budget: int) -> list[list[int]]:
    """Indices, longest first, in groups whose padded size fits. A longer item goes alone."""
    groups: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        if groups and (len(groups[-1]) + 1) * lengths[groups[-1][0]] <= budget:
            groups[-1].append(index)
        else:
            groups.append([index])
    return groups


def _padded(rows: Sequence[np.ndarray], pad: int) -> tuple[Tensor, Tensor]:
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    padded = np.full(mask.shape, pad, dtype=np.int64)
    padded[mask] = np.concatenate(rows)
    return torch.from_numpy(padded), torch.from_numpy(mask)
