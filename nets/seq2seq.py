"""A backbone's encoder with our decoder: the model without a graph, and the base of the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor
from torch.nn import functional as F

from nets.backbones import build_encoder
from nets.batches import Batch, collate_text
from nets.cache import Attended, Memory
from nets.decoder import Decoder, DecoderConfig, Fusion
from nets.examples import Encoded, Inventory, SpecialTokens
from nets.settings import Augmentation, ModelSettings
from nets.trainable import Trainable


@dataclass
class Architecture:
    """All that is needed, besides its weights, to build a model again."""

    settings: ModelSettings
    augmentation: Augmentation
    seed: int
    encoder: dict[str, Any]  # the backbone's transformers configuration
    decoder: DecoderConfig
    tokens: SpecialTokens
    inventory: Inventory | None = None
    inherits_decoder: bool = False  # then the graph branch starts as a no-op


class Seq2Seq(Trainable):
    def __init__(self, architecture: Architecture, fusion: Fusion | None = None) -> None:
        super().__init__()
        self.architecture, self.seed = architecture, architecture.seed
        self.encoder, embedding = build_encoder(architecture.encoder)
        self.decoder = Decoder(architecture.decoder, embedding, fusion)

    def collate(self, examples: Sequence[Encoded]) -> Batch:
        return collate_text(examples, self.architecture.tokens)

    def length(self, example: Encoded) -> int:
        return len(example.source) + len(example.target)

    def label_count(self, examples: Sequence[Encoded]) -> int:
        return sum(len(example.target) + 1 for example in examples)

    def loss(self, outputs: Tensor, batch: Batch, smoothing: float) -> Tensor:
        logits = outputs.float()
        return F.cross_entropy(logits, batch.labels, reduction="sum", label_smoothing=smoothing)

    def encode(self, batch: Batch) -> Memory:
        encoded = self.encoder(input_ids=batch.source, attention_mask=batch.source_mask)
        states = encoded.last_hidden_state  # [B, S, D]
        return Memory(Attended(states, states, batch.source_mask[:, None, None]))

    def forward(self, batch: Batch) -> Tensor:
        """Logits for `batch.labels`, [labels, V]; padding never reaches the vocabulary."""
        states = self.decoder(batch.target, self.decoder.project(self.encode(batch)))
        return self.decoder.logits(states.flatten(0, 1).index_select(0, batch.scored))
