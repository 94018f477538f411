"""Score entailment with a sequence classifier trained on natural language inference."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from nets.data.budget import TokenBudget
from nets.data.special_tokens import SpecialTokenEscape
from nets.devices import best_device
from nets.modules.kernels import packed_linears

MAX_TOKENS = 512  # tokens of a premise and its hypothesis
CPU_TOKENS = 1024  # at a time; a CPU gains nothing from more


class Entailment:
    def __init__(self, folder: Path, label: int) -> None:
        self.tokenizer, self.label = AutoTokenizer.from_pretrained(folder), label
        self.escape = SpecialTokenEscape(self.tokenizer)
        model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32)
        self.model = model.to(best_device()).eval()
        self.kernels = packed_linears(self.model)
        requested = CPU_TOKENS if self.model.device.type == "cpu" else None
        self.budget = TokenBudget.for_decoding(requested, model, torch.float32)
        positions = getattr(model.config, "max_position_embeddings", MAX_TOKENS + 2) - 2
        self.longest = min(MAX_TOKENS, self.tokenizer.model_max_length, positions)

    @torch.no_grad()
    def __call__(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """Compute the probability that each premise entails its hypothesis."""
        rows: list[Mapping[str, list[int]]] = [
            self.tokenizer(*map(self.escape, pair), truncation=True, max_length=self.longest)
            for pair in pairs
        ]

        def classify(group: list[int]) -> list[float]:
            batch = self.tokenizer.pad([rows[n] for n in group], return_tensors="pt", verbose=False)
            with self.kernels:
                logits = self.model(**batch.to(self.model.device)).logits
            return logits.softmax(dim=-1)[:, self.label].tolist()

        probabilities = np.zeros(len(rows))
        for group, group_probabilities in self.budget.map(
            classify, [len(row["input_ids"]) for row in rows]
        ):
            probabilities[group] = group_probabilities
        return probabilities
