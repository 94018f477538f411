"""Faster CPU kernels for dropout, attention and linear layers.

They override torch's functions within a context, so they also reach transformers' encoders.
"""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode
from torch.utils.checkpoint import checkpoint

SCORES_KEPT = 1 << 24  # the most that one attention call keeps for the backward pass
MAX_PACKED_WEIGHTS = 1e9  # packing holds each weight twice
_CAUSAL_ROWS = 256  # queries at a time, which skip the keys that follow them all
_LEVELS = 1 << 16
Kernel = Callable[..., Tensor]


def training_kernels(device: torch.device) -> AbstractContextManager[Any]:
    """Override dropout on a CPU, and bf16 attention on a CPU without AMX."""

    def attend(query: Tensor, *others: Any, **options: Any) -> Tensor:
        # Rotary positions leave the queries in fp32, which autocast would only then narrow.
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else query.dtype
        if dtype == torch.bfloat16 and not _has_amx():
            return attention(query.to(dtype), *others, **options)
        return F.scaled_dot_product_attention(query, *others, **options)

    if device.type != "cpu":
        return nullcontext()
    return _KernelOverrides({F.dropout: _dropout, F.scaled_dot_product_attention: attend})


def _has_amx() -> bool:
    return torch.cpu.get_capabilities().get("amx_tile", False)


def packed_linears(model: nn.Module) -> AbstractContextManager[Any]:
    """Override `F.linear` on a CPU, to pack each weight into oneDNN's layout only once.

    For the few rows of a decoding step, packing a weight costs as much as multiplying by it. On AMD
    processors oneDNN is also twice as quick as torch's default for many rows. The weights must not
    change while the returned context manager is kept.
    """
    packed: dict[Tensor, Tensor] = {}

    def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if weight not in packed:
            packed[weight] = torch.ops.mkldnn._reorder_linear_weight(weight, x[..., 0].numel())
        return torch.ops.mkldnn._linear_pointwise(x, packed[weight], bias, "none", [], "")

    weights = [*model.parameters()]
    is_small = sum(weight.numel() for weight in weights) < MAX_PACKED_WEIGHTS
    usable = is_small and weights[0].is_cpu and torch.backends.mkldnn.is_available()
    return _KernelOverrides({F.linear: linear}) if usable else nullcontext()


def plain_linears() -> AbstractContextManager[Any]:
    """Undo the enclosing overrides of `F.linear`, whose results may differ in the last bits."""
    return _KernelOverrides({F.linear: torch.ops.aten.linear})


def frozen_casts(weights: Iterable[Tensor], dtype: torch.dtype) -> AbstractContextManager[Any]:
    """Override matrix products, to cast each of these weights to autocast's `dtype` only once.

    Autocast casts a weight without a gradient at every use. The weights must not change while the
    returned context manager is kept.
    """
    casts: dict[Tensor, Tensor | None] = dict.fromkeys(weights)

    def cast(operand: Tensor) -> Tensor | None:
        if operand not in casts or not torch.is_autocast_enabled(operand.device.type):
            return operand
        if casts[operand] is None:
            casts[operand] = operand.to(dtype)
        return casts[operand]

    def with_cast(product: Kernel) -> Kernel:
        return lambda *operands, **options: product(*map(cast, operands), **options)

    if not casts or dtype == torch.float32:
        return nullcontext()
    return _KernelOverrides({product: with_cast(product) for product in (F.linear, torch.matmul)})


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """Compute attention by plain products. In bf16 without AMX, they beat torch's fused kernel.

    Long inputs go a block of queries at a time, and their scores are recomputed for the backward
    pass, so memory stays linear in length.
    """
    query = query * (scale or query.shape[-1] ** -0.5)
    key, value = key.to(query.dtype), value.to(query.dtype)
    if enable_gqa:
        groups = query.shape[-3] // key.shape[-3]
        key, value = (states.repeat_interleave(groups, dim=-3) for states in (key, value))
    key, value = key.contiguous(), value.contiguous()
    sizes = query.shape[-2], key.shape[-2]
    mask = torch.ones(sizes, dtype=torch.bool).tril_() if is_causal else attn_mask
    if mask is not None and mask.dtype == torch.bool:
        mask = query.new_zeros(mask.shape).masked_fill_(~mask, torch.finfo(query.dtype).min)
    kept_rows = max(1, SCORES_KEPT // key.shape[:-1].numel())
    rows = min(kept_rows, _CAUSAL_ROWS) if is_causal else kept_rows

    def block(start: int) -> Tensor:
        seen = slice(start + rows if is_causal else None)
        scores = query[..., start : start + rows, :] @ key[..., seen, :].mT
        if mask is not None:
            scores += mask if mask.shape[-2] == 1 else mask[..., start : start + rows, seen]
        return _dropout(scores.softmax(dim=-1), dropout_p) @ value[..., seen, :]

    if rows >= sizes[0]:
        return block(0)
    run = block if kept_rows >= sizes[0] else partial(checkpoint, block, use_reentrant=False)
    return torch.cat([run(start) for start in range(0, sizes[0], rows)], dim=-2)


def _dropout(x: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Apply dropout with 16 random bits for each value, in a third of torch's time."""
    dropped = min(round(p * _LEVELS), _LEVELS - 1)
    if not training or not dropped:
        return x
    # Seeded by torch's generator, which resuming and recomputing both set.
    bits = np.random.SFC64(torch.randint(1 << 62, (1,)).numpy()).random_raw(x.numel() // 4 + 1)
    kept = torch.from_numpy((bits.view(np.uint16)[: x.numel()] >= dropped).view(np.uint8))
    return (x * kept.view(x.shape)).mul_(_LEVELS / (_LEVELS - dropped))


class _KernelOverrides(TorchFunctionMode):
    def __init__(self, overrides: dict[Kernel, Kernel]) -> None:
        super().__init__()
        self.overrides = overrides

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self.overrides.get(func, func)(*args, **kwargs or {})
