"""Cross-entropy over a large vocabulary that never holds all logits."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

CHUNK_ROWS = 512


def cross_entropy(
    states: Tensor, weight: Tensor, bias: Tensor | None, labels: Tensor, smoothing: float
) -> Tensor:
    """Compute `F.cross_entropy(F.linear(states, weight, bias), labels)`, summed."""
    return _Chunked.apply(states, weight, bias, labels, smoothing, torch.is_grad_enabled())


class _Chunked(torch.autograd.Function):
    """The loss is the last thing computed, so each chunk's gradients can be taken at once.

    They are those of the summed loss, at most 1 for each logit, which fp16 holds without scaling.
    """

    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        labels: Tensor,
        smoothing: float,
        learning: bool,
    ) -> Tensor:
        total, of_states, of_weight, of_bias = weight.new_zeros(()), [], None, None
        for rows, answers in zip(states.split(CHUNK_ROWS), labels.split(CHUNK_ROWS), strict=True):
            scores = F.linear(rows, weight, bias)  # [rows, V]
            numbers, scores = scores.dtype, scores.log_softmax(1, dtype=weight.dtype)
            right = scores.gather(1, answers[:, None])
            total -= (1 - smoothing) * right.sum() + smoothing * scores.sum() / len(weight)
            if learning:
                errors = scores.exp_().sub_(smoothing / len(weight))
                errors.scatter_add_(1, answers[:, None], torch.full_like(right, smoothing - 1))
                narrow = errors.to(numbers)  # autocast would make one copy for each product
                of_states.append(narrow @ weight)
                of_weight = _added(of_weight, (narrow.T @ rows).to(weight.dtype))
                of_bias = None if bias is None else _added(of_bias, errors.sum(0))
        if learning:
            ctx.gradients = torch.cat(of_states).to(states.dtype), of_weight, of_bias
        return total

    @staticmethod
    def backward(ctx: Any, *factor: Tensor) -> tuple[Tensor | None, ...]:
        gradients = vars(ctx).pop("gradients")
        return *(g if g is None else g.mul_(factor[0]) for g in gradients), None, None, None


def _added(total: Tensor | None, part: Tensor) -> Tensor:
    return part if total is None else total.add_(part)
