"""Graph-propagation attention beside the paper's equations as they are written."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from benchmarks import Row, Tables
from benchmarks.speed.timing import alternate, as_in_training
from benchmarks.speed.workloads import (
    ROBERTA,
    long_examples,
    our_model,
    random_example,
    stepping,
    trainer_of,
)
from nets.data.augmentation import augment
from nets.devices import best_device
from nets.models.graph_branch import propagate
from nets.modules.configs import LayerConfig
from nets.modules.layers import Attention
from nets.settings import Augmentation, ModelSettings

SOURCE_TOKENS, QUERIES, WIDTH = 3000, 256, 768


def propagation(data: Path | None) -> Tables:
    layers = _Layers()
    rows = {f"p = {p}": layers.beside_literal(layers.ours, p) for p in (2, 8)}
    floor = layers.beside_literal(layers.projections, 2)
    torch.testing.assert_close(layers.ours(8), layers.literal(8), atol=1e-4, rtol=1e-4)

    model = our_model(data, SOURCE_TOKENS, backbone=ROBERTA)
    step = stepping(trainer_of(model), long_examples(data, SOURCE_TOKENS, 1))

    def step_with(p: int) -> None:
        model.architecture.settings.propagation_steps = p
        step()

    without = partial(step_with, 0)
    return {
        "over the literal equations": rows,
        "what both sides share": {"the projections, over p = 2": floor},
        "over a step with p = 0": {
            "a step with p = 8": alternate(partial(step_with, 8), without),
            "its propagation alone": alternate(
                as_in_training(partial(layers.keys, 8)), without, rounds=3
            ),
        },
    }


class _Layers:
    """The graph attention of all six decoder layers, over 579 nodes."""

    def __init__(self) -> None:
        device, self.omega = best_device(), ModelSettings().omega
        graph = random_example(np.random.default_rng(0), SOURCE_TOKENS, 0).graph
        assert graph
        self.sparse = augment([graph], SOURCE_TOKENS, Augmentation()).adjacency.to(device)
        self.dense = self.sparse(torch.eye(graph.size + 1, device=device))
        config = LayerConfig(WIDTH, 12, 64, 0, 0.0, bias=False)
        self.layers = [Attention(config, project_output=False).to(device) for _ in range(6)]
        self.nodes = torch.randn(1, graph.size + 1, WIDTH, device=device, requires_grad=True)
        self.y = torch.randn(1, QUERIES, WIDTH, device=device, requires_grad=True)

    def beside_literal(self, forward: Callable[[int], Tensor], p: int) -> Row:
        ours, literal = (
            as_in_training(partial(function, p)) for function in (forward, self.literal)
        )
        return alternate(ours, literal, rounds=15)

    def keys(self, p: int) -> Tensor:
        return propagate(self.nodes, self.sparse, self.omega, p)

    def ours(self, p: int) -> Tensor:
        keys = self.keys(p)
        return torch.stack([a(self.y, *a.project(keys, self.nodes), None) for a in self.layers])

    def literal(self, p: int) -> Tensor:
        outputs = []
        for layer in self.layers:
            keys, values = layer.project(self.nodes, self.nodes)
            beta = alpha = layer.queries(self.y, 1) @ keys.mT * layer.scale  # equation 1
            for _ in range(p):
                beta = self.omega * beta @ self.dense.T + (1 - self.omega) * alpha  # equation 2
            outputs.append((beta.softmax(dim=-1) @ values).transpose(1, 2).flatten(2))
        return torch.stack(outputs)

    def projections(self, _: int) -> Tensor:
        parts = [(a.query(self.y), a.key(self.nodes), a.value(self.nodes)) for a in self.layers]
        return torch.cat([part for layer_parts in parts for part in layer_parts], dim=1)
