"""Time the graph modules' forward and backward passes, at one length and at ten times it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch
from torch import Tensor

from benchmarks import Row, Tables
from benchmarks.speed.timing import Work, alternate, as_in_training
from benchmarks.speed.workloads import TARGET_TOKENS, long_examples, our_model
from nets.devices import best_device, peak_bytes, reset_peak
from nets.models.graph_encoder import MASK_CELLS
from nets.models.seq2seq import Seq2Seq

LONG, SHORT = 16_000, 1600
Forward = Callable[[], Tensor]


def graph_length(data: Path | None) -> Tables:
    bass, dgabs = our_model(data, LONG), our_model(data, LONG, kind="dgabs", frame_graphs="swrg")
    rows = {"BASS": _growth(bass, data), "DG-ABS": _growth(dgabs, data)}
    long = _graph_modules(bass, data, LONG)
    dense = alternate(as_in_training(long), as_in_training(partial(_with_cells, 1e9, long)), 3)
    dense["largest_difference"] = _difference(bass.eval(), _graph_modules(bass, data, SHORT))
    return {"16,000 over 1,600 tokens": rows, "at 16,000 tokens": {"over the dense form": dense}}


def _growth(model: Seq2Seq, data: Path | None) -> Row:
    long, short = (as_in_training(_graph_modules(model, data, n)) for n in (LONG, SHORT))
    row, memory = alternate(long, short), _memory(long)
    return row | {"memory_ratio": memory / _memory(short), "memory_gb": memory / 1e9}


def _graph_modules(model: Seq2Seq, data: Path | None, length: int) -> Forward:
    """Collate, encode the graph of given token states, and attend to it from each decoder layer."""
    device, width = best_device(), model.decoder.config.layer.width
    examples = long_examples(data, length, 1)
    states = torch.randn(1, length, width, device=device, requires_grad=True)
    queries = torch.randn(1, TARGET_TOKENS, width, device=device)
    layers = [module for name, module in model.named_modules() if name.endswith("graph_attention")]

    def forward() -> Tensor:
        with patch.object(model, "_run_encoder", lambda _: states):
            memory = model.encode(model.collate(examples).to(device))
        if not (nodes := memory.nodes):
            return memory.tokens.values
        read = [a(queries, *a.project(nodes.keys, nodes.values), nodes.mask) for a in layers]
        return torch.stack(read)

    return forward


def _memory(work: Work) -> int:
    """Measure what the work holds beyond the weights and their gradients."""
    reset_peak(device := best_device())
    before = peak_bytes(device)
    work()
    return peak_bytes(device) - before


def _with_cells(cells: float, forward: Forward) -> Tensor:
    with patch.dict(MASK_CELLS, dict.fromkeys(MASK_CELLS, cells)):
        return forward()


def _difference(model: Seq2Seq, forward: Forward) -> float:
    """Compare the two forms' outputs and gradients in fp32, as a share of the largest value."""
    weights = list(model.get_submodule("graph_encoder").parameters())
    for weight in weights:  # or layers that start as no-ops would hide the attention
        weight.detach().add_(torch.randn_like(weight), alpha=0.02)
    results = []
    for cells in 0, 1e9:
        output = _with_cells(cells, forward)
        gradients = torch.autograd.grad(output.square().sum(), weights)
        results.append([output.detach(), torch.cat([gradient.flatten() for gradient in gradients])])
    return max(float((a - b).abs().max() / b.abs().max()) for a, b in zip(*results, strict=True))
