"""Measure the decoder's attention to each node, for each token of a summary."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from nets.data.examples import Encoded
from nets.models.seq2seq import Seq2Seq
from nets.modules.layers import Attention


@torch.inference_mode()
def node_attention(model: Seq2Seq, example: Encoded, summary: list[int]) -> np.ndarray:
    """Average the attention over layers and heads: [T, nodes], without BASS's supernode.

    DG-ABS's decoder attends to tokens alone, so a node has the mean attention of its tokens.
    """
    graph, on_nodes = example.graph, bool(model.decoder.layers[0].fusion)
    assert graph is not None
    maps: list[Tensor] = []

    def record(attention: Attention, inputs: tuple[Tensor, ...]) -> None:
        x, keys, _, mask = inputs
        scores = attention.queries(x, len(keys)) @ keys.mT * attention.scale  # [1, H, T, S or N]
        maps.append(scores.masked_fill(~mask, -torch.inf).softmax(dim=-1).mean(dim=1)[0])

    name = "graph_attention" if on_nodes else "text_attention"
    batch = model.collate([replace(example, target=np.array(summary))])
    with ExitStack() as hooks:
        for layer in model.decoder.layers:
            hooks.enter_context(getattr(layer, name).register_forward_pre_hook(record))
        model(batch.to(model.decoder.embedding.device))
    attention = torch.stack(maps).mean(dim=0).cpu()[batch.scored[:-1]].numpy()
    if on_nodes:
        return attention[:, 1:]
    pooled = np.zeros((graph.size, len(summary)))
    np.add.at(pooled, graph.nodes, graph.weights[:, None] * attention.T[graph.tokens])
    return pooled.T
