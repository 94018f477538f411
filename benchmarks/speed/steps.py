"""What the graph, its propagation and the input's length add to a training step."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from benchmarks import Row, Tables
from benchmarks.speed.timing import alternate
from benchmarks.speed.workloads import (
    BART,
    ROBERTA,
    TARGET_TOKENS,
    learner_of,
    long_examples,
    our_model,
    random_example,
    stepping,
)
from nets.augmentation import augment
from nets.bass import propagate
from nets.cpu_kernels import training_kernels
from nets.devices import best_device, number_type
from nets.layers import Attention, LayerConfig
from nets.settings import Augmentation, ModelSettings

LENGTHS = (800, 1600, 3000)


def graph_cost(data: Path | None) -> Tables:
    return {"BASS over no graph": _graph_cost(data, ROBERTA) | _graph_cost(data, BART)}


def _graph_cost(data: Path | None, backbone: str) -> dict[str, Row]:
    learners = [
        learner_of(our_model(data, max(LENGTHS), kind=kind, backbone=backbone))
        for kind in ("bass", "seq2seq")
    ]
    rows = {}
    for tokens in LENGTHS:
        (example,) = examples = long_examples(data, tokens, 1)
        assert example.graph
        ours, theirs = (stepping(learner, examples) for learner in learners)
        row = alternate(ours, theirs) | {"nodes": example.graph.size}
        rows[f"{Path(backbone).name}, {tokens} tokens"] = row
    return rows


def length(data: Path | None) -> Tables:
    learner = learner_of(our_model(data, 16_000, long_input="windows"))
    long, short = (stepping(learner, long_examples(data, n, 1)) for n in (16_000, 1600))
    return {"windowed step": {"16,000 over 1,600 tokens": alternate(long, short, rounds=3)}}


def propagation(data: Path | None) -> Tables:
    attention = {f"p = {p}": _attention(p) for p in (2, 8)}
    model = our_model(data, 3000, backbone=ROBERTA)
    step = stepping(learner_of(model), long_examples(data, 3000, 1))

    def step_with(p: int) -> None:
        model.architecture.settings.propagation_steps = p
        step()

    depth = alternate(partial(step_with, 8), partial(step_with, 0), rounds=9)
    return {
        "attention over the literal equations": attention,
        "step": {"p = 8 over p = 0": depth},
    }


def _attention(p: int) -> Row:
    """The graph attention of all six decoder layers, forward and backward, over 579 nodes."""
    device, omega = best_device(), ModelSettings().omega
    graph = random_example(np.random.default_rng(0), 3000, 0).graph
    assert graph
    sparse = augment([graph], 3000, Augmentation()).adjacency.to(device)
    dense = sparse(torch.eye(graph.size + 1, device=device))
    config = LayerConfig(768, 12, 64, 0, 0.0, bias=False)
    layers = [Attention(config, project_output=False).to(device) for _ in range(6)]
    nodes = torch.randn(1, graph.size + 1, 768, device=device, requires_grad=True)
    y = torch.randn(1, 2 * TARGET_TOKENS, 768, device=device, requires_grad=True)

    def ours() -> Tensor:
        keys = propagate(nodes, sparse, omega, p)
        return torch.stack([layer(y, *layer.project(keys, nodes), None) for layer in layers])

    def literal(layer: Attention) -> Tensor:
        keys, values = layer.project(nodes, nodes)
        beta = alpha = layer.queries(y, 1) @ keys.mT * layer.scale  # equation 1, [1, H, T, N]
        for _ in range(p):
            beta = omega * beta @ dense.T + (1 - omega) * alpha  # equation 2
        return (beta.softmax(dim=-1) @ values).transpose(1, 2).flatten(2)

    def theirs() -> Tensor:
        return torch.stack([literal(layer) for layer in layers])

    def as_in_training(forward: Callable[[], Tensor]) -> None:
        numbers = number_type("auto", device, fits_fp16=True)
        narrow = torch.autocast(device.type, numbers, numbers != torch.float32)
        with narrow, training_kernels(device):
            total = forward().sum()
        total.backward()

    torch.testing.assert_close(ours(), theirs(), atol=1e-4, rtol=1e-4)
    return alternate(partial(as_in_training, ours), partial(as_in_training, theirs), rounds=15)
