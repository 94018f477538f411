"""One example as the models take it: subword ids, and a graph over them."""

from dataclasses import dataclass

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


@dataclass
class SpecialTokens:
    pad: int
    end: int
    prefix: list[int]  # what the decoder reads before the first word of a summary
    opening: int | None = None  # of a source
