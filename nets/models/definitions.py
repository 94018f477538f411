"""Encode FrameNet's definitions as the initial vectors of the scenario graph's nodes."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from nets.devices import best_device, has_bf16
from nets.models.pretrained import with_vocabulary

MAX_TOKENS = 128
BATCH_TOKENS, LENGTH_STEP = 256, 4


class DefinitionEncoder:
    """Encodes a text as its first token's last state, BERT's [CLS].

    Rounding depends on a batch's shape. So that a vector is the same whenever its label is first
    met, a text's batch has a shape that its own length decides, and is filled up with copies.
    """

    @torch.inference_mode(False)
    def __init__(self, folder: Path) -> None:
        self.device = best_device()
        self.tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        model = AutoModel.from_pretrained(folder, trust_remote_code=False)
        self.model = with_vocabulary(model, len(self.tokenizer)).to(self.device)
        self.longest = min(MAX_TOKENS, model.config.max_position_embeddings - 2)
        self._vectors: dict[str, np.ndarray] = {}  # many elements have the same definition

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Give [texts, width]."""
        by_length = defaultdict[int, list[str]](list)
        for text in sorted(set(texts) - self._vectors.keys()):
            length = len(self.tokenizer.encode(text, truncation=True, max_length=self.longest))
            by_length[min(length + -length % LENGTH_STEP, self.longest)].append(text)
        # Outside inference mode, autocast converts the weights once for all the batches.
        in_bf16 = torch.autocast(self.device.type, torch.bfloat16, enabled=has_bf16(self.device))
        with torch.inference_mode(False), torch.no_grad(), in_bf16:
            for length, group in by_length.items():
                for start in range(0, len(group), rows := BATCH_TOKENS // length):
                    self._encode(group[start : start + rows], rows, length)
        return np.stack([self._vectors[text] for text in texts])

    def _encode(self, texts: list[str], rows: int, length: int) -> None:
        filled = texts + texts[:1] * (rows - len(texts))
        batch = self.tokenizer(
            filled, truncation=True, max_length=length, padding="max_length", return_tensors="pt"
        )
        states = self.model(**batch.to(self.device)).last_hidden_state[: len(texts), 0]
        self._vectors.update(zip(texts, states.float().cpu().numpy().copy(), strict=True))
