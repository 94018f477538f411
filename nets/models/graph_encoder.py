"""BASS's graph encoder: Transformer layers in which a node attends to its neighbours only."""

import torch
from torch import Tensor, nn

from nets.data.augmentation import GraphBatch
from nets.data.examples import Attributes
from nets.models.attribute_embeddings import NodeEmbeddings, RelationEmbeddings
from nets.modules.configs import LayerConfig
from nets.modules.edge_attention import Pairs
from nets.modules.layers import Attention, FeedForward, make_norm

# Dense masked attention beats attention along edges up to this many mask cells for each edge.
# On an H100 it was still 2.6 times as quick at the most that was tried, for a quarter more memory.
MASK_CELLS = {"cpu": 25, "cuda": 1400}


class GraphLayer(nn.Module):
    def __init__(self, config: LayerConfig, edge_types: int = 0) -> None:
        super().__init__()
        self.attention, self.attention_norm = Attention(config), make_norm(config)
        self.feed_forward, self.feed_norm = FeedForward(config), make_norm(config)
        self.dropout = nn.Dropout(config.dropout)
        self.relations = RelationEmbeddings(edge_types, config) if edge_types else None

    def forward(self, nodes: Tensor, neighbours: Pairs | Tensor) -> Tensor:
        x = self.attention_norm(nodes)
        if isinstance(neighbours, Pairs):
            attended = self.attention.along(
                x, neighbours, self.relations() if self.relations else None
            )
        else:
            attended = self.attention(x, *self.attention.project(x, x), neighbours)
        nodes = nodes + self.dropout(attended)
        return nodes + self.dropout(self.feed_forward(self.feed_norm(nodes)))


class GraphEncoder(nn.Module):
    def __init__(self, config: LayerConfig, layers: int, reads: Attributes | None = None) -> None:
        super().__init__()
        # Backbones' outputs differ in scale by an order of magnitude; new layers expect about 1.
        self.input_norm = make_norm(config)
        self.supernode = nn.Embedding(1, config.width)
        edge_types = len(reads.edge_types) if reads else 0
        self.layers = nn.ModuleList(GraphLayer(config, edge_types) for _ in range(layers))
        self.norm = make_norm(config)
        self.attributes = NodeEmbeddings(reads, config.width) if reads else None

    def forward(
        self, tokens: Tensor, graph: GraphBatch, vocabulary: Tensor | None = None
    ) -> Tensor:
        """Encode tokens [B, S, D] as nodes [B, N, D], with zeros in masked slots.

        A model that reads attributes takes the backbone's embeddings, [V, D], for the labels.
        """
        nodes = self.input_norm(graph.pooling(tokens)[:, 1:])
        nodes = torch.cat([self.supernode.weight.expand(len(nodes), 1, -1), nodes], dim=1)
        if self.attributes and graph.nodes:
            nodes = self.attributes(nodes, graph.nodes, vocabulary)
        cells = graph.mask.numel() * nodes.shape[1]
        most = MASK_CELLS["cpu" if nodes.is_cpu else "cuda"]
        pairs = graph.pairs
        is_plain = pairs and pairs.weights is None and not pairs.relations  # a mask says it all
        dense = pairs is None or (is_plain and cells <= most * len(pairs.rows))
        neighbours = graph.neighbours[:, None] if dense else pairs
        for layer in self.layers:
            nodes = layer(nodes, neighbours)
        return self.norm(nodes) * graph.mask[..., None]

    def init_as_identity(self) -> None:
        """Zero each layer's output projections, so that it starts as the identity."""
        for layer in self.layers:
            for last in ("attention.output", "feed_forward.down"):
                for weight in layer.get_submodule(last).parameters():
                    nn.init.zeros_(weight)

    @torch.no_grad()
    def init_neighbour_mean(self) -> None:
        """Make the first layer add half the mean of each node's neighbours to it.

        After `init_as_identity` no edge affects a node's state, so nothing downstream has a
        gradient towards reading one. The supernode starts at zero: every node would take in a
        random one, and propagation would sum that into keys that draw all attention to the hubs.
        """
        nn.init.zeros_(self.supernode.weight)
        for layer in self.layers[:1]:
            nn.init.zeros_(layer.get_parameter("attention.query.weight"))
            nn.init.zeros_(layer.get_parameter("attention.value.bias"))
            for projection in "key", "value", "output":
                nn.init.eye_(layer.get_parameter(f"attention.{projection}.weight"))
            layer.get_parameter("attention.output.weight").mul_(0.5)
