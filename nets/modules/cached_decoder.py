"""Decode one token at a time, with a key-value cache."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from nets.modules.decoder import Decoder
from nets.modules.memory import Memory

_GROWTH = 8  # tokens by which the cache grows at a time


class KVCache:
    """One layer's self-attention keys and values so far, [B·K, H, T, W] each.

    They have spare capacity, so a step copies them once, to reorder the beams, and not again to
    append.
    """

    def __init__(self) -> None:
        self.states: tuple[Tensor, ...] = ()
        self.length = 0

    def extend(self, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        if self.length % _GROWTH == 0:
            full = self.states or (keys[:, :, :0], values[:, :, :0])
            self.states = tuple(F.pad(state, (0, 0, 0, _GROWTH)) for state in full)
        for state, newest in zip(self.states, (keys, values), strict=True):
            state[:, :, self.length] = newest[:, :, 0]
        self.length += 1
        return self.states[0][:, :, : self.length], self.states[1][:, :, : self.length]

    def reorder(self, rows: Tensor) -> None:
        self.states = tuple(state.index_select(0, rows) for state in self.states)


class CachedDecoder:
    """A decoder with its caches for one batch. It reads `prefix` before each summary."""

    def __init__(self, decoder: Decoder, memory: Memory, prefix: Sequence[int] = ()) -> None:
        self.decoder, self.memories, self.prefix = decoder, decoder.project(memory), prefix
        self.caches = [KVCache() for _ in decoder.layers]

    def start(self) -> Tensor:
        keys = self.memories[0].tokens.keys
        for token in self.prefix:
            log_probs = self.step(torch.full((len(keys), 1), token, device=keys.device))
        return log_probs

    def step(self, tokens: Tensor) -> Tensor:
        states = self.decoder(tokens.reshape(-1, 1), self.memories, self.caches)
        return self.decoder.logits(states.view(*tokens.shape, -1)).float().log_softmax(-1)

    def reorder(self, rows: Tensor, sources: Tensor | None) -> None:
        for cache in self.caches:
            cache.reorder(rows)
        if sources is not None:
            self.memories = [memory.select(sources) for memory in self.memories]
