"""How likely a model finds given summaries."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from nets.data.examples import Encoded
from nets.data.padding import within_budget
from nets.models.seq2seq import Seq2Seq


@torch.no_grad()
def example_losses(
    model: Seq2Seq, examples: Sequence[Encoded], batch_tokens: int, *, graph: bool = True
) -> np.ndarray:
    """Sum each target's cross-entropy, with its end. The model must be in evaluation mode."""
    losses, device = np.zeros(len(examples)), model.decoder.embedding.device
    for group in within_budget([model.length(own) for own in examples], batch_tokens):
        batch = model.collate([examples[index] for index in group]).to(device)
        losses[group] = (
            model.example_losses(batch if graph else replace(batch, graph=None)).cpu().numpy()
        )
    return losses
