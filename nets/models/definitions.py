"""Encode FrameNet's definitions as the initial vectors of the scenario graph's nodes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from nets.devices import best_device, has_bf16
from nets.models.pretrained import with_vocabulary

MAX_TOKENS = 128


class DefinitionEncoder:
    """Encodes a text as its first token's last state, BERT's [CLS].

    Each text is encoded alone. In a batch, rounding would make its vector depend on the others,
    and so on when its label was first met.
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
        # Outside inference mode, autocast converts the weights once for all the texts.
        in_bf16 = torch.autocast(self.device.type, torch.bfloat16, enabled=has_bf16(self.device))
        with torch.inference_mode(False), torch.no_grad(), in_bf16:
            for text in set(texts) - self._vectors.keys():
                ids = self.tokenizer(
                    text, truncation=True, max_length=self.longest, return_tensors="pt"
                )
                states = self.model(**ids.to(self.device)).last_hidden_state
                self._vectors[text] = states[0, 0].float().cpu().numpy().copy()
        return np.stack([self._vectors[text] for text in texts])
