"""BASS (Wu et al., 2021): the decoder attends to a semantic graph as well as to the text."""

import re
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from nets.data.augmentation import GraphBatch, augment
from nets.data.batches import Batch
from nets.data.controls import controlled
from nets.data.examples import Encoded
from nets.models.graph_encoder import GraphEncoder
from nets.models.seq2seq import Architecture, Seq2Seq
from nets.modules.configs import LayerConfig
from nets.modules.decoder import Fusion
from nets.modules.layers import root_mean_square
from nets.modules.memory import KeysValues, Memory
from nets.modules.randomness import forked_rng
from nets.modules.scatter import Scatter

# Propagation leaves a node about a third of its own key, which would blur the copied attention.
KEY_GAIN = 3
# Learning-rate multipliers for the gates, and for the graph encoder's queries and keys.
RATE_FACTORS = {r"graph_gate\.": 3, r"^graph_encoder\..*\.attention\.(query|key)\.": 4}


class Bass(Seq2Seq):
    def __init__(self, architecture: Architecture) -> None:
        settings, decoder_layer = architecture.settings, architecture.decoder.layer
        fusion: Fusion = "add" if architecture.inherits_decoder else "concatenate"
        super().__init__(architecture, "gate" if architecture.starts_quickly else fusion)
        layer = LayerConfig(
            decoder_layer.width,
            decoder_layer.heads,
            decoder_layer.head_width,
            settings.feed_forward,
            settings.dropout,
        )
        self.graph_encoder = GraphEncoder(layer, settings.graph_layers, architecture.attributes)

    @torch.no_grad()
    def init_weights(self, loaded: set[str]) -> set[str]:
        """Initialise a pretrained decoder's graph attention as a copy of its text attention.

        Random graph attention is nearly uniform, so a short training gets only a constant from it.
        """
        loaded = super().init_weights(loaded)
        if not self.architecture.inherits_decoder or "graph_encoder.norm.weight" in loaded:
            return loaded
        self.graph_encoder.init_as_identity()
        copies = {name: p for name, p in self.named_parameters() if ".graph_attention." in name}
        for name, weight in copies.items():
            weight.copy_(self.get_parameter(name.replace(".graph_attention.", ".text_attention.")))
        if not self.architecture.starts_quickly:
            return loaded | set(copies)
        self.graph_encoder.init_neighbour_mean()
        for name in copies:
            if name.endswith(".key.weight"):
                copies[name].mul_(KEY_GAIN)
        # The fusion weights count as pretrained: at the learning rate of new weights, they
        # destabilise BART's decoder within ten steps.
        fusion = {name for name, _ in self.named_parameters() if ".fuse." in name}
        return loaded | set(copies) | fusion

    def rate_factors(self) -> dict[str, float]:
        return {
            name: factor
            for name, _ in self.named_parameters()
            for pattern, factor in RATE_FACTORS.items()
            if self.architecture.starts_quickly and re.search(pattern, name)
        }

    def collate(self, examples: Sequence[Encoded]) -> Batch:
        batch = super().collate(examples)
        settings, seed = self.architecture.augmentation, self.architecture.seed
        graphs = [controlled(example, settings, seed) for example in examples]
        length, attributes = batch.source.ids.shape[1], self.architecture.attributes
        return replace(batch, graph=augment(graphs, length, settings, attributes))

    def encode(self, batch: Batch) -> Memory:
        text, graph = super().encode(batch), batch.graph
        if not isinstance(graph, GraphBatch):
            return text
        with forked_rng(graph.mask.device):
            # Section 4.2.
            nodes = self.graph_encoder(text.tokens.values, graph, self.decoder.embedding)
            if self.architecture.inherits_decoder:
                nodes = nodes * root_mean_square(text.tokens.values, batch.source.mask)
            keys = self.propagate(nodes, graph)
        # Softmax needs a key. An empty graph offers its masked slots, whose values are zero.
        mask = graph.mask | ~graph.mask.any(dim=1, keepdim=True)
        return Memory(text.tokens, KeysValues(keys, nodes, mask[:, None, None]))

    def propagate(self, nodes: Tensor, graph: GraphBatch) -> Tensor:
        """Turn node states, [B, N, D], into the states from which their keys are taken."""
        settings = self.architecture.settings
        return propagate(nodes, graph.adjacency, settings.omega, settings.propagation_steps)


def propagate(nodes: Tensor, adjacency: Scatter, omega: float, steps: int) -> Tensor:
    """Run equation 2 on node states in place of scores.

    Equation 3 is linear, β = P α, and α = (V W_K) q, so β = ((P V) W_K) q. Keys taken from
    P V therefore turn ordinary attention into graph-propagation attention, in every layer, head
    and decoding step, for the price of one propagation per document.
    """
    propagated = nodes
    for _ in range(steps):
        propagated = omega * adjacency(propagated) + (1 - omega) * nodes
    return propagated
