"""Validation losses: the loss of the kept weights, and whether training had finished."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import fmean

from orchestrator.evaluation.results.schema import TrialResult

# Training is far from finished if loss falls by more than this, in nats per token, over its second
# half. That is a tenth of the perplexity.
UNFINISHED_FALL = 0.1
_STILL_FALLING = 0.005  # the share by which the last loss is below the first four fifths' best


def kept_loss(trial: TrialResult) -> float | None:
    """Find the validation loss of the weights that were scored."""
    return dict(trial.training.validation).get(trial.training.best_step) if trial.training else None


def mean_loss(trials: Iterable[TrialResult]) -> float | None:
    losses = [loss for loss in map(kept_loss, trials) if loss is not None and math.isfinite(loss)]
    return fmean(losses) if losses else None


def doubling_fall(losses: Sequence[tuple[int, float]]) -> float | None:
    """Measure what doubling the steps took off the loss: 0 if it is flat, None if they did not."""
    if not losses or 2 * losses[0][0] > losses[-1][0]:
        return None
    at_half, loss = _halfway_loss(losses), losses[-1][1]
    return at_half - loss if loss < at_half * (1 - _STILL_FALLING) else 0.0


def _halfway_loss(losses: Sequence[tuple[int, float]]) -> float:
    """Interpolate the loss at half of the last step, on a logarithmic scale of steps."""
    half = losses[-1][0] / 2
    for (start, before), (end, after) in pairwise(losses):
        if start <= half < end:
            return before + (after - before) * math.log(half / start) / math.log(end / start)
    return losses[0][1]


def late_fall(trial: TrialResult) -> float:
    """Measure the fall in loss over the second half of training, or 0 if it had stopped by the end.

    Without a validation in the first half, the earliest one stands in.
    """
    if trial.training and trial.training.doubling_fall is not None:
        return trial.training.doubling_fall
    if not trial.training or len(trial.training.validation) < 2:
        return 0.0
    *earlier, (last_step, last) = trial.training.validation

    def best_until(share: float) -> float:
        losses = (loss for step, loss in earlier if step <= math.ceil(share * last_step))
        return min(losses, default=earlier[0][1])

    is_falling = last < best_until(1) and last < best_until(0.8) * (1 - _STILL_FALLING)
    # Under `wsd`, validations come at powers of two, so the last in the first half may be early.
    is_sparse = trial.params.get("train.schedule") == "wsd"
    at_half = min(
        best_until(0.5), _halfway_loss(trial.training.validation) if is_sparse else math.inf
    )
    return at_half - last if is_falling else 0.0
