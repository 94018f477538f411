"""A backbone's encoder with our decoder: the model without a graph, and the base of the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import AutoConfig

from nets.backbones import FAMILIES
from nets.data.batches import Batch, collate_text
from nets.data.examples import Attributes, Encoded, Inventory, SpecialTokens
from nets.data.padding import Padded
from nets.models.state_cache import StateCache
from nets.models.trainable import Trainable
from nets.modules.configs import DecoderConfig
from nets.modules.decoder import Decoder, Fusion
from nets.modules.kernels import plain_linears, training_kernels
from nets.modules.loss import CHUNK_ROWS
from nets.modules.memory import KeysValues, Memory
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
    inventory: Inventory | None = None
    inherits_decoder: bool = False  # then the graph branch starts as a no-op
    subclass: str | None = None  # the name of a user's class that extends `settings.kind`
    needs_base: bool = False  # its saved weights are only those that its frozen base lacks
    attributes: Attributes | None = None

    @property
    def starts_quickly(self) -> bool:
        return self.inherits_decoder and self.settings.graph_start == "quick"


class Seq2Seq(Trainable):
    state_cache: StateCache | None = None  # only for a frozen encoder on a CPU

    def __init__(self, architecture: Architecture, fusion: Fusion | None = None) -> None:
        super().__init__()
        self.architecture, self.seed = architecture, architecture.seed
        self.family = family = FAMILIES[architecture.encoder["model_type"]]
        config = AutoConfig.for_model(**architecture.encoder, attn_implementation=family.attention)
        self.encoder, self.fits_fp16 = family.build_encoder(config), family.fits_fp16
        embedding = self.encoder.get_input_embeddings().weight
        self.decoder = Decoder(architecture.decoder, embedding, fusion)

    @property
    def longest_summary(self) -> int | None:
        """Return the limit in tokens. Only a learned table of positions sets one."""
        config, prefix = self.decoder.config, self.architecture.tokens.prefix
        return config.position_rows - len(prefix) if config.positions == "learned" else None

    @torch.no_grad()
    def init_weights(self, loaded: set[str]) -> set[str]:
        """Set the new weights that should not start at random.

        `loaded` names the weights that came from the backbone. Returns the names of those that use
        the learning rate of pretrained weights.
        """
        config = self.decoder.config
        if config.tied and config.pre_norm and "decoder.norm.weight" not in loaded:
            # The input's embedding runs straight through to the output layer, which is the same
            # table, so an untrained decoder is sure that each token repeats. Opposite signs cancel.
            self.get_parameter("decoder.norm.weight")[::2] *= -1
        return loaded

    def train(self, mode: bool = True) -> Self:
        """Switch dropout. A frozen encoder never has any, so that its states can be cached.

        A frozen decoder keeps it: without, the branch learns little from a weak graph.
        """
        super().train(mode)
        if self.architecture.settings.freeze:
            self.encoder.eval()
        return self

    def collate(self, examples: Sequence[Encoded]) -> Batch:
        return collate_text(examples, self.architecture.tokens, self.architecture.settings.window)

    def length(self, example: Encoded) -> int:
        return len(example.source) + len(example.target)

    def label_count(self, examples: Sequence[Encoded]) -> int:
        return sum(len(example.target) + 1 for example in examples)

    def loss(self, batch: Batch, smoothing: float) -> Tensor:
        return self.decoder.loss(self._scored_states(batch), batch.labels, smoothing)

    def example_losses(self, batch: Batch) -> Tensor:
        """Sum the cross-entropy over each example's labels, [B]."""
        states, labels = self._scored_states(batch), batch.labels
        chunks = []
        for rows, answers in zip(states.split(CHUNK_ROWS), labels.split(CHUNK_ROWS), strict=True):
            chunk = F.cross_entropy(self.decoder.logits(rows).float(), answers, reduction="none")
            chunks.append(chunk)
        losses = torch.cat(chunks)
        spread = losses.new_zeros(batch.target.numel()).index_copy_(0, batch.scored, losses)
        return spread.view_as(batch.target).sum(dim=1)

    def recompute_activations(self) -> None:
        # The recomputation must use the same kernels as the forward pass, to drop the same units.
        def contexts() -> tuple[Any, ...]:
            return tuple(training_kernels(self.decoder.embedding.device) for _ in range(2))

        options = {"use_reentrant": False, "context_fn": contexts}
        self.encoder.activation_checkpointing_enable(options)

    def encode(self, batch: Batch) -> Memory:
        """Encode the sources as the memory that the decoder attends to."""
        if self.state_cache:
            states = self.state_cache.states(batch.source, self._encode_alone)
        else:
            states = self._token_states(batch)  # [B, S, D]
        return Memory(KeysValues(states, states, batch.source.mask[:, None, None]))

    def forward(self, batch: Batch) -> Tensor:
        """Compute logits for `batch.labels`, [labels, V]."""
        return self.decoder.logits(self._scored_states(batch))

    def _token_states(self, batch: Batch) -> Tensor:
        if not (windows := batch.windows):
            return self._run_encoder(batch.source)
        passes = torch.cat([self._run_encoder(text).flatten(0, 1) for text in windows.passes])
        states = passes.index_select(0, windows.positions.flatten())
        return states.unflatten(0, windows.positions.shape)

    def _encode_alone(self, source: np.ndarray) -> Tensor:
        batch = Seq2Seq.collate(self, [Encoded(source, source[:0])])
        with plain_linears():  # so that decoding stores the very states that training would
            return self._token_states(batch)[0]

    def _run_encoder(self, text: Padded) -> Tensor:
        return self.encoder(**self.family.inputs(text)).last_hidden_state

    def _scored_states(self, batch: Batch) -> Tensor:
        """Decode, and keep the scored positions, so that padding never reaches the vocabulary."""
        states = self.decoder(batch.target, self.decoder.project(self.encode(batch)))
        return states.flatten(0, 1).index_select(0, batch.scored)
