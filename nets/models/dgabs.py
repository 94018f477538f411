"""DG-ABS: two FrameNet graphs enrich the token states that the decoder attends to."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from nets.data.batches import Batch
from nets.data.controls import controlled
from nets.data.examples import Attributes, Encoded, Inventory
from nets.data.frame_batches import FrameBatch, collate_frames
from nets.models.dual_graphs import Branch, Fusion, RelationLayer
from nets.models.seq2seq import Seq2Seq
from nets.models.summariser import Architecture
from nets.modules.layers import ZeroLinear, root_mean_square
from nets.modules.memory import KeysValues, Memory
from nets.modules.randomness import forked_rng
from nets.settings import Augmentation


class DgAbs(Seq2Seq):
    """`definitions` has a row for each label, which is zero until that label is first met."""

    definition_source: Callable[[np.ndarray], np.ndarray] | None = None  # labels to their vectors

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        # A graph without FrameNet's labels has one kind of node. Its edges' type 0 is no type.
        settings, self.reads = architecture.settings, architecture.attributes or Attributes()
        inventory = architecture.inventory or Inventory(1 + len(self.reads.edge_types), 0, 1, 1)
        width, self.inventory = architecture.decoder.layer.width, inventory

        def branch(inputs: int) -> Branch:
            layers = [
                RelationLayer(width, inventory.edge_types, gated=settings.graph_update == "gru")
                for _ in range(settings.graph_layers)
            ]
            return Branch(inputs, width, layers, settings.dropout)

        self.scenario = branch(inventory.width) if settings.frame_graphs != "swrg" else None
        self.words = branch(width) if settings.frame_graphs != "ssg" else None
        self.fusion = Fusion(width) if settings.frame_graphs == "both" else None
        if self.scenario:
            vectors = torch.ones(inventory.labels, inventory.width)
            self.definitions = nn.Parameter(vectors, requires_grad=False)
        self.undefined = np.zeros(inventory.labels, bool)  # on the host, so that no check waits
        self.register_load_state_dict_post_hook(lambda model, _: model.find_undefined())
        # Equation 5 sums over a sentence, so without this the states grow with its length.
        self.norm = nn.LayerNorm(width)
        inherits = architecture.inherits_decoder
        self.fuse = ZeroLinear(width, width) if inherits else nn.Linear(2 * width, width)

    @torch.no_grad()
    def init_weights(self, loaded: set[str]) -> set[str]:
        """On a pretrained decoder, initialise so that edges matter and nodes stay distinct."""
        if self.architecture.starts_quickly and "fuse.weight" not in loaded:
            for branch in filter(None, (self.scenario, self.words)):
                branch.init_strong_messages()
            if self.fusion:
                self.fusion.init_selective()
        return super().init_weights(loaded)

    def collate(self, examples: Sequence[Encoded]) -> Batch:
        batch, settings = super().collate(examples), self.architecture.augmentation
        graphs = [controlled(e, settings, self.seed, self.inventory) for e in examples]
        if not self.architecture.inventory:
            graphs = [replace(g, edge_types=self.reads.edge_type_ids(g)) for g in graphs]
        length, complete = batch.source.ids.shape[1], settings.edges == "complete"
        frames = collate_frames(graphs, length, self.inventory.edge_types, complete=complete)
        self.define(frames.labels.numpy())
        return replace(batch, graph=frames)

    def labels_of(self, examples: Iterable[Encoded], *, random_nodes: bool = False) -> np.ndarray:
        """List the labels that batches of these examples have, or would with random nodes."""
        nodes = "random" if random_nodes else self.architecture.augmentation.nodes
        settings, used = Augmentation(nodes), np.arange(self.inventory.labels) == 0  # node 0's
        for example in examples:
            labels = controlled(example, settings, self.seed, self.inventory).labels
            used[0 if labels is None else labels] = True
        return np.flatnonzero(used)

    def define(self, labels: np.ndarray) -> None:
        """Fill in the rows of `definitions` that these labels lack."""
        if not len(new := np.unique(labels[self.undefined[labels]])):
            return
        if not self.definition_source:
            raise ValueError(
                f"The model has no vector for FrameNet's label {new[0]}, which its corpus lacked. "
                "Load it with orchestrator.Summarizer, or set its definition_source."
            )
        vectors = torch.as_tensor(self.definition_source(new))
        self.definitions.detach()[new] = vectors.to(self.definitions)
        self.undefined[new] = False

    def find_undefined(self) -> None:
        """Note the rows that are zero. A subclass has none, as it may read or train any row."""
        if not self.architecture.subclass and self.scenario:
            self.undefined = ~self.definitions.any(dim=1).cpu().numpy()

    def copy_weights(self, weights: Mapping[str, Tensor]) -> None:
        super().copy_weights(weights)
        self.find_undefined()

    def encode(self, batch: Batch) -> Memory:
        text, graph = super().encode(batch).tokens, batch.graph
        x, h = text.values, torch.zeros_like(text.values)  # equation 1
        if isinstance(graph, FrameBatch):
            with forked_rng(x.device):
                h = graph.spreading(self.nodes(x.flatten(0, 1), graph)).view_as(x)
        if self.architecture.starts_quickly:
            h = h * root_mean_square(x, batch.source.mask)
        inherits = self.architecture.inherits_decoder
        c = x + self.fuse(h) if inherits else self.fuse(torch.cat([x, h], dim=-1))  # equation 9
        return Memory(KeysValues(c, c, text.mask))

    def nodes(self, tokens: Tensor, graph: FrameBatch) -> Tensor:
        """Encode the nodes, from tokens [B·S, D] to [N, D]."""
        states = []
        if self.scenario:
            states.append(self.scenario(self.definitions[graph.labels], graph))
        if self.words:
            states.append(self.words(graph.pooling(tokens), graph))  # equation 2
        return self.norm(self.fusion(*states, graph.pairs) if self.fusion else states[0])
