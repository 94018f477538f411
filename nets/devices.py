"""Choose a device and a dtype, measure memory, and move batches to the device."""

import ctypes
import gc
import re
import resource
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor


class Tensors:
    """A base for dataclasses whose tensors, nested ones included, move to a device together."""

    def to(self, device: torch.device) -> Self:
        """Copy to the device. From pinned memory, the copy does not block the host."""
        return self._map_tensors(lambda tensor: tensor.to(device, non_blocking=True))

    def pinned_for(self, device: torch.device) -> Self:
        if device.type != "cuda":
            return self
        with torch.cuda.device(device):  # a new thread would otherwise open the first GPU
            return self._map_tensors(Tensor.pin_memory)

    def _map_tensors(self, change: Callable[[Tensor], Tensor]) -> Self:
        def changed(part: Any) -> Any:
            if isinstance(part, list):
                return [changed(item) for item in part]
            if isinstance(part, Tensors):
                return part._map_tensors(change)
            return change(part) if isinstance(part, Tensor) else part

        parts = {name: changed(part) for name, part in vars(self).items()}
        return replace(self, **parts)  # type: ignore[type-var]


def best_device() -> torch.device:
    """Choose this thread's GPU, if it has one, and set it up for batches of many shapes."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    # On an H100, torch may prefer cuDNN's attention, which builds a plan for every new shape.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device("cuda", torch.cuda.current_device())


def gpu_bytes(device: torch.device) -> float | None:
    """Find this process's share of a GPU's memory. It does not depend on what is in use."""
    if device.type != "cuda":
        return None
    total = torch.cuda.get_device_properties(device).total_memory
    return total * torch.cuda.get_per_process_memory_fraction(device)


def reset_peak(device: torch.device) -> None:
    """Reset the peak that `peak_bytes` reports. For the host's memory, only Linux can."""
    gc.collect()
    if device.type == "cuda":
        torch.cuda.init()  # the allocator has no statistics to reset before this
        torch.cuda.reset_peak_memory_stats(device)
    elif sys.platform == "linux":
        with suppress(AttributeError):  # glibc holds on to freed memory, and only it has this call
            ctypes.CDLL(None).malloc_trim(0)
        with suppress(OSError):  # some sandboxes lack the file
            Path("/proc/self/clear_refs").write_text("5")


def peak_bytes(device: torch.device) -> int:
    """Measure the most memory that this process has held since `reset_peak`, on the GPU or host."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    # On Linux, getrusage would also count the process that started this one.
    status = Path("/proc/self/status").read_bytes() if sys.platform == "linux" else b""
    if high := re.search(rb"VmHWM:\s*(\d+)", status):
        return int(high[1]) * 1024
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def has_bf16(device: torch.device) -> bool:
    """Tell whether bf16 is in the hardware. Where it is emulated it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu.get_capabilities().get("avx512_bf16", False)


def compute_dtype(precision: str, device: torch.device, *, fits_fp16: bool) -> torch.dtype:
    """Resolve `train.precision`. "auto" is the fastest dtype that suits the device and model."""
    if precision != "auto":
        return {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}[precision]
    if has_bf16(device):
        return torch.bfloat16
    return torch.float16 if device.type == "cuda" and fits_fp16 else torch.float32


def decoding_dtype(trained_in: str, device: torch.device) -> torch.dtype:
    """Choose the training dtype, such as "bfloat16", on a GPU that has it, and else fp32."""
    is_supported = device.type == "cuda" and (trained_in != "bfloat16" or has_bf16(device))
    return getattr(torch, trained_in) if is_supported else torch.float32


def computing_in(dtype: torch.dtype, device: torch.device) -> AbstractContextManager[Any]:
    """Autocast to `dtype`, unless that is fp32."""
    return nullcontext() if dtype == torch.float32 else torch.autocast(device.type, dtype)
