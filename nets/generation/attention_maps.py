"""Measure the decoder's attention to each node, for each token of a summary."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from nets.data.examples import Encoded
from nets.models.summariser import Summariser
from nets.modules.layers import Attention


@torch.inference_mode()
def node_attention(model: Summariser, example: Encoded, summary: list[int]) -> np.ndarray:
    """Average the attention over layers and heads: [T, nodes], without BASS's supernode.

    DG-ABS's decoder attends to tokens alone, so a node has the mean attention of its tokens.
    """

    def named(name: str) -> list[torch.nn.Module]:
        return [module for path, module in model.named_modules() if path.endswith(f".{name}")]

    graph, on_nodes = example.graph, named("graph_attention")
    assert graph is not None
    maps: list[Tensor] = []

    def record(attention: Attention, inputs: tuple[Tensor, ...]) -> None:
        x, keys, _, mask = inputs
        scores = attention.queries(x, len(keys)) @ keys.mT * attention.scale  # [1, H, T, S or N]
        maps.append(scores.masked_fill(~mask, -torch.inf).softmax(dim=-1).mean(dim=1)[0])

    batch = model.collate([replace(example, target=np.array(summary))])
    with ExitStack() as hooks:
        for module in on_nodes or named("text_attention"):
            hooks.enter_context(module.register_forward_pre_hook(record))
        model(batch.to(model.device))
    attention = torch.stack(maps).mean(dim=0).cpu()[batch.scored[:-1]].numpy()
    if on_nodes:
        return attention[:, 1:]
    pooled = np.zeros((graph.size, len(summary)))
    np.add.at(pooled, graph.nodes, graph.weights[:, None] * attention.T[graph.tokens])
    return pooled.T
