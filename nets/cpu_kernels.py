"""Quicker stand-ins for two of torch's CPU kernels, which also reach transformers' encoders."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

_LEVELS = 1 << 16


def quick_dropout(device: torch.device) -> AbstractContextManager[Any]:
    """torch draws a whole random number for each value. Sixteen bits take a third of the time."""
    return _InPlaceOf(F.dropout, _dropout) if device.type == "cpu" else nullcontext()


def packed_linears(device: torch.device) -> AbstractContextManager[Any]:
    """For the few rows of a decoding step, laying out a weight costs as much as using it.

    So it is done once. The weights must not change for as long as the result is kept.
    """
    packed: dict[Tensor, Tensor] = {}

    def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if weight not in packed:
            packed[weight] = torch.ops.mkldnn._reorder_linear_weight(weight, x[..., 0].numel())
        return torch.ops.mkldnn._linear_pointwise(x, packed[weight], bias, "none", [], "")

    usable = device.type == "cpu" and torch.backends.mkldnn.is_available()
    return _InPlaceOf(F.linear, linear) if usable else nullcontext()


def _dropout(x: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    dropped = min(round(p * _LEVELS), _LEVELS - 1)
    if not training or not dropped:
        return x
    # Seeded by torch's generator, which resuming and recomputing both set.
    bits = np.random.SFC64(torch.randint(1 << 62, (1,)).numpy()).random_raw(x.numel() // 4 + 1)
    kept = torch.from_numpy((bits.view(np.uint16)[: x.numel()] >= dropped).view(np.uint8))
    return (x * kept.view(x.shape)).mul_(_LEVELS / (_LEVELS - dropped))


class _InPlaceOf(TorchFunctionMode):
    def __init__(self, theirs: Callable[..., Tensor], ours: Callable[..., Tensor]) -> None:
        super().__init__()
        self.theirs, self.ours = theirs, ours

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return (self.ours if func is self.theirs else func)(*args, **kwargs or {})
