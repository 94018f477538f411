"""What the decoder attends to: the encoded source, and its own past."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional as F

_ROOM = 8  # tokens by which the past grows at a time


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
    """One layer's self-attention keys and values so far, [B·K, H, T, W] each.

    They have room to spare, so that a step copies them once, to reorder, and not again to extend.
    """

    def __init__(self) -> None:
        self.states: tuple[Tensor, ...] = ()
        self.length = 0

    def extend(self, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        if self.length % _ROOM == 0:
            full = self.states or (keys[:, :, :0], values[:, :, :0])
            self.states = tuple(F.pad(state, (0, 0, 0, _ROOM)) for state in full)
        for state, newest in zip(self.states, (keys, values), strict=True):
            state[:, :, self.length] = newest[:, :, 0]
        self.length += 1
        return self.states[0][:, :, : self.length], self.states[1][:, :, : self.length]

    def reorder(self, rows: Tensor) -> None:
        self.states = tuple(state.index_select(0, rows) for state in self.states)
