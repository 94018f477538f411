"""Time bassline and a peer in turns, so that whatever else slows the machine slows both."""

import time
from collections.abc import Callable, Sequence
from statistics import median

import torch

from benchmarks import Row
from nets.devices import best_device, compute_dtype, computing_in, peak_bytes
from nets.modules.kernels import training_kernels

ROUNDS = 5
Work = Callable[[], object]


def now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def seconds(work: Work) -> float:
    started = now()
    work()
    return now() - started


def alternate(ours: Work, peer: Work, rounds: int = ROUNDS, *, warm_up: bool = True) -> Row:
    for work in (ours, peer) if warm_up else ():
        work()
    return compared([(seconds(ours), seconds(peer)) for _ in range(rounds)])


def compared(pairs: Sequence[tuple[float, float]]) -> Row:
    ratios = [ours / peer for ours, peer in pairs]
    return {
        "ratio": median(ratios),
        "lowest": min(ratios),
        "highest": max(ratios),
        "seconds": median(ours for ours, _ in pairs),
        "peer_seconds": median(peer for _, peer in pairs),
        "peak_memory_gb": peak_bytes(best_device()) / 1e9,  # with both sides' models
    }


def as_in_training(forward: Callable[[], torch.Tensor]) -> Work:
    device = best_device()
    dtype = compute_dtype("auto", device, fits_fp16=True)

    def both_passes() -> None:
        with computing_in(dtype, device), training_kernels(device):
            output = forward()
        output.backward(torch.ones_like(output))

    return both_passes
