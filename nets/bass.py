"""BASS (Wu et al., 2021): the decoder attends to a semantic graph as well as to the text."""

from collections.abc import Sequence
from dataclasses import replace

from nets.augmentation import augment
from nets.batches import Batch
from nets.cache import Attended, Memory
from nets.controls import controlled
from nets.examples import Encoded
from nets.graph_encoder import GraphEncoder
from nets.layers import LayerConfig
from nets.scatter import propagate
from nets.seq2seq import Architecture, Seq2Seq
from nets.settings import ENCODER_DECODERS


class Bass(Seq2Seq):
    def __init__(self, architecture: Architecture) -> None:
        settings, like = architecture.settings, architecture.decoder.layer
        inherited = settings.pretrained and architecture.encoder["model_type"] in ENCODER_DECODERS
        super().__init__(architecture, fusion="add" if inherited else "concatenate")
        layer = LayerConfig(
            like.width, like.heads, like.head_width, settings.feed_forward, settings.dropout
        )
        self.graph_encoder = GraphEncoder(layer, settings.graph_layers)

    def collate(self, examples: Sequence[Encoded]) -> Batch:
        batch = super().collate(examples)
        settings, seed = self.architecture.augmentation, self.architecture.seed
        graphs = [controlled(e.graph, e.source, settings, seed) for e in examples if e.graph]
        if len(graphs) < len(examples):
            raise ValueError("BASS needs a graph, which may be empty, for every example.")
        return replace(batch, graph=augment(graphs, batch.source.shape[1], settings))

    def encode(self, batch: Batch) -> Memory:
        text, graph, settings = super().encode(batch), batch.graph, self.architecture.settings
        if graph is None:
            return text
        nodes = self.graph_encoder(text.tokens.values, graph)  # section 4.2
        keys = propagate(nodes, graph.adjacency, settings.omega, settings.propagation_steps)
        # Softmax needs a key. An empty graph offers its masked slots, whose values are zero.
        mask = graph.mask | ~graph.mask.any(dim=1, keepdim=True)
        return Memory(text.tokens, Attended(keys, nodes, mask[:, None, None]))
