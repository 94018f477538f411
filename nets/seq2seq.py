"""A backbone's encoder with our decoder: the model without a graph, and the base of the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from nets.backbones import build_encoder
from nets.batches import Batch, collate_text
from nets.cache import Attended, Memory
from nets.decoder import Decoder, DecoderConfig, Fusion
from nets.examples import Encoded, SpecialTokens
from nets.settings import Augmentation, ModelSettings


@dataclass
class Architecture:
    """All that is needed, besides its weights, to build a model again."""

    settings: ModelSettings
    augmentation: Augmentation
    seed: int
    encoder: dict[str, Any]  # the backbone's transformers configuration
    decoder: DecoderConfig
    tokens: SpecialTokens


class Seq2Seq(nn.Module):
    def __init__(self, architecture: Architecture, fusion: Fusion | None = None) -> None:
        super().__init__()
        self.architecture = architecture
        self.encoder, embedding = build_encoder(architecture.encoder)
        self.decoder = Decoder(architecture.decoder, embedding, fusion)

    def collate(self, examples: Sequence[Encoded]) -> Batch:
        return collate_text(examples, self.architecture.tokens)

    def encode(self, batch: Batch) -> Memory:
        encoded = self.encoder(input_ids=batch.source, attention_mask=batch.source_mask)
        states = encoded.last_hidden_state  # [B, S, D]
        return Memory(Attended(states, states, batch.source_mask[:, None, None]))

    def forward(self, batch: Batch) -> Tensor:
        """Logits for `batch.labels`, [labels, V]; padding never reaches the vocabulary."""
        states = self.decoder(batch.target, self.decoder.project(self.encode(batch)))
        return self.decoder.logits(states.flatten(0, 1).index_select(0, batch.scored))
