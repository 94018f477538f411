"""Detect this machine's cores, GPUs, memory and speed, without importing torch."""

import math
import os
import shutil
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import psutil

_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@dataclass(frozen=True)
class Machine:
    cores: int
    bf16: bool
    gpus: int

    @classmethod
    @cache
    def here(cls) -> "Machine":
        """Describe this machine. This asks the system, since torch takes seconds to import."""
        affinity = getattr(os, "sched_getaffinity", None)
        cores = len(affinity(0)) if affinity else os.cpu_count() or 1
        flags = devices = ""
        with suppress(OSError):
            flags = Path("/proc/cpuinfo").read_text()
        if shutil.which("nvidia-smi") and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1"):
            with suppress(OSError, subprocess.SubprocessError):
                devices = subprocess.check_output(["nvidia-smi", "-L"], text=True, timeout=20)
        gpus = sum(line.startswith("GPU ") for line in devices.splitlines())
        return cls(cores, "avx512_bf16" in flags, gpus)

    @property
    def speed(self) -> float:
        """Estimate the speed relative to two cores.

        It grows slowly with their number, as half of a laptop's are often hyperthreads, or slow.
        """
        return min(self.cores / 2, math.sqrt(min(self.cores, 16) / 2))

    def __str__(self) -> str:
        count, unit = (self.gpus, "GPU") if self.gpus else (self.cores, "core")
        return f"{count} {unit}" if count == 1 else f"{count} {unit}s"


def total_memory() -> int:
    """Count the bytes that this machine, or the container on it, may use."""
    limits = [psutil.virtual_memory().total]
    for file in _MEMORY_LIMITS:
        with suppress(OSError, ValueError):  # "max" is no limit
            limits.append(int(Path(file).read_text()))
    return min(limits)


@cache
def matrix_speed() -> float:
    """Measure the FLOP/s of an fp32 matrix product, on all cores."""
    matrix, times = np.ones((1024, 1024), np.float32), []
    for _ in range(5):
        started = time.perf_counter()
        matrix @ matrix
        times.append(time.perf_counter() - started)
    return 2 * len(matrix) ** 3 / min(times)
