"""Split sources into windows that are encoded separately, at a cost linear in their length."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nets.data.examples import SpecialTokens
from nets.data.padding import Padded, within_budget
from nets.devices import Tensors

# Windows of like length pass through the encoder together, this many padded tokens at a time.
PASS_TOKENS = 4096


@dataclass(frozen=True)
class Windows(Tensors):
    passes: list[Padded]
    positions: Tensor  # [B, S], each source token's index in the flattened, concatenated passes


def collate_windows(sources: Sequence[np.ndarray], size: int, tokens: SpecialTokens) -> Windows:
    opening = [] if tokens.opening is None else [tokens.opening]
    spans, windows = [], []
    for row, source in enumerate(sources):
        for start, end in _spans(source, size - len(opening) - 1, tokens):
            # A source has one opening token, and a closing one after each document.
            before = opening if start else []
            after = [] if source[end - 1] == tokens.end else [tokens.end]
            spans.append((row, start, end, len(before)))
            windows.append(np.r_[before, source[start:end], after])

    positions = np.zeros((len(sources), max(map(len, sources))), dtype=np.int64)
    passes, passed = [], 0
    for group in within_budget([len(window) for window in windows], PASS_TOKENS):
        passes.append(Padded.of([windows[index] for index in group], tokens.pad))
        for row, start, end, added in (spans[index] for index in group):
            positions[row, start:end] = passed + added + np.arange(end - start)
            passed += len(windows[group[0]])
    return Windows(passes, torch.from_numpy(positions))


def _spans(source: np.ndarray, room: int, tokens: SpecialTokens) -> Iterator[tuple[int, int]]:
    """Split each document into equal parts of at most `room` subwords, besides special tokens."""
    ends = [*(np.flatnonzero(source[:-1] == tokens.end) + 1), len(source)]
    for start, end in zip([0, *ends], ends, strict=False):
        first = 1 if start == 0 and tokens.opening is not None else start
        stop = end - 1 if source[end - 1] == tokens.end else end
        subwords = stop - first
        parts = math.ceil(subwords / room)
        bounds = [first + subwords * part // parts for part in range(1, parts)]
        yield from zip([start, *bounds], [*bounds, end], strict=True)
