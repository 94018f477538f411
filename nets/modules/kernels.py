"""Quicker stand-ins for three of torch's CPU kernels, which also reach transformers' encoders."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode
from torch.utils.checkpoint import checkpoint

SCORES_KEPT = 1 << 24  # by one attention, for the backward pass
_LEVELS = 1 << 16
Kernel = Callable[..., Tensor]


def training_kernels(device: torch.device) -> AbstractContextManager[Any]:
    def attend(query: Tensor, *others: Any, **options: Any) -> Tensor:
        quicker = query.dtype == torch.bfloat16 and not torch.cpu._is_amx_tile_supported()
        return (attention if quicker else F.scaled_dot_product_attention)(query, *others, **options)

    ours: dict[Kernel, Kernel] = {F.dropout: _dropout, F.scaled_dot_product_attention: attend}
    return _KernelOverrides(ours) if device.type == "cpu" else nullcontext()


def packed_linears(device: torch.device) -> AbstractContextManager[Any]:
    """Lay out each weight once: for a decoding step's few rows, that costs as much as using it.

    The layout is oneDNN's, which on AMD processors is also twice as quick as torch's default for
    many rows. The weights must not change for as long as the result is kept.
    """
    packed: dict[Tensor, Tensor] = {}

    def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if weight not in packed:
            packed[weight] = torch.ops.mkldnn._reorder_linear_weight(weight, x[..., 0].numel())
        return torch.ops.mkldnn._linear_pointwise(x, packed[weight], bias, "none", [], "")

    usable = device.type == "cpu" and torch.backends.mkldnn.is_available()
    return _KernelOverrides({F.linear: linear}) if usable else nullcontext()


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
) -> Tensor:
    """Attend by plain bf16 products, which beat torch's fused kernel without the AMX it is for.

    Long inputs go a block of queries at a time, and their scores are computed again for the
    backward pass, so memory stays linear in length.
    """
    query = query * (scale or query.shape[-1] ** -0.5)
    key, value = key.contiguous(), value.contiguous()
    sizes = query.shape[-2], key.shape[-2]
    mask = torch.ones(sizes, dtype=torch.bool).tril_() if is_causal else attn_mask
    if mask is not None and mask.dtype == torch.bool:
        mask = query.new_zeros(mask.shape).masked_fill_(~mask, torch.finfo(query.dtype).min)
    rows = max(1, SCORES_KEPT // key.shape[:-1].numel())

    def block(start: int) -> Tensor:
        scores = query[..., start : start + rows, :] @ key.mT
        if mask is not None:
            scores += mask if mask.shape[-2] == 1 else mask[..., start : start + rows, :]
        return _dropout(scores.softmax(dim=-1), dropout_p) @ value

    if rows >= sizes[0]:
        return block(0)
    starts = range(0, sizes[0], rows)
    return torch.cat([checkpoint(block, start, use_reentrant=False) for start in starts], dim=-2)


def _dropout(x: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Drop out by 16 bits a value, in a third of the time of torch's whole random numbers."""
    dropped = min(round(p * _LEVELS), _LEVELS - 1)
    if not training or not dropped:
        return x
    # Seeded by torch's generator, which resuming and recomputing both set.
    bits = np.random.SFC64(torch.randint(1 << 62, (1,)).numpy()).random_raw(x.numel() // 4 + 1)
    kept = torch.from_numpy((bits.view(np.uint16)[: x.numel()] >= dropped).view(np.uint8))
    return (x * kept.view(x.shape)).mul_(_LEVELS / (_LEVELS - dropped))


class _KernelOverrides(TorchFunctionMode):
    def __init__(self, ours: dict[Kernel, Kernel]) -> None:
        super().__init__()
        self.ours = ours

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self.ours.get(func, func)(*args, **kwargs or {})
