"""Decoding one token at a time, with a key-value cache."""

from torch import Tensor
from torch.nn import functional as F

from nets.modules.decoder import Decoder
from nets.modules.memory import Memory

_ROOM = 8  # tokens by which the past grows at a time


class KVCache:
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


class CachedDecoder:
    """A decoder part-way through a batch of summaries: all that beam search sees of a model."""

    def __init__(self, decoder: Decoder, memory: Memory) -> None:
        self.decoder, self.memories = decoder, decoder.project(memory)
        self.caches = [KVCache() for _ in decoder.layers]

    def step(self, tokens: Tensor) -> Tensor:
        """Map the newest tokens, [B, K], to the log-probabilities of the next, [B, K, V]."""
        states = self.decoder(tokens.reshape(-1, 1), self.memories, self.caches)
        return self.decoder.logits(states.view(*tokens.shape, -1)).float().log_softmax(-1)

    def reorder(self, rows: Tensor, sources: Tensor | None) -> None:
        """Continue from these rows of B·K; `sources` are those that remain, if any have left."""
        for cache in self.caches:
            cache.reorder(rows)
        if sources is not None:
            self.memories = [memory.select(sources) for memory in self.memories]
