"""The Transformer parts that the decoder and the graph encoder share."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.activations import get_activation

from nets.modules.configs import LayerConfig
from nets.modules.edge_attention import Pairs, edge_attention


def make_norm(config: LayerConfig) -> nn.Module:
    norm = nn.RMSNorm if config.norm == "rms" else nn.LayerNorm
    return norm(config.width, eps=config.norm_epsilon)


class Attention(nn.Module):
    """Multi-head attention. Keys and values are projected separately, so they can be cached."""

    def __init__(self, config: LayerConfig, *, project_output: bool = True) -> None:
        super().__init__()
        width, inner = config.width, config.heads * config.head_width
        self.heads = config.heads
        self.scale = config.head_width**-0.5 if config.scaled_attention else 1.0
        self.query = nn.Linear(width, inner, config.bias)
        self.key = nn.Linear(width, inner, config.bias)
        self.value = nn.Linear(width, inner, config.bias)
        self.output = nn.Linear(inner, width, config.bias) if project_output else nn.Identity()

    def project(self, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Project two [B, S, D] to two [B, H, S, W]."""
        return self._split(self.key(keys)), self._split(self.value(values))

    def queries(self, x: Tensor, sources: int) -> Tensor:
        """Project the K beams of a source, [B·K, T, D], to K·T queries of its one copy of keys."""
        return self._split(self.query(x).view(sources, -1, self.query.out_features))

    def forward(
        self,
        x: Tensor,
        keys: Tensor,
        values: Tensor,
        mask: Tensor | None,
        *,
        causal: bool = False,
        added: Callable[[Tensor], Tensor] | None = None,
    ) -> Tensor:
        """Attend from `x` to projected keys and values.

        If `added` is given, `added(heads)` is added to the heads' results before the output
        projection.
        """
        queries = self.queries(x, len(keys))
        mixed = F.scaled_dot_product_attention(
            queries, keys, values, mask, is_causal=causal, scale=self.scale
        )
        mixed = mixed.transpose(1, 2).reshape(*x.shape[:2], -1)
        return self.output(mixed if added is None else mixed + added(mixed))

    def along(
        self, x: Tensor, pairs: Pairs, embeddings: tuple[Tensor, Tensor] | None = None
    ) -> Tensor:
        """Compute self-attention over [B, N, D], between the paired rows only."""
        queries, keys, values = (
            projection(x).view(x.shape[:2].numel(), self.heads, -1)
            for projection in (self.query, self.key, self.value)
        )
        mixed = edge_attention(queries * self.scale, keys, values, pairs, embeddings)
        return self.output(mixed.view(*x.shape[:2], -1))

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)


class FeedForward(nn.Module):
    def __init__(self, config: LayerConfig) -> None:
        super().__init__()
        self.up = nn.Linear(config.width, config.feed_forward, config.bias)
        self.gate = (
            nn.Linear(config.width, config.feed_forward, config.bias) if config.gated else None
        )
        self.down = nn.Linear(config.feed_forward, config.width, config.bias)
        self.activation = get_activation(config.activation)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.activation(self.up(x))
        if self.gate is not None:
            hidden = hidden * self.gate(x)
        return self.down(self.dropout(hidden))


class ZeroLinear(nn.Linear):
    """The last layer of a new branch on a pretrained path: it adds nothing until trained."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, bias=False)

    def reset_parameters(self) -> None:
        self.weight.data.zero_()


def root_mean_square(tokens: Tensor, mask: Tensor) -> Tensor:
    """Compute the RMS of each source's states, [B, 1, 1]: the scale that a decoder expects."""
    wide = tokens.detach().to(torch.promote_types(tokens.dtype, torch.float32))
    squares = (wide.square().mean(dim=-1) * mask).sum(dim=1)
    return (squares / mask.sum(dim=1)).sqrt()[:, None, None]


class HeadGate(nn.Module):
    """Learns the share of each head's result that is taken from the graph.

    The share starts at zero, and the optimiser keeps it from going below. Heads with opposite signs
    would send opposite gradients to the one graph encoder.
    """

    # Adam moves each weight by about the learning rate, so a matrix moves its output far more in a
    # step than a lone number does. This lets a share keep pace.
    GAIN = 50

    def __init__(self, heads: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(heads, 1))

    def reset_parameters(self) -> None:
        self.weight.data.zero_()

    def forward(self, results: Tensor) -> Tensor:
        """Scale the heads' results, [..., H·W]."""
        shares = (self.GAIN * self.weight).to(results.dtype)
        return (shares * results.unflatten(-1, (len(shares), -1))).flatten(-2)
