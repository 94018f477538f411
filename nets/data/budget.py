"""How many padded tokens a device takes at once: fitted to it, and halved when that is too many."""

import gc
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import torch
from torch import nn

from nets.data.padding import within_budget
from nets.devices import gpu_bytes
from nets.settings import CPU_DECODING_TOKENS, CPU_TRAINING_TOKENS

T = TypeVar("T")
USABLE = 0.8  # of a GPU's memory; CUDA, NCCL and the allocator's gaps take the rest
# For each weight: itself, a 16-bit copy and, in training, two gradients and Adam's moments.
_TRAINING_BYTES, _DECODING_BYTES = 22, 6


class TooLargeError(MemoryError):
    """One example alone does not fit."""


@dataclass
class TokenBudget:
    tokens: int

    @classmethod
    def for_training(cls, asked: int | None, model: nn.Module, numbers: torch.dtype) -> Self:
        """Unless asked, allow each token twice the inputs and outputs of every linear layer."""
        fitted = _fitted(model, _TRAINING_BYTES, 2 * numbers.itemsize)
        return cls(asked or fitted or CPU_TRAINING_TOKENS)

    @classmethod
    def for_decoding(cls, asked: int | None, model: nn.Module, numbers: torch.dtype) -> Self:
        """Keys and values stay, and one layer's states: about a quarter of what training keeps."""
        fitted = _fitted(model, _DECODING_BYTES, numbers.itemsize / 2)
        return cls(asked or fitted or CPU_DECODING_TOKENS)

    def map(
        self, work: Callable[[list[int]], T], lengths: Sequence[int]
    ) -> Iterator[tuple[list[int], T]]:
        """Work on groups of indices, and on smaller ones from when memory runs out."""
        groups = within_budget(lengths, self.tokens)[::-1]
        while groups:
            try:
                result = work(groups[-1])
            except torch.OutOfMemoryError:
                pass  # the error holds the work's tensors until this block ends
            else:
                yield groups.pop(), result
                continue
            self.shrink(len(groups[-1]), lengths[groups[-1][0]])
            left = [index for group in groups[::-1] for index in group]
            smaller = within_budget([lengths[index] for index in left], self.tokens)
            groups = [[left[place] for place in group] for group in smaller[::-1]]

    def shrink(self, count: int, length: int) -> None:
        """Take note that `count` examples of this length did not fit."""
        if count == 1:
            raise TooLargeError(
                f"One example of {length:,} tokens does not fit in the GPU's memory. Set "
                "train.recompute to true or model.long_input to windows, lower "
                "data.max_source_tokens, or use a smaller model.backbone."
            )
        self.tokens = min(self.tokens, count // 2 * length)
        logging.getLogger("bassline").warning(
            f"The GPU ran out of memory. Going on with {self.tokens:,} tokens at a time."
        )
        gc.collect()
        torch.cuda.empty_cache()


def _fitted(model: nn.Module, weight_bytes: float, state_bytes: float) -> int | None:
    weights = list(model.parameters())
    if (memory := gpu_bytes(weights[0].device)) is None:
        return None
    free = USABLE * memory - weight_bytes * sum(weight.numel() for weight in weights)
    layers = [own for own in model.modules() if isinstance(own, nn.Linear)]
    token = state_bytes * sum(own.in_features + own.out_features for own in layers)
    return max(int(free / token), 1)
