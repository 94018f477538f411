"""BASS (Wu et al., 2021): the decoder attends to a semantic graph as well as to the text."""

import re
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from nets.data.augmentation import GraphBatch
from nets.data.batches import Batch
from nets.data.examples import Encoded
from nets.models.graph_branch import collate_graphs, graph_encoder_of, node_memory, propagate
from nets.models.seq2seq import Seq2Seq
from nets.models.summariser import Architecture
from nets.modules.decoder import Fusion
from nets.modules.layers import root_mean_square
from nets.modules.memory import Memory
from nets.modules.randomness import forked_rng

# Propagation leaves a node about a third of its own key, which would blur the copied attention.
KEY_GAIN = 3
# Learning-rate multipliers for the gates, and for the graph encoder's queries and keys.
RATE_FACTORS = {r"graph_gate\.": 3, r"^graph_encoder\..*\.attention\.(query|key)\.": 4}


class Bass(Seq2Seq):
    def __init__(self, architecture: Architecture) -> None:
        fusion: Fusion = "add" if architecture.inherits_decoder else "concatenate"
        super().__init__(architecture, "gate" if architecture.starts_quickly else fusion)
        self.graph_encoder = graph_encoder_of(architecture)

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
        return replace(batch, graph=collate_graphs(examples, batch, self.architecture))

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
        return Memory(text.tokens, node_memory(keys, nodes, graph))

    def propagate(self, nodes: Tensor, graph: GraphBatch) -> Tensor:
        """Turn node states, [B, N, D], into the states from which their keys are taken."""
        settings = self.architecture.settings
        return propagate(nodes, graph.adjacency, settings.omega, settings.propagation_steps)
