"""The Transformer decoder, configurable as BART's, PEGASUS's, T5's or the papers' new one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nets.modules.configs import DecoderConfig, LayerConfig
from nets.modules.layers import Attention, FeedForward, HeadGate, ZeroLinear, make_norm
from nets.modules.loss import cross_entropy
from nets.modules.memory import Cache, KeysValues, Memory
from nets.modules.positions import relative_buckets, sinusoids

# How the graph vector g joins the text vector c: W_d [g; c], or c + W_o W_g g, in which W_g is
# zero at first and W_o is the text attention's own output projection. A gate also
# moves each head's result from the text's towards the graph's.
Fusion = Literal["concatenate", "add", "gate"]


class DecoderLayer(nn.Module):
    def __init__(self, config: LayerConfig, pre_norm: bool, fusion: Fusion | None) -> None:
        super().__init__()
        self.pre_norm, self.fusion = pre_norm, fusion
        self.self_attention, self.self_norm = Attention(config), make_norm(config)
        self.text_attention, self.text_norm = Attention(config), make_norm(config)
        self.feed_forward, self.feed_norm = FeedForward(config), make_norm(config)
        self.dropout = nn.Dropout(config.dropout)
        if fusion:
            # Equation 1 has no biases, and propagating states in place of scores relies on it.
            self.graph_attention = Attention(replace(config, bias=False), project_output=False)
            inner = config.heads * config.head_width
            self.fuse = (
                ZeroLinear(inner, inner)
                if fusion != "concatenate"
                else nn.Linear(inner + config.width, config.width)
            )
        if fusion == "gate":
            self.graph_gate = HeadGate(config.heads)

    def project(self, memory: Memory) -> Memory:
        def projected(attention: Attention, states: KeysValues) -> KeysValues:
            keys, values = attention.project(states.keys, states.values)
            return KeysValues(keys.contiguous(), values.contiguous(), states.mask)

        nodes = projected(self.graph_attention, memory.nodes) if memory.nodes else None
        return Memory(projected(self.text_attention, memory.tokens), nodes)

    def forward(
        self, y: Tensor, memory: Memory, bias: Tensor | None, cache: Cache | None
    ) -> Tensor:
        y = self._residual(y, self.self_norm, lambda x: self._self_attend(x, bias, cache))
        y = self._residual(y, self.text_norm, lambda x: self._cross_attend(x, memory))
        return self._residual(y, self.feed_norm, self.feed_forward)

    def _self_attend(self, x: Tensor, bias: Tensor | None, cache: Cache | None) -> Tensor:
        keys, values = self.self_attention.project(x, x)
        if cache is not None:
            keys, values = cache.extend(keys, values)
        return self.self_attention(x, keys, values, bias, causal=bias is None and cache is None)

    def _cross_attend(self, x: Tensor, memory: Memory) -> Tensor:
        tokens, nodes = memory.tokens, memory.nodes
        text = partial(self.text_attention, x, tokens.keys, tokens.values, tokens.mask)
        if not self.fusion:
            return text()
        if nodes is None:
            g = x.new_zeros(*x.shape[:2], self.graph_attention.value.out_features)
        else:
            g = self.graph_attention(x, nodes.keys, nodes.values, nodes.mask)  # equations 1 to 4
        if self.fusion == "add":
            return text(added=lambda _: self.fuse(g))
        if self.fusion == "gate":
            return text(added=lambda c: self.fuse(g) + self.graph_gate(g - c))
        return self.fuse(torch.cat([g, text()], dim=-1))

    def _residual(self, y: Tensor, norm: nn.Module, block: Callable[[Tensor], Tensor]) -> Tensor:
        if self.pre_norm:
            return y + self.dropout(block(norm(y)))
        return norm(y + self.dropout(block(y)))


class Decoder(nn.Module):
    def __init__(self, config: DecoderConfig, embedding: nn.Parameter, fusion: Fusion | None):
        super().__init__()
        self.config, layer = config, config.layer
        self.embedding = embedding  # shared with the encoder
        if config.positions != "sinusoidal":
            columns = layer.width if config.positions == "learned" else layer.heads
            self.positions = nn.Embedding(config.position_rows, columns)
        self.layers = nn.ModuleList(
            DecoderLayer(layer, config.pre_norm, fusion) for _ in range(config.layers)
        )
        self.norm = make_norm(layer)  # after the layers if they norm first, else before them
        self.dropout = nn.Dropout(layer.dropout)
        self.head = None if config.tied else nn.Linear(layer.width, config.vocabulary, bias=False)
        self.bias = nn.Parameter(torch.zeros(config.vocabulary)) if config.output_bias else None

    def project(self, memory: Memory) -> list[Memory]:
        """Compute each layer's keys and values of the source, once for all steps and beams."""
        return [layer.project(memory) for layer in self.layers]  # type: ignore[operator]

    def forward(
        self, tokens: Tensor, memories: Sequence[Memory], caches: Sequence[Cache] | None = None
    ) -> Tensor:
        """Decode [B·K, T] to [B·K, T, D]. With `caches`, T is 1."""
        config, start = self.config, caches[0].length if caches else 0
        positions = torch.arange(start, start + tokens.shape[1], device=tokens.device)
        y, bias = F.embedding(tokens, self.embedding) * config.embedding_scale, None
        if config.positions == "learned":
            y = y + self.positions(positions)
        elif config.positions == "sinusoidal":
            y = y + sinusoids(positions, config.layer.width)
        else:
            bias = self._relative_bias(positions, start + tokens.shape[1])
        y = self.dropout(y if config.pre_norm else self.norm(y))
        for index, layer in enumerate(self.layers):
            y = layer(y, memories[index], bias, caches[index] if caches else None)
        return self.dropout(self.norm(y)) if config.pre_norm else y

    def logits(self, states: Tensor) -> Tensor:
        return F.linear(states * self.config.output_scale, self.output_weight, self.bias)

    def loss(self, states: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        scaled = states * self.config.output_scale
        return cross_entropy(scaled, self.output_weight, self.bias, labels, smoothing)

    @property
    def output_weight(self) -> Tensor:
        return self.embedding if self.head is None else self.head.weight

    def _relative_bias(self, positions: Tensor, length: int) -> Tensor:
        distances = positions[:, None] - torch.arange(length, device=positions.device)
        buckets = relative_buckets(distances, self.config.position_rows, self.config.max_distance)
        bias = self.positions(buckets).permute(2, 0, 1)  # [H, T, T so far]
        return bias.masked_fill(distances < 0, -torch.inf)[None]
