"""What the hardware can do, and moving batches onto it."""

from dataclasses import replace
from typing import Any, Self

import torch


class Tensors:
    """A dataclass whose tensors, and those of its parts, move together."""

    def to(self, device: torch.device) -> Self:
        parts: dict[str, Any] = {
            name: part.to(device)
            for name, part in vars(self).items()
            if isinstance(part, torch.Tensor | Tensors)
        }
        return replace(self, **parts)  # type: ignore[type-var]


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bf16(device: torch.device) -> bool:
    """Whether bf16 is in the hardware. Where it is emulated it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
