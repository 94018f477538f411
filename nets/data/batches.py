"""Collate examples into the tensors that a summariser takes."""

from collections.abc import Sequence
from dataclasses import dataclass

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
