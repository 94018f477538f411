"""DG-ABS's dual graph encoder and its fusion module."""

import torch
from torch import Tensor, nn

from nets.data.frame_batches import FrameBatch
from nets.modules.scatter import scatter_softmax, scatter_sum

# In equation 4, a state of size 1 scores √d with itself, and so leaves its neighbours no attention.
STATE_SIZE = 0.2
# Equation 5 is a sum over the sentence, which a node's own state enters only through a sigmoid.
OWN_GAIN = 8


class TypedLinear(nn.Module):
    """One weight matrix for each type of edge."""

    def __init__(self, types: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(types, width, width))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=self.weight.shape[1] ** -0.5)

    def forward(self, messages: Tensor, counts: list[int]) -> Tensor:
        """Map [E, D], sorted by type, to [E, D]."""
        typed = zip(messages.split(counts), self.weight.unbind(), strict=True)
        return torch.cat([own @ weight for own, weight in typed if len(own)])


class RelationLayer(nn.Module):
    def __init__(self, width: int, edge_types: int, *, gated: bool) -> None:
        super().__init__()
        self.relations = TypedLinear(2 * edge_types + 1, width)
        self.gate = nn.GRUCell(width, width) if gated else None

    def forward(self, nodes: Tensor, graph: FrameBatch) -> Tensor:
        size, width = nodes.shape
        senders, receivers = (nodes.index_select(0, end) for end in graph.edges)  # [E, D]
        scores = (senders * receivers).sum(dim=1) * width**-0.5
        alpha = scatter_softmax(scores, graph.edges[1], size)  # equation 4
        messages = self.relations(alpha[:, None] * senders, graph.type_counts)
        received = scatter_sum(messages, graph.edges[1], size)  # equation 3
        return received.relu() if self.gate is None else self.gate(received, nodes)

    def start_listening(self) -> None:
        """Scale messages up for states of `STATE_SIZE`, and leave them to the neighbours."""
        self.relations.weight.mul_(4 if self.gate is None else 8)
        if self.gate is not None:  # whose update gate keeps most of a node's own state
            self.relations.weight[-1].zero_()  # the self-loops'
            self.gate.bias_ih.chunk(3)[1].fill_(1)


class Branch(nn.Module):
    """The encoder of one of the two graphs."""

    def __init__(self, inputs: int, width: int, layers: list[RelationLayer], dropout: float):
        super().__init__()
        self.resize = nn.Identity() if inputs == width else nn.Linear(inputs, width)
        self.norm, self.dropout = nn.LayerNorm(width), nn.Dropout(dropout)
        self.layers = nn.ModuleList(layers)

    def forward(self, nodes: Tensor, graph: FrameBatch) -> Tensor:
        nodes = self.norm(self.resize(nodes))
        for layer in self.layers:
            nodes = layer(self.dropout(nodes), graph)
        return nodes

    def start_listening(self) -> None:
        self.norm.weight.fill_(STATE_SIZE)
        for layer in self.layers:
            layer.start_listening()  # type: ignore[operator]


class Enrichment(nn.Module):
    """Each node of one graph gathers from all of the other graph's nodes in its sentence."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own, self.other = (nn.Linear(width, width, bias=False) for _ in range(2))

    def forward(self, own: Tensor, other: Tensor, pairs: Tensor) -> Tensor:
        t, j = pairs
        scores = self.own(own).index_select(0, t) + self.other(other).index_select(0, j)
        gathered = scores.sigmoid() * other.index_select(0, j)  # equation 6
        return scatter_sum(gathered, t, len(own))  # equation 5


class Fusion(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.scenario, self.words = Enrichment(width), Enrichment(width)
        self.gate = nn.Linear(2 * width, width)

    def start_selective(self) -> None:
        for enrichment in self.scenario, self.words:
            enrichment.own.weight.mul_(OWN_GAIN)

    def forward(self, scenario: Tensor, words: Tensor, pairs: Tensor) -> Tensor:
        hat, check = self.scenario(scenario, words, pairs), self.words(words, scenario, pairs)
        u = self.gate(torch.cat([hat, check], dim=1)).sigmoid()  # equation 7
        return (1 - u) * hat + u * check  # equation 8
