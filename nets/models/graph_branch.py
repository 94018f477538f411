"""The part of BASS that is the same on every backbone: from graphs to the nodes' keys."""

from collections.abc import Sequence

from torch import Tensor

from nets.data.augmentation import GraphBatch, augment
from nets.data.batches import Batch
from nets.data.controls import controlled
from nets.data.examples import Encoded
from nets.models.graph_encoder import GraphEncoder
from nets.models.summariser import Architecture
from nets.modules.configs import LayerConfig
from nets.modules.memory import KeysValues
from nets.modules.scatter import Scatter


def graph_encoder_of(architecture: Architecture) -> GraphEncoder:
    settings, decoder = architecture.settings, architecture.decoder.layer
    layer = LayerConfig(
        decoder.width, decoder.heads, decoder.head_width, settings.feed_forward, settings.dropout
    )
    return GraphEncoder(layer, settings.graph_layers, architecture.attributes)


def collate_graphs(
    examples: Sequence[Encoded], batch: Batch, architecture: Architecture
) -> GraphBatch:
    settings = architecture.augmentation
    graphs = [controlled(example, settings, architecture.seed) for example in examples]
    return augment(graphs, batch.source.ids.shape[1], settings, architecture.attributes)


def node_memory(keys: Tensor, nodes: Tensor, graph: GraphBatch) -> KeysValues:
    # Softmax needs a key. An empty graph offers its masked slots, whose values are zero.
    mask = graph.mask | ~graph.mask.any(dim=1, keepdim=True)
    return KeysValues(keys, nodes, mask[:, None, None])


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
