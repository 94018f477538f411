"""The lower layers of a BERT or RoBERTa, over sentences that are packed into one row."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoConfig

from nets.backbones import FAMILIES

ROW = 512  # subwords; attention costs the square of a row's length


class SentenceEncoder(nn.Module):
    """Encodes each subword as its states below and above the trained layers, concatenated."""

    def __init__(self, fields: dict[str, Any], trained_layers: int) -> None:
        super().__init__()
        config = AutoConfig.for_model(**fields, attn_implementation="sdpa")
        backbone = FAMILIES[config.model_type].build_encoder(config)
        self.embeddings, self.layers = backbone.embeddings, backbone.encoder.layer
        self.frozen = max(len(self.layers) - trained_layers, 0)
        self.embeddings.requires_grad_(False)
        self.layers[: self.frozen].requires_grad_(False)
        self.width = 2 * config.hidden_size
        self.first_position = FAMILIES[config.model_type].reserved_rows
        self.last_position = config.max_position_embeddings - 1
        # The frozen layers read each training sentence once, however many epochs there are.
        self._frozen_states: dict[bytes, Tensor] = {}

    def train(self, mode: bool = True) -> "SentenceEncoder":
        super().train(mode)
        self.embeddings.eval()
        self.layers[: self.frozen].eval()
        return self

    def forward(self, sentences: Sequence[np.ndarray]) -> Tensor:
        """Encode the sentences as [subwords, 2 × the backbone's width]."""
        cache = self._frozen_states if self.training else {}
        new = {key: ids for ids in sentences if (key := ids.tobytes()) not in cache}
        with torch.no_grad():
            embedded = [self._embed(ids) for ids in new.values()]
            cache.update(zip(new, _run_layers(self.layers[: self.frozen], embedded), strict=True))
        lower = [cache[ids.tobytes()] for ids in sentences]
        upper = _run_layers(self.layers[self.frozen :], lower)
        return torch.cat([torch.cat(lower), torch.cat(upper)], -1).float()

    def _embed(self, ids: np.ndarray) -> Tensor:
        device = self.embeddings.word_embeddings.weight.device
        indices = torch.arange(len(ids), device=device) + self.first_position
        tokens = torch.tensor(ids).to(device, non_blocking=True)
        positions = indices.clamp(max=self.last_position)
        return self.embeddings(tokens[None], position_ids=positions[None])[0]


def _run_layers(layers: Iterable[nn.Module], sentences: Sequence[Tensor]) -> list[Tensor]:
    """Run the layers over packed sentences. No subword attends to another sentence."""
    rows: list[list[Tensor]] = []
    for sentence in sentences:
        if not rows or sum(map(len, rows[-1])) + len(sentence) > ROW:
            rows.append([])
        rows[-1].append(sentence)
    results: list[Tensor] = []
    for row in rows:
        states, lengths = torch.cat(row)[None], [len(sentence) for sentence in row]
        owners = torch.repeat_interleave(torch.tensor(lengths)).to(states.device, non_blocking=True)
        for layer in layers:
            states = layer(states, (owners[:, None] == owners)[None, None])
        results += states[0].split(lengths)
    return results
