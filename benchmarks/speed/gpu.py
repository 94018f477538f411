"""The checks to run on a new GPU: the GPU tests, and the benchmarks of nets/."""

import subprocess
import sys
from pathlib import Path

import torch

from benchmarks import Tables
from benchmarks.speed import causal, decoding, graph_length, steps, training
from nets.devices import best_device, reset_peak

ROOT = Path(__file__).parents[2]
BENCHMARKS = (
    training.training,
    decoding.against_generate,
    steps.graph_cost,
    steps.window_cost,
    graph_length.graph_length,
    causal.training,
    causal.graph_cost,
    causal.decoding,
)


def gpu(data: Path | None) -> Tables:
    if not torch.cuda.is_available():
        sys.exit("torch finds no GPU. `bassline doctor` says why.")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}", flush=True)
    command = [sys.executable, "-m", "pytest", "-q", "tests/nets/test_gpu.py"]
    status = subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=False).returncode
    tables: Tables = {}
    for benchmark in BENCHMARKS:
        reset_peak(best_device())
        tables |= benchmark(data)
    return tables | {"tests": {"tests/nets/test_gpu.py": {"exit_status": status}}}
