"""What the training loop asks of a model, be it a summariser or the frame tagger."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

WEIGHTS = "model.safetensors"


class Trainable(nn.Module, ABC):
    """`loss` takes what `collate` makes, and uses every weight in every batch."""

    seed: int
    fits_fp16 = True

    @abstractmethod
    def collate(self, examples: Sequence[Any]) -> Any:
        """A batch, as `Tensors`."""

    @abstractmethod
    def length(self, example: Any) -> int:
        """The tokens that an example takes up in a batch."""

    @abstractmethod
    def label_count(self, examples: Sequence[Any]) -> int:
        """What the loss of a global batch is divided by."""

    @abstractmethod
    def loss(self, batch: Any, smoothing: float) -> Tensor:
        """Summed over the batch's labels."""

    def recompute_activations(self) -> None:
        """Save memory at the cost of time, where the model can."""

    def save_weights(self, folder: Path) -> None:
        # By parameter and not by state dictionary, which would hold tied embeddings twice.
        weights = {name: weight.detach() for name, weight in self.named_parameters()}
        save_file(weights, folder / WEIGHTS)

    @torch.no_grad()
    def load_weights(self, folder: Path) -> None:
        weights = load_file(folder / WEIGHTS)
        for name, parameter in self.named_parameters():
            parameter.copy_(weights[name])
