"""The frame tagger, which encodes a sentence once for all of its targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nets.models.tagger.batches import (
    TaggerBatch,
    Words,
    collate_arguments,
    collate_targets,
    collate_words,
)
from nets.models.tagger.encoder import SentenceEncoder
from nets.models.tagger.examples import UNKNOWN, Tagged
from nets.models.tagger.heads import ArgumentHead, TargetHead
from nets.models.tagger.settings import Inventory, TaggerSettings, Thresholds
from nets.models.trainable import Trainable


@dataclass
class TaggerArchitecture:
    settings: TaggerSettings
    inventory: Inventory
    seed: int
    encoder: dict[str, Any]  # the backbone's configuration
    thresholds: Thresholds


class Tagger(Trainable):
    def __init__(self, architecture: TaggerArchitecture) -> None:
        super().__init__()
        self.architecture, self.seed = architecture, architecture.seed
        settings, inventory = architecture.settings, architecture.inventory
        self.encoder = SentenceEncoder(architecture.encoder, settings.trained_layers)
        self.dropout = nn.Dropout(settings.dropout)
        self.targets = TargetHead(self.encoder.width, settings, inventory)
        self.arguments = ArgumentHead(self.encoder.width, settings, inventory)

    def encode(self, words: Words) -> Tensor:
        """Encode each word by its first subword: [N, D]."""
        return self.dropout(self.encoder(words.sentences)[words.subwords])

    def forward(self, batch: TaggerBatch) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        states, tags = self.encode(batch.words), batch.words.syntax
        # The heads sum thousands of exponentials, which bf16 is too coarse for.
        with torch.autocast("cuda" if states.is_cuda else "cpu", enabled=False):
            targets = self.targets(states, tags, batch.targets)
            return *targets, *self.arguments(states, tags, batch.arguments)

    def collate(self, examples: Sequence[Tagged]) -> TaggerBatch:
        return TaggerBatch(
            collate_words(examples), collate_targets(examples), collate_arguments(examples)
        )

    def length(self, example: Tagged) -> int:
        return len(example.subwords)

    def label_count(self, examples: Sequence[Tagged]) -> int:
        return sum(len(example.predicates) for example in examples)

    def loss(self, batch: TaggerBatch, smoothing: float) -> Tensor:
        """Sum the three stages' losses, each on gold input. Only targets' answers are smoothed."""
        odds, frames, spans, unfilled = self(batch)
        targets, arguments = batch.targets, batch.arguments
        answers = targets.answers * (1 - smoothing) + smoothing / 2
        target_losses = F.binary_cross_entropy_with_logits(odds, answers, reduction="none")
        # Indexing by a mask would synchronise with the GPU, and `where` does not.
        return (
            target_losses.where(targets.answers != UNKNOWN, 0).sum()
            - frames.where(targets.frame_answers == 1, 0).sum()
            - spans.gather(0, arguments.answers).where(arguments.filled == 1, 0).sum()
            - unfilled.where(arguments.filled == 0, 0).sum()
        )
