"""What every summariser has, whether its backbone is an encoder-decoder or a causal model."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor

from nets.data.batches import Batch
from nets.data.examples import Attributes, Encoded, Inventory, SpecialTokens
from nets.models.state_cache import StateCache
from nets.models.trainable import Trainable
from nets.modules.configs import DecoderConfig
from nets.modules.kernels import training_kernels
from nets.settings import Augmentation, ModelSettings


@dataclass
class Architecture:
    """All that is needed, besides its weights, to build a model again."""

    settings: ModelSettings
    augmentation: Augmentation
    seed: int
    encoder: dict[str, Any]  # the backbone's transformers configuration
    decoder: DecoderConfig  # of a causal model, only its sizes and the positions of its summary
    tokens: SpecialTokens
    inventory: Inventory | None = None
    inherits_decoder: bool = False  # then the graph branch starts as a no-op
    subclass: str | None = None  # the name of a user's class that extends `settings.kind`
    needs_base: bool = False  # its saved weights are only those that its frozen base lacks
    attributes: Attributes | None = None
    hub_backbone: str | None = None  # `name@commit`, if its saved weights leave out that model's

    @property
    def starts_quickly(self) -> bool:
        return self.inherits_decoder and self.settings.graph_start == "quick"


class StepDecoder(Protocol):
    """A model with its cache for one batch. Beam search sees nothing else of a model."""

    def start(self) -> Tensor:
        """Give the log-probabilities of each summary's first token, [B, 1, V]."""

    def step(self, tokens: Tensor) -> Tensor:
        """Map the newest tokens, [B, K], to the log-probabilities of the next, [B, K, V]."""

    def reorder(self, rows: Tensor, sources: Tensor | None) -> None:
        """Continue from these rows of B·K. If some sources have finished, `sources` remain."""


class Summariser(Trainable):
    state_cache: StateCache | None = None  # only for a frozen encoder on a CPU
    copies_source_to_beams = False  # in its cache

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, self.seed = architecture, architecture.seed

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def longest_summary(self) -> int | None:
        """Return the limit in tokens. Only a fixed number of positions sets one."""
        config, prefix = self.architecture.decoder, self.architecture.tokens.prefix
        return config.position_rows - len(prefix) if config.positions == "learned" else None

    def init_weights(self, loaded: set[str]) -> set[str]:
        """Set the new weights that should not start at random.

        `loaded` names the weights that came from the backbone. Returns the names of those that use
        the learning rate of pretrained weights.
        """
        return loaded

    def length(self, example: Encoded) -> int:
        return len(example.source) + len(example.target)

    def label_count(self, examples: Sequence[Encoded]) -> int:
        return sum(len(example.target) + 1 for example in examples)

    def example_losses(self, batch: Batch) -> Tensor:
        """Sum the cross-entropy over each example's labels, [B]."""
        losses = self.label_losses(batch)
        spread = losses.new_zeros(batch.target.numel()).index_copy_(0, batch.scored, losses)
        return spread.view_as(batch.target).sum(dim=1)

    @abstractmethod
    def label_losses(self, batch: Any) -> Tensor:
        """Compute the cross-entropy of each of `batch.labels`."""

    @abstractmethod
    def step_decoder(self, batch: Any) -> StepDecoder:
        """Prepare to write the summaries of a batch's sources."""

    @abstractmethod
    def adaptable_layers(self) -> list[str]:
        """Name the linear layers that LoRA may adapt, which are all but the output layer."""

    def recomputation_options(self) -> dict[str, Any]:
        # The recomputation must use the same kernels as the forward pass, to drop the same units.
        def contexts() -> tuple[Any, ...]:
            return tuple(training_kernels(self.device) for _ in range(2))

        return {"use_reentrant": False, "context_fn": contexts}
