"""Collate examples into the tensors that a summariser takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from nets.data.examples import Encoded, SpecialTokens
from nets.data.padding import Padded
from nets.data.windows import Windows, collate_windows
from nets.devices import Tensors


@dataclass(frozen=True)
class Batch(Tensors):
    source: Padded  # [B, S]
    windows: Windows | None
    target: Tensor  # [B, T], what the decoder reads
    scored: Tensor  # [labels], the positions in B·T that predict a word or the end
    labels: Tensor  # [labels]
    graph: Tensors | None = None


@dataclass(frozen=True, kw_only=True)
class CausalBatch(Batch):
    text: Tensor  # [B, L], each source with its target
    rows: Tensor  # [B, T], the index in B·L of each of `target`


def collate_causal(examples: Sequence[Encoded], tokens: SpecialTokens) -> CausalBatch:
    """Join each source to its target. The source's last token predicts the first word."""
    batch = collate_text(examples, replace(tokens, prefix=[tokens.pad]), None)
    width = max(len(example.source) for example in examples) + batch.target.shape[1] - 1
    text = torch.full((len(examples), width), tokens.pad)
    for row, example in zip(text, examples, strict=True):
        joined = np.r_[example.source, example.target]
        row[: len(joined)] = torch.from_numpy(joined)
    lasts = width * torch.arange(len(examples)) + batch.source.mask.sum(dim=1) - 1
    rows = lasts[:, None] + torch.arange(batch.target.shape[1])
    return CausalBatch(**vars(batch), text=text, rows=rows)


def collate_text(examples: Sequence[Encoded], tokens: SpecialTokens, window: int | None) -> Batch:
    sources = [example.source for example in examples]
    target = Padded.of([np.r_[tokens.prefix, e.target] for e in examples], tokens.pad)
    target.mask[:, : len(tokens.prefix) - 1] = False
    labels = np.concatenate([np.r_[example.target, tokens.end] for example in examples])
    return Batch(
        Padded.of(sources, tokens.pad),
        collate_windows(sources, window, tokens) if window else None,
        target.ids,
        target.mask.flatten().nonzero().squeeze(1),
        torch.as_tensor(labels, dtype=torch.long),
    )
