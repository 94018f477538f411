"""The weights through which BASS's graph encoder reads the attributes of nodes and edges."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nets.data.attribute_batches import NodeAttributes
from nets.data.examples import Attributes
from nets.modules.configs import LayerConfig


class NodeEmbeddings(nn.Module):
    """Embeds a node's type, label and features, each at about the size of its words' state."""

    def __init__(self, reads: Attributes, width: int) -> None:
        super().__init__()
        types, features = len(reads.node_types), reads.node_features
        self.types = nn.Embedding(1 + types, width, padding_idx=0) if types else None
        self.labels = nn.Linear(width, width, bias=False) if reads.node_labels else None
        self.features = nn.Linear(features, width, bias=False) if features else None

    def forward(self, nodes: Tensor, attributes: NodeAttributes, vocabulary: Tensor) -> Tensor:
        """Add them to the nodes, [B, N, D]. `vocabulary` is the backbone's embeddings, [V, D]."""
        if self.types and attributes.types is not None:
            nodes = nodes + self.types(attributes.types)
        if self.labels and attributes.labels:
            means = attributes.labels(vocabulary.detach()).view(nodes.shape)
            nodes = nodes + self.labels(F.layer_norm(means, means.shape[-1:], eps=1e-12))
        if self.features and attributes.features is not None:
            # Features come on any scale. This leaves small ones as they are, and tames large ones.
            nodes = nodes + self.features(attributes.features.asinh().to(nodes.dtype))
        return nodes


class RelationEmbeddings(nn.Module):
    """For each type of edge and each direction, a bias for every head and a part of the message."""

    # Adam moves each weight by about the learning rate, which a lone number barely notices.
    BIAS_GAIN = 50
    # An edge has only its share of a node's attention, beside the shortcuts and the supernode.
    MESSAGE_GAIN = 4

    def __init__(self, edge_types: int, config: LayerConfig) -> None:
        super().__init__()
        self.biases = nn.Parameter(torch.empty(2 * edge_types, config.heads))
        self.messages = nn.Parameter(torch.empty(2 * edge_types, config.heads, config.head_width))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.biases)
        nn.init.normal_(self.messages)

    def forward(self) -> tuple[Tensor, Tensor]:
        return self.BIAS_GAIN * self.biases, self.MESSAGE_GAIN * self.messages
