"""What the training loop asks of a model, be it a summariser or the frame tagger."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from nets.modules.lora import merged, plain_name

WEIGHTS = "model.safetensors"


class Trainable(nn.Module, ABC):
    """`loss` takes what `collate` makes."""

    seed: int
    fits_fp16 = True
    uses_every_weight = True  # in every batch, or else workers must look for those left out
    frozen: frozenset[str] = frozenset()  # the weights that LoRA leaves as the backbone has them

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
        """Name the weights that should learn faster than others, with the factor of each."""
        return {}

    def recompute_activations(self) -> None:
        """Save memory at the cost of time, where the model can."""

    def stored_tensors(self) -> dict[str, Tensor]:
        """Collect the weights and lasting buffers. A state dictionary holds tied weights twice."""
        own, lasting = dict(chain(self.named_parameters(), self.named_buffers())), self.state_dict()
        return {
            plain_name(name): tensor.detach() for name, tensor in own.items() if name in lasting
        }

    def save_weights(self, folder: Path, *, whole: bool = False) -> None:
        """Save what training changes or, if `whole`, all."""
        tensors = self.stored_tensors().items()
        kept = {name: own.contiguous() for name, own in tensors if whole or name not in self.frozen}
        save_file(kept, folder / WEIGHTS)

    def load_weights(self, folder: Path) -> None:
        weights = load_file(folder / WEIGHTS)
        weights = weights if self.frozen else merged(weights)
        for name, tensor in self.stored_tensors().items():
            if name not in self.frozen:
                tensor.copy_(weights[name])
