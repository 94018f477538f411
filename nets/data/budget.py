"""The token budget of a micro-batch: estimated from GPU memory, and halved when that runs out."""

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
USABLE_SHARE = 0.8  # of a GPU's memory; CUDA, NCCL and the allocator's gaps take the rest
# For each weight: itself, a 16-bit copy and, in training, two gradients and Adam's moments.
_TRAINING_BYTES, _DECODING_BYTES = 22, 6


class TooLargeError(MemoryError):
    """A single example does not fit in the GPU's memory."""


@dataclass
class TokenBudget:
    """The most padded tokens that a device processes at once."""

    tokens: int

    @classmethod
    def for_training(cls, requested: int | None, model: nn.Module, dtype: torch.dtype) -> Self:
        """Use the requested budget, or else estimate one for training.

        The estimate allows each token twice the inputs and outputs of every linear layer.
        """
        fitted = _tokens_that_fit(model, _TRAINING_BYTES, 2 * dtype.itemsize)
        return cls(requested or fitted or CPU_TRAINING_TOKENS)

    @classmethod
    def for_decoding(cls, requested: int | None, model: nn.Module, dtype: torch.dtype) -> Self:
        """Use the requested budget, or else estimate one for decoding.

        Decoding keeps keys, values and one layer's states: about a quarter of what training keeps.
        """
        fitted = _tokens_that_fit(model, _DECODING_BYTES, dtype.itemsize / 2)
        return cls(requested or fitted or CPU_DECODING_TOKENS)

    def map(
        self, work: Callable[[list[int]], T], lengths: Sequence[int]
    ) -> Iterator[tuple[list[int], T]]:
        """Call `work` on groups of indices that fit the budget, and yield each with its result.

        If memory runs out, shrink the budget and regroup the indices that remain.
        """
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
            remaining = [index for group in groups[::-1] for index in group]
            smaller = within_budget([lengths[index] for index in remaining], self.tokens)
            groups = [[remaining[position] for position in group] for group in smaller[::-1]]

    def shrink(self, count: int, length: int) -> None:
        """Lower the budget after `count` examples of this length did not fit."""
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


def _tokens_that_fit(model: nn.Module, weight_bytes: float, state_bytes: float) -> int | None:
    weights = list(model.parameters())
    if (memory := gpu_bytes(weights[0].device)) is None:
        return None
    held = sum(w.numel() * (weight_bytes if w.requires_grad else _DECODING_BYTES) for w in weights)
    free = USABLE_SHARE * memory - held
    layers = [module for module in model.modules() if isinstance(module, nn.Linear)]
    token_bytes = state_bytes * sum(layer.in_features + layer.out_features for layer in layers)
    return max(int(free / token_bytes), 1)
