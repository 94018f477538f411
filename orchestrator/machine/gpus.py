"""Check that the installed torch can use this machine's GPUs, and explain why if it cannot."""

import ctypes
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from orchestrator.errors import StageError

CPU = "CPU"
DRIVERS = {11: 450, 12: 525, 13: 580}  # the oldest driver for each major version of CUDA
_OTHER_BUILD = "install torch's build for CUDA 12.6, as docs/clusters.md shows under GPUs"
_ON_CPUS = (
    "To work on CPUs, set CUDA_VISIBLE_DEVICES to nothing before Ray starts, or each neural "
    "stage's resources.STAGE.gpus to 0."
)


@dataclass(frozen=True)
class Gpu:
    name: str
    driver: str
    capability: tuple[int, int]


def installed_gpus() -> list[Gpu]:
    """List the GPUs with nvidia-smi, which works even where torch cannot use them."""
    query = ["nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]
    with suppress(OSError, subprocess.SubprocessError):
        listing = subprocess.check_output(query, text=True, timeout=60)
        rows = re.findall(r"^(.+), ([\d.]+), (\d+)\.(\d)\s*$", listing, re.MULTILINE)
        return [Gpu(name, driver, (int(major), int(minor))) for name, driver, major, minor in rows]
    return []


def mismatch(
    gpu: Gpu, cuda: str | None, kernels: Sequence[str], driver_cuda: int = 0
) -> str | None:
    """Explain why a build of torch cannot use a GPU, or return None if it can.

    `cuda` and `kernels`, such as `sm_80`, describe the build. `driver_cuda` is the major version
    of CUDA that the driver supports, if that is known. Torch 2.11 lists no kernels in a process
    that sees no GPU, so an empty list rules nothing out.
    """
    if cuda is None:
        return (
            f"torch is built without CUDA, so it cannot use the {gpu.name}. Install a CUDA build."
        )
    if kernels and not any(_runs_on(kernel, gpu.capability) for kernel in kernels):
        too_new = all(_kernel_capability(kernel) < gpu.capability for kernel in kernels)
        remedy = "install a build for a newer CUDA" if too_new else _OTHER_BUILD
        return f"torch's build for CUDA {cuda} has no kernels for the {gpu.name}: {remedy}."
    major = int(cuda.partition(".")[0])
    if driver_cuda < major and int(gpu.driver.partition(".")[0]) < (
        needed := DRIVERS.get(major, 0)
    ):
        other = f", or {_OTHER_BUILD}" if needed > DRIVERS[12] else ""
        return (
            f"torch's build for CUDA {cuda} needs driver {needed} or newer, and this is "
            f"{gpu.driver}. Upgrade the driver{other}."
        )
    return None


def check_build() -> str:
    """Raise if torch's build can use none of this machine's GPUs. No GPU is initialised."""
    import torch

    build, gpus = (torch.version.cuda, torch.cuda.get_arch_list()), installed_gpus()
    # Ask libcuda, since a compatibility package lets an older driver support a newer CUDA.
    problems = [mismatch(gpu, *build, driver_cuda=_driver_cuda_version()) for gpu in gpus]
    if problems and all(problems):
        raise StageError(f"{problems[0]} {_ON_CPUS}")
    return f"torch {torch.__version__}"


def check_gpus() -> str:
    """Name this process's GPU. Raise if torch cannot use it, so that no CPU silently stands in."""
    import torch

    try:
        torch.ones(1, device="cuda").add_(1).item()
    except (AssertionError, RuntimeError) as error:  # the first, from a build without CUDA
        check_build()
        raise StageError(
            f"torch cannot use its GPU ({str(error).splitlines()[0]}). Check that `nvidia-smi` "
            f"works there, and that a container is started with its GPUs. {_ON_CPUS}"
        ) from None
    return f"{torch.cuda.get_device_name()}, with torch {torch.__version__}"


def claim_gpu(share: float) -> None:
    """Check the GPU that Ray gave this process, and limit torch to `share` of its memory."""
    if share:
        import torch

        check_gpus()
        torch.cuda.set_per_process_memory_fraction(min(float(share), 1.0))


def device_in_use() -> str:
    """Name the GPU that this process has computed on, or else say "CPU"."""
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        return torch.cuda.get_device_name()
    return "GPU" if "cupy" in sys.modules and os.environ.get("CUDA_VISIBLE_DEVICES") else CPU


def _driver_cuda_version() -> int:
    version = ctypes.c_int()
    with suppress(OSError):
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    return version.value // 1000


def _kernel_capability(kernel: str) -> tuple[int, int]:
    return divmod(int(re.findall(r"\d+", kernel)[0]), 10)


def _runs_on(kernel: str, capability: tuple[int, int]) -> bool:
    """Apply CUDA's rule: a binary runs within its major version, and PTX on all that is newer."""
    major, minor = _kernel_capability(kernel)
    return (major, minor) <= capability and (major == capability[0] or "compute" in kernel)
