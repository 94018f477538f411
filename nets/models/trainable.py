"""The interface between the training loop and a model: a summariser or the frame tagger."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from nets.formats import WEIGHTS
from nets.modules.lora import merged, plain_name


class Trainable(nn.Module, ABC):
    """A model that `Trainer` can train. `loss` takes the batches that `collate` makes."""

    seed: int
    fits_fp16 = True
    uses_every_weight = True  # in every batch; if not, DDP must search for unused parameters
    frozen: frozenset[str] = frozenset()  # the weights that stay as the backbone has them

    @abstractmethod
    def collate(self, examples: Sequence[Any]) -> Any:
        """Make a batch, as `Tensors`."""

    @abstractmethod
    def length(self, example: Any) -> int:
        """Count the tokens that an example takes up in a batch."""

    @abstractmethod
    def label_count(self, examples: Sequence[Any]) -> int:
        """Count what the loss of a global batch is divided by."""

    @abstractmethod
    def loss(self, batch: Any, smoothing: float) -> Tensor:
        """Sum the loss over the batch's labels."""

    def rate_factors(self) -> dict[str, float]:
        """Map the name of each weight that should learn faster to its learning-rate multiplier."""
        return {}

    def recompute_activations(self) -> None:
        """Turn on activation checkpointing, if the model has it."""

    def stored_tensors(self) -> dict[str, Tensor]:
        """Collect weights and persistent buffers. Unlike `state_dict`, list a tied weight once."""
        tensors = chain(self.named_parameters(), self.named_buffers())
        persistent = self.state_dict()
        return {plain_name(name): tensor.detach() for name, tensor in tensors if name in persistent}

    def save_weights(self, folder: Path) -> None:
        tensors = {
            name: tensor.contiguous()
            for name, tensor in self.stored_tensors().items()
            if name not in self.frozen
        }
        save_file(tensors, folder / WEIGHTS)

    def load_weights(self, folder: Path) -> None:
        weights = load_file(folder / WEIGHTS)
        self.copy_weights(weights if self.frozen else merged(weights))

    def copy_weights(self, weights: Mapping[str, Tensor]) -> None:
        for name, tensor in self.stored_tensors().items():
            if name not in self.frozen:
                tensor.copy_(weights[name])
