"""BASS with heat-kernel diffusion in place of its personalised PageRank."""

import math

from torch import Tensor

from nets import Bass
from nets.data.augmentation import GraphBatch
from nets.models.summariser import Architecture


class HeatKernelBass(Bass):
    def __init__(self, architecture: Architecture, time: float = 1.0, terms: int = 4) -> None:
        super().__init__(architecture)
        self.time, self.terms = time, terms

    def propagate(self, nodes: Tensor, graph: GraphBatch) -> Tensor:
        """Sum the first terms of exp(-t) Σ (t Â)^k / k!, applied to the nodes, [B, N, D]."""
        term = total = nodes * math.exp(-self.time)
        for k in range(1, self.terms + 1):
            term = graph.adjacency(term) * self.time / k
            total = total + term
        return total
