"""Encode FrameNet's definitions as the initial vectors of the scenario graph's nodes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from nets.data.padding import within_budget
from nets.devices import best_device, has_bf16
from nets.models.pretrained import with_vocabulary

MAX_TOKENS = 128
BATCH_TOKENS = 4096


@torch.inference_mode()
def definition_vectors(encoder: Path, definitions: Sequence[str]) -> np.ndarray:
    """Encode each text as its first token's last state, BERT's [CLS]: [definitions, width]."""
    device = best_device()
    tokenizer, model = AutoTokenizer.from_pretrained(encoder), AutoModel.from_pretrained(encoder)
    model = with_vocabulary(model, len(tokenizer))
    model, longest = model.to(device), min(MAX_TOKENS, model.config.max_position_embeddings - 2)
    texts, inverse = np.unique(np.array(definitions, dtype=object), return_inverse=True)
    ids = tokenizer(texts.tolist(), truncation=True, max_length=longest)["input_ids"]
    vectors = np.empty((len(ids), model.config.hidden_size), np.float32)
    for group in within_budget([len(row) for row in ids], BATCH_TOKENS):
        batch = tokenizer.pad({"input_ids": [ids[index] for index in group]}, return_tensors="pt")
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device)):
            vectors[group] = model(**batch.to(device)).last_hidden_state[:, 0].float().cpu().numpy()
    return vectors[inverse]
