"""One example as the models take it: subword ids, and a graph over them."""

from dataclasses import dataclass, field, replace

import numpy as np


@dataclass(frozen=True)
class Graph:
    size: int
    # Link m adds `weights[m]` of subword `tokens[m]` to node `nodes[m]`. Sorted by node.
    nodes: np.ndarray  # [M]
    tokens: np.ndarray  # [M]
    weights: np.ndarray  # [M]
    edges: np.ndarray  # [E, 2], before augmentation
    edge_types: np.ndarray  # [E]
    sentences: np.ndarray  # [size]
    labels: np.ndarray | None = None  # [size], in frame graphs
    # The attributes of a user's graph. A type indexes this graph's own list of names.
    edge_type_names: np.ndarray | None = None
    edge_weights: np.ndarray | None = None  # [E]
    node_types: np.ndarray | None = None  # [size]
    node_type_names: np.ndarray | None = None
    label_nodes: np.ndarray | None = None  # [L], sorted: the node of each subword of a label
    label_tokens: np.ndarray | None = None  # [L], its id in the vocabulary
    features: np.ndarray | None = None  # [size, F]

    def with_edges(self, edges: np.ndarray, kept: np.ndarray | slice) -> "Graph":
        """Replace the edges with others, which take the attributes of the `kept` ones."""
        weights = None if self.edge_weights is None else self.edge_weights[kept]
        return replace(self, edges=edges, edge_types=self.edge_types[kept], edge_weights=weights)


@dataclass
class Attributes:
    """What a model reads of a graph beside its spans and edges, as its training split had it."""

    edge_types: list[str] = field(default_factory=list)
    edge_weights: bool = False
    node_types: list[str] = field(default_factory=list)
    node_labels: bool = False
    node_features: int = 0  # their number

    @property
    def names(self) -> list[str]:
        return [name for name, value in vars(self).items() if value]

    def edge_type_ids(self, graph: Graph) -> np.ndarray:
        """Number the edges' types from 1. An edge with none, or with one that is new, gets 0."""
        return _ids(self.edge_types, graph.edge_type_names, graph.edge_types, len(graph.edges))

    def node_type_ids(self, graph: Graph) -> np.ndarray:
        return _ids(self.node_types, graph.node_type_names, graph.node_types, graph.size)

    def new_types(self, graph: Graph) -> set[str]:
        """Collect the graph's types that the training split lacked, where it had any."""
        lists = (self.edge_types, graph.edge_type_names), (self.node_types, graph.node_type_names)
        pairs = ((known, names) for known, names in lists if known and names is not None)
        return {name for known, names in pairs for name in {*names} - {"", *known}}


def _ids(
    known: list[str], names: np.ndarray | None, types: np.ndarray | None, count: int
) -> np.ndarray:
    if names is None or types is None:
        return np.zeros(count, np.int64)
    numbers = {name: number for number, name in enumerate(known, start=1)}
    return np.array([numbers.get(name, 0) for name in names], np.int64)[types]


@dataclass
class Inventory:
    """The numbers of edge types and labels in frame graphs.

    Label 0 is the root's. The frames' labels follow, and then the elements'.
    """

    edge_types: int
    frames: int
    labels: int
    width: int  # of the definitions' vectors


@dataclass(frozen=True)
class Encoded:
    source: np.ndarray  # [S], with its special tokens
    target: np.ndarray  # [T], without any
    graph: Graph | None = None
    trailing: int = 0  # how many of the source's last tokens are the prompt's


@dataclass
class SpecialTokens:
    pad: int
    end: int
    prefix: list[int]  # what the decoder reads before the first word of a summary
    opening: int | None = None  # of a source
