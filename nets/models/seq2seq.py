"""A backbone's encoder with our decoder: the model without a graph, and the base of the others."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoConfig

from nets.backbones import FAMILIES
from nets.data.batches import Batch, collate_text
from nets.data.examples import Encoded
from nets.data.padding import Padded
from nets.models.summariser import Architecture, Summariser
from nets.modules.cached_decoder import CachedDecoder
from nets.modules.decoder import Decoder, Fusion
from nets.modules.kernels import plain_linears
from nets.modules.loss import CHUNK_ROWS
from nets.modules.memory import KeysValues, Memory


class Seq2Seq(Summariser):
    def __init__(self, architecture: Architecture, fusion: Fusion | None = None) -> None:
        super().__init__(architecture)
        self.family = family = FAMILIES[architecture.encoder["model_type"]]
        config = AutoConfig.for_model(**architecture.encoder, attn_implementation=family.attention)
        self.encoder, self.fits_fp16 = family.build_encoder(config), family.fits_fp16
        embedding = self.encoder.get_input_embeddings().weight
        self.decoder = Decoder(architecture.decoder, embedding, fusion)

    @torch.no_grad()
    def init_weights(self, loaded: set[str]) -> set[str]:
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

    def loss(self, batch: Batch, smoothing: float) -> Tensor:
        return self.decoder.loss(self._scored_states(batch), batch.labels, smoothing)

    def label_losses(self, batch: Batch) -> Tensor:
        states, labels = self._scored_states(batch), batch.labels
        chunks = []
        for rows, answers in zip(states.split(CHUNK_ROWS), labels.split(CHUNK_ROWS), strict=True):
            chunk = F.cross_entropy(self.decoder.logits(rows).float(), answers, reduction="none")
            chunks.append(chunk)
        return torch.cat(chunks)

    def step_decoder(self, batch: Batch) -> CachedDecoder:
        return CachedDecoder(self.decoder, self.encode(batch), self.architecture.tokens.prefix)

    def adaptable_layers(self) -> list[str]:
        modules = self.named_modules()
        return [name for name, m in modules if isinstance(m, nn.Linear) and name != "decoder.head"]

    def recompute_activations(self) -> None:
        self.encoder.activation_checkpointing_enable(self.recomputation_options())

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
