"""A faster forward pass for transformers' T5 encoder, which skips padding."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint
from transformers.modeling_outputs import BaseModelOutput
from transformers.models.t5.modeling_t5 import T5Stack

from nets.data.padding import Padded


class T5Encoder(T5Stack):
    """Computes the same states as `T5Stack.forward`, with less work.

    Only attention sees padding. The mask is added to the position bias once, not in each layer. The
    feed-forward block stays in the autocast dtype.
    """

    checkpointing: dict[str, Any] | None = None

    def activation_checkpointing_enable(self, options: Any = None, *_: Any, **__: Any) -> None:
        self.checkpointing = options

    def forward(self, text: Padded) -> BaseModelOutput:
        """Encode [B, S] as [B, S, D], with zeros for padding."""
        states = self.dropout(self.embed_tokens(_packed(text.ids, text)))  # [tokens, D]
        length, device = text.ids.shape[1], states.device.type
        dtype = states.dtype
        if torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device):
            dtype = torch.get_autocast_dtype(device)
        blocks: Any = self.block
        bias = blocks[0].layer[0].SelfAttention.compute_bias(length, length)  # [1, H, S, S]
        bias = bias.to(dtype).contiguous()
        if text.ragged:
            padding = bias.new_zeros(text.mask.shape)
            padding.masked_fill_(~text.mask, torch.finfo(dtype).min / 2)
            bias = bias + padding[:, None, None]
        layer = _layer
        if self.checkpointing and self.training:
            layer = partial(checkpoint, _layer, **self.checkpointing)
        for block in blocks:
            states = layer(block, states, bias, text)
        return BaseModelOutput(_padded(self.dropout(self.final_layer_norm(states)), text))


def _layer(block: Any, states: Tensor, bias: Tensor, text: Padded) -> Tensor:
    first, second = block.layer
    attention, dense = first.SelfAttention, second.DenseReluDense
    x = first.layer_norm(states).to(bias.dtype)
    queries, keys, values = (
        _padded(projection(x), text).unflatten(-1, (attention.n_heads, -1)).transpose(1, 2)
        for projection in (attention.q, attention.k, attention.v)
    )
    mixed = F.scaled_dot_product_attention(queries, keys, values, bias, scale=1.0)
    states = states + first.dropout(attention.o(_packed(mixed.transpose(1, 2).flatten(2), text)))
    x = second.layer_norm(states).to(bias.dtype)
    if hasattr(dense, "wi"):
        hidden = dense.act(dense.wi(x))
    else:  # gated, as in Flan-T5
        hidden = dense.act(dense.wi_0(x)) * dense.wi_1(x)
    return states + second.dropout(dense.wo(dense.dropout(hidden)))


def _packed(rows: Tensor, text: Padded) -> Tensor:
    """Keep the real tokens of [B, S, …], as [tokens, …]."""
    return rows.flatten(0, 1).index_select(0, text.real) if text.ragged else rows.flatten(0, 1)


def _padded(tokens: Tensor, text: Padded) -> Tensor:
    """Undo `_packed`: spread [tokens, D] to [B, S, D], with zeros for padding."""
    if text.ragged:
        spread = tokens.new_zeros(text.ids.numel(), tokens.shape[1])
        tokens = spread.index_copy_(0, text.real, tokens)
    return tokens.unflatten(0, text.ids.shape)
