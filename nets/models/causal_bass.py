"""BASS on a causal model: the summary's positions attend to the graph through gated adapters.

The nodes are pooled from the source's states halfway up the layers, and adapters follow some of the
layers above. They change the summary's positions alone, so one forward pass does it all.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nets.data.augmentation import GraphBatch
from nets.data.batches import CausalBatch
from nets.data.examples import Encoded
from nets.models.causal import CausalLM
from nets.models.graph_branch import collate_graphs, graph_encoder_of, node_memory, propagate
from nets.models.summariser import Architecture
from nets.modules.configs import LayerConfig
from nets.modules.layers import Attention, HeadGate
from nets.modules.memory import KeysValues
from nets.modules.randomness import forked_rng

LAYER_ADAPTERS = 3
CONTEXT_SHARE = 0.5  # of a token's state, beside its row of the output layer
# What an open gate adds, as a share of the states' own size. Much more disturbs the backbone.
LAYER_GAIN, OUTPUT_GAIN = 0.2, 0.1
GATE_RATE_FACTOR = 3


class GraphAdapter(nn.Module):
    """Attention from the summary to the nodes, behind a gate that starts shut."""

    def __init__(self, config: LayerConfig, gain: float) -> None:
        super().__init__()
        self.gain = gain
        self.graph_attention = Attention(replace(config, bias=False), project_output=False)
        self.graph_gate = HeadGate(config.heads)
        self.output = nn.Linear(config.heads * config.head_width, config.width, bias=False)

    def project(self, nodes: KeysValues) -> KeysValues:
        return KeysValues(*self.graph_attention.project(nodes.keys, nodes.values), nodes.mask)

    def forward(self, states: Tensor, nodes: KeysValues) -> Tensor:
        """Compute what is added to the states, [B, T, D], on the scale that each has."""
        scale = states.detach().float().square().mean(dim=-1, keepdim=True).sqrt()
        queries = F.layer_norm(states, states.shape[-1:])
        attended = self.graph_attention(queries, nodes.keys, nodes.values, nodes.mask)
        return (self.gain * scale * self.output(self.graph_gate(attended))).to(states.dtype)


class CausalBass(CausalLM):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        layer, depth = architecture.decoder.layer, architecture.decoder.layers
        if self.backbone.get_output_embeddings().in_features != layer.width:
            raise ValueError("bass needs a backbone whose embeddings are as wide as its layers")
        self.graph_encoder = graph_encoder_of(architecture)
        self.pooled_layer = max(depth // 2 - 1, 0)
        places = np.linspace(self.pooled_layer, depth - 1, LAYER_ADAPTERS, endpoint=False)
        self.adapted_layers = sorted({*places.astype(int).tolist()})
        self.adapters = nn.ModuleList(GraphAdapter(layer, LAYER_GAIN) for _ in self.adapted_layers)
        whole = replace(layer, heads=1, head_width=layer.width)
        self.output_adapter = GraphAdapter(whole, OUTPUT_GAIN)

    @torch.no_grad()
    def init_weights(self, loaded: set[str]) -> set[str]:
        """Start each adapter's projections as identities.

        A node's state holds its words' rows of the output layer. So the output adapter attends to a
        node as much as the model expects its words, and then raises those words' logits.
        """
        if "graph_encoder.norm.weight" in loaded:
            return loaded
        self.graph_encoder.init_as_identity()
        self.graph_encoder.init_neighbour_mean()
        for adapter in *self.adapters, self.output_adapter:
            for weight in *adapter.graph_attention.parameters(), adapter.output.weight:
                nn.init.eye_(weight)
        return loaded

    def rate_factors(self) -> dict[str, float]:
        return {n: GATE_RATE_FACTOR for n, _ in self.named_parameters() if ".graph_gate." in n}

    def collate(self, examples: Sequence[Encoded]) -> CausalBatch:
        batch = super().collate(examples)
        return replace(batch, graph=collate_graphs(examples, batch, self.architecture))

    def branch(self, batch: CausalBatch, source_rows: Tensor) -> "GraphReader | None":
        return GraphReader(self, batch, source_rows) if batch.graph else None

    def layers(self) -> nn.ModuleList:
        """Find the backbone's stack of layers, which each architecture names in its own way."""
        depth, modules = self.architecture.decoder.layers, self.backbone.get_decoder().modules()
        return next(m for m in modules if isinstance(m, nn.ModuleList) and len(m) == depth)

    def encode_nodes(self, states: Tensor, batch: CausalBatch) -> KeysValues:
        """Encode the nodes from the sources' states, [B, S, D]."""
        graph, settings = batch.graph, self.architecture.settings
        assert isinstance(graph, GraphBatch)
        vocabulary, mask = self.backbone.get_output_embeddings().weight, batch.source.mask
        words = F.embedding(batch.source.ids, vocabulary.detach())
        tokens = _centred(words, mask) + CONTEXT_SHARE * _centred(states, mask)
        with forked_rng(mask.device):
            nodes = self.graph_encoder(tokens, graph, vocabulary)
        keys = propagate(nodes, graph.adjacency, settings.omega, settings.propagation_steps)
        return node_memory(keys, nodes, graph)


class GraphReader:
    """One batch's nodes, which the first forward pass encodes and every pass attends to."""

    def __init__(self, model: CausalBass, batch: CausalBatch, source_rows: Tensor) -> None:
        self.model, self.batch, self.source_rows = model, batch, source_rows
        self.nodes: dict[nn.Module, KeysValues] = {}  # as each adapter has projected them

    @contextmanager
    def in_layers(self, rows: Tensor) -> Iterator[None]:
        model, layers = self.model, self.model.layers()
        with ExitStack() as hooks:
            if not self.nodes:
                hooks.enter_context(layers[model.pooled_layer].register_forward_hook(self._encode))
            for index, adapter in zip(model.adapted_layers, model.adapters, strict=True):
                adapt = partial(self._adapt, adapter, rows)
                hooks.enter_context(layers[index].register_forward_hook(adapt))
            yield

    def at_output(self, states: Tensor) -> Tensor:
        adapter = self.model.output_adapter
        return states + adapter(states, self.nodes[adapter])

    def keep(self, sources: Tensor) -> None:
        self.nodes = {adapter: nodes.select(sources) for adapter, nodes in self.nodes.items()}

    def _encode(self, _: nn.Module, __: Any, output: Any) -> None:
        nodes = self.model.encode_nodes(_states(output).flatten(0, 1)[self.source_rows], self.batch)
        adapters = (m for m in self.model.modules() if isinstance(m, GraphAdapter))
        self.nodes = {adapter: adapter.project(nodes) for adapter in adapters}

    def _adapt(self, adapter: nn.Module, rows: Tensor, _: nn.Module, __: Any, output: Any) -> Any:
        states = _states(output)
        flat = states.flatten(0, 1)
        added = adapter(flat[rows], self.nodes[adapter]).flatten(0, 1)
        states = flat.index_add(0, rows.flatten(), added).view_as(states)
        return states if isinstance(output, Tensor) else (states, *output[1:])


def _states(output: Any) -> Tensor:
    """Take the states from a layer's output, which in some architectures is a tuple."""
    return output if isinstance(output, Tensor) else output[0]


def _centred(states: Tensor, mask: Tensor) -> Tensor:
    """Normalise states [B, S, D], without the large part that all of a source's tokens share."""
    states = F.layer_norm(states.float(), states.shape[-1:]) * mask[..., None]
    mean = states.sum(dim=1, keepdim=True) / mask.sum(dim=1)[:, None, None]
    return F.layer_norm(states - mean, states.shape[-1:])
