"""What the decoder attends to: the encoded source, and its cache of earlier tokens."""

from dataclasses import dataclass
from typing import Protocol

from torch import Tensor


@dataclass(frozen=True)
class KeysValues:
    """States before projection, [B, S or N, D], or after it, [B, H, S or N, W]."""

    keys: Tensor
    values: Tensor
    mask: Tensor  # [B, 1, 1, S or N]

    def select(self, sources: Tensor) -> "KeysValues":
        return KeysValues(self.keys[sources], self.values[sources], self.mask[sources])


@dataclass(frozen=True)
class Memory:
    tokens: KeysValues
    nodes: KeysValues | None = None

    def select(self, sources: Tensor) -> "Memory":
        nodes = self.nodes.select(sources) if self.nodes else None
        return Memory(self.tokens.select(sources), nodes)


class Cache(Protocol):
    """One layer's self-attention keys and values of the `length` tokens so far."""

    length: int

    def extend(self, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]: ...
