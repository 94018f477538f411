"""Compute a model's loss on each of some given summaries."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from nets.data.budget import TokenBudget
from nets.data.examples import Encoded
from nets.models.summariser import Summariser


@torch.no_grad()
def example_losses(
    model: Summariser, examples: Sequence[Encoded], batch_tokens: int | None, *, graph: bool = True
) -> np.ndarray:
    """Sum each target's cross-entropy, end token included. The model must be in eval mode."""
    losses, device = np.zeros(len(examples)), model.device

    def losses_of(group: list[int]) -> torch.Tensor:
        batch = model.collate([examples[index] for index in group]).to(device)
        return model.example_losses(batch if graph else replace(batch, graph=None))

    budget = TokenBudget.for_training(batch_tokens, model, torch.float32)
    for group, group_losses in budget.map(
        losses_of, [model.length(example) for example in examples]
    ):
        losses[group] = group_losses.cpu().numpy()
    return losses
