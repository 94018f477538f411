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
    """Computes the loss and its gradients in the forward pass, a chunk of rows at a time.

    Nothing follows the loss, so the backward pass only has to scale the gradients. Those of the
    summed loss are at most 1 for each logit, which fp16 holds without loss scaling.
    """

    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        labels: Tensor,
        smoothing: float,
        needs_grad: bool,
    ) -> Tensor:
        total = weight.new_zeros(())
        grad_states, grad_weight, grad_bias = [], None, None
        trains_weight, trains_bias = ctx.needs_input_grad[1:3]
        for rows, answers in zip(states.split(CHUNK_ROWS), labels.split(CHUNK_ROWS), strict=True):
            scores = F.linear(rows, weight, bias)  # [rows, V]
            dtype = scores.dtype  # autocast's
            scores = scores.log_softmax(1, dtype=weight.dtype)
            right = scores.gather(1, answers[:, None])
            total -= (1 - smoothing) * right.sum() + smoothing * scores.sum() / len(weight)
            if needs_grad:
                errors = scores.exp_().sub_(smoothing / len(weight))
                errors.scatter_add_(1, answers[:, None], torch.full_like(right, smoothing - 1))
                narrow = errors.to(dtype)  # autocast would make one copy for each product
                grad_states.append(torch.matmul(narrow, weight))
                if trains_weight:
                    grad_weight = _added(grad_weight, (narrow.T @ rows).to(weight.dtype))
                if trains_bias:
                    grad_bias = _added(grad_bias, errors.sum(0))
        if needs_grad:
            ctx.gradients = torch.cat(grad_states).to(states.dtype), grad_weight, grad_bias
        return total

    @staticmethod
    def backward(ctx: Any, *factor: Tensor) -> tuple[Tensor | None, ...]:
        gradients = vars(ctx).pop("gradients")
        return *(g if g is None else g.mul_(factor[0]) for g in gradients), None, None, None


def _added(total: Tensor | None, part: Tensor) -> Tensor:
    return part if total is None else total.add_(part)
