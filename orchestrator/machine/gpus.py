"""Whether this machine's GPUs and its torch go together."""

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
    """Ask the driver, which answers even where torch cannot use it."""
    query = ["nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]
    with suppress(OSError, subprocess.SubprocessError):
        listing = subprocess.check_output(query, text=True, timeout=60)
        rows = re.findall(r"^(.+), ([\d.]+), (\d+)\.(\d)\s*$", listing, re.MULTILINE)
        return [Gpu(name, driver, (int(major), int(minor))) for name, driver, major, minor in rows]
    return []


def mismatch(gpu: Gpu, cuda: str | None, kernels: Sequence[str], served: int = 0) -> str | None:
    """Say why a build of torch, with kernels such as `sm_80`, cannot use a GPU, if it cannot."""
    if cuda is None:
        return (
            f"torch is built without CUDA, so it cannot use the {gpu.name}. Install a CUDA build."
        )
    if not any(_runs(kernel, gpu.capability) for kernel in kernels):
        too_new = all(_target(kernel) < gpu.capability for kernel in kernels)
        remedy = "install a build for a newer CUDA" if too_new else _OTHER_BUILD
        return f"torch's build for CUDA {cuda} has no kernels for the {gpu.name}: {remedy}."
    major = int(cuda.partition(".")[0])
    if served < major and int(gpu.driver.partition(".")[0]) < (needed := DRIVERS.get(major, 0)):
        other = f", or {_OTHER_BUILD}" * (needed > DRIVERS[12])
        return (
            f"torch's build for CUDA {cuda} needs driver {needed} or newer, and this is "
            f"{gpu.driver}. Upgrade the driver{other}."
        )
    return None


def check_build() -> str:
    """Raise if torch's build can use none of this machine's GPUs. This opens none of them."""
    import torch

    build, gpus = (torch.version.cuda, torch.cuda.get_arch_list()), installed_gpus()
    # The library tells which CUDA the driver serves: a compatibility package can raise that.
    problems = [mismatch(gpu, *build, served=_served_cuda()) for gpu in gpus]
    if problems and all(problems):
        raise StageError(f"{problems[0]} {_ON_CPUS}")
    return f"torch {torch.__version__}"


def check_gpus() -> str:
    """Name this process's GPU, or raise why torch cannot use it, and would use the CPU unasked."""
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
    """Check the GPU that Ray gave this process, and keep to its share of the memory."""
    if share:
        import torch

        check_gpus()
        torch.cuda.set_per_process_memory_fraction(min(float(share), 1.0))


def device_in_use() -> str:
    """Name the GPU that this process has computed on, or else say "CPU"."""
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        return torch.cuda.get_device_name()
    return "GPU" if "cupy" in sys.modules and os.environ.get("CUDA_VISIBLE_DEVICES") else CPU


def _served_cuda() -> int:
    version = ctypes.c_int()
    with suppress(OSError):
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    return version.value // 1000


def _target(kernel: str) -> tuple[int, int]:
    return divmod(int(re.findall(r"\d+", kernel)[0]), 10)


def _runs(kernel: str, capability: tuple[int, int]) -> bool:
    """Apply CUDA's rule: a binary runs within its major version, and PTX on all that is newer."""
    major, minor = _target(kernel)
    return (major, minor) <= capability and (major == capability[0] or "compute" in kernel)
