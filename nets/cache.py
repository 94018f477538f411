"""What the decoder attends to: the encoded source, and its own past."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Attended:
    """States before projection, [B, S or N, D], or after it, [B, H, S or N, W]."""

    keys: Tensor
    values: Tensor
    mask: Tensor  # [B, 1, 1, S or N]

    def select(self, sources: Tensor) -> "Attended":
        return Attended(self.keys[sources], self.values[sources], self.mask[sources])


@dataclass(frozen=True)
class Memory:
    tokens: Attended
    nodes: Attended | None = None

    def select(self, sources: Tensor) -> "Memory":
        return Memory(self.tokens.select(sources), self.nodes and self.nodes.select(sources))


class Past:
    """One layer's self-attention keys and values so far, [B·K, H, T, W] each."""

    def __init__(self) -> None:
        self.states: tuple[Tensor, ...] = ()

    def extend(self, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        if self.states:
            keys = torch.cat([self.states[0], keys], dim=2)
            values = torch.cat([self.states[1], values], dim=2)
        self.states = keys, values
        return keys, values

    def reorder(self, rows: Tensor) -> None:
        self.states = tuple(state.index_select(0, rows) for state in self.states)
