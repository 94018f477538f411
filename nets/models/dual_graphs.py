"""DG-ABS's dual graph encoder and its fusion module."""

import torch
from torch import Tensor, nn

from nets.data.frame_batches import FrameBatch
from nets.modules.scatter import scatter_softmax, scatter_sum, upcast

# In equation 4, a state of size 1 scores √d with itself, and so leaves its neighbours no attention.
STATE_SIZE = 0.2
# Equation 5 is a sum over the sentence, which a node's own state enters only through a sigmoid.
SELF_GAIN = 8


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
        return torch.cat([group @ weight for group, weight in typed if len(group)])


class RelationLayer(nn.Module):
    """One round of message passing, with attention and a weight matrix for each edge type."""

    def __init__(self, width: int, edge_types: int, *, gated: bool) -> None:
        super().__init__()
        self.relations = TypedLinear(2 * edge_types + 1, width)
        self.gate = nn.GRUCell(width, width) if gated else None

    def forward(self, nodes: Tensor, graph: FrameBatch) -> Tensor:
        if graph.complete_sizes:
            received = self._from_all_nodes(nodes, graph.complete_sizes)
        else:
            received = self._along_edges(nodes, graph)
        return received.relu() if self.gate is None else self.gate(received, nodes)

    def _along_edges(self, nodes: Tensor, graph: FrameBatch) -> Tensor:
        size, width = nodes.shape
        senders, receivers = (nodes.index_select(0, end) for end in graph.edges)  # [E, D]
        scores = (senders * receivers).sum(dim=1) * width**-0.5
        alpha = scatter_softmax(scores, graph.edges[1], size)  # equation 4
        messages = self.relations(alpha[:, None] * senders, graph.type_counts)
        return scatter_sum(messages, graph.edges[1], size)  # equation 3

    def _from_all_nodes(self, nodes: Tensor, sizes: list[int]) -> Tensor:
        """Do the same in complete graphs, where an edge of type 0 leads to each later node."""
        sums = []
        for x in nodes.split(sizes):
            alpha = upcast(x @ x.T * x.shape[1] ** -0.5).softmax(dim=1)  # [receiver, sender]
            by_type = alpha.tril(-1) @ x, alpha.triu(1) @ x, alpha.diagonal()[:, None] * x
            sums.append(torch.cat(by_type, dim=1))  # [n, 3·D]
        weight = self.relations.weight
        forward, reverse, loop = weight[0], weight[len(weight) // 2], weight[-1]
        return upcast(torch.cat(sums) @ torch.cat([forward, reverse, loop]))

    def init_strong_messages(self) -> None:
        """Scale messages up to suit states of `STATE_SIZE`.

        A GRU's update gate keeps most of a node's state, so with one the self-loops send nothing.
        """
        self.relations.weight.mul_(4 if self.gate is None else 8)
        if self.gate is not None:
            self.relations.weight[-1].zero_()  # the self-loops' matrix
            self.gate.bias_ih.chunk(3)[1].fill_(1)  # the update gate's bias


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

    def init_strong_messages(self) -> None:
        self.norm.weight.fill_(STATE_SIZE)
        for layer in self.layers:
            layer.init_strong_messages()  # type: ignore[operator]


class Enrichment(nn.Module):
    """Each node of one graph gathers from all of the other graph's nodes in its sentence."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # The attributes' names are keys in saved models.
        self.own, self.other = (nn.Linear(width, width, bias=False) for _ in range(2))

    def forward(self, nodes: Tensor, other_nodes: Tensor, pairs: Tensor) -> Tensor:
        t, j = pairs
        scores = self.own(nodes).index_select(0, t) + self.other(other_nodes).index_select(0, j)
        gathered = scores.sigmoid() * other_nodes.index_select(0, j)  # equation 6
        return scatter_sum(gathered, t, len(nodes))  # equation 5


class Fusion(nn.Module):
    """Enriches each graph's nodes from the other graph, and mixes the two by a gate."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.scenario, self.words = Enrichment(width), Enrichment(width)
        self.gate = nn.Linear(2 * width, width)

    def init_selective(self) -> None:
        """Scale up a node's say in what it gathers, so that a sentence's nodes stay distinct."""
        for enrichment in self.scenario, self.words:
            enrichment.own.weight.mul_(SELF_GAIN)

    def forward(self, scenario: Tensor, words: Tensor, pairs: Tensor) -> Tensor:
        hat, check = self.scenario(scenario, words, pairs), self.words(words, scenario, pairs)
        u = self.gate(torch.cat([hat, check], dim=1)).sigmoid()  # equation 7
        return (1 - u) * hat + u * check  # equation 8
