"""The numbers behind a grid's figures: means over seeds, and each variant's best point."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, variance
from typing import Any

from orchestrator.evaluation.losses import kept_loss, mean_loss
from orchestrator.evaluation.results.points import setting_name
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.trial_groups import Group, systems

TIE = 0.001  # losses that lie closer than this are shown as equal
_SETTINGS_OF_LOSS = (
    "model.backbone",
    "data.max_target_tokens",
    "data.validation.",
    "train.validation_examples",
)


def mean_and_spread(groups: Sequence[Group], metric: str) -> tuple[float, float]:
    """Average the groups' mean test scores, and pool their standard deviations over seeds."""
    return _pooled([group.values(metric) for group in groups])


def loss_and_spread(groups: Sequence[Group]) -> tuple[float, float]:
    """Average and pool the validation losses of the weights that were scored."""

    def finite_losses(group: Group) -> list[float]:
        losses = map(kept_loss, group.trials)
        return [loss for loss in losses if loss is not None and math.isfinite(loss)]

    return _pooled([finite_losses(group) for group in groups])


def best_points(results: Results) -> dict[str, Group]:
    """Find each variant's point of lowest validation loss, unless it ties with another.

    A variant has none if its losses are over different tokens or examples. A point that lost
    seeds is left out.
    """
    by_variant = defaultdict[str, list[tuple[float, Group]]](list)
    for group in systems(results):
        trials = results.trials_at(group.variant, group.point)
        if (
            all(trial.status == "done" for trial in trials)
            and (loss := mean_loss(group.trials)) is not None
        ):
            by_variant[group.variant].append((loss, group))
    best = {}
    for variant, scored in by_variant.items():
        scored.sort(key=lambda pair: pair[0])
        measures = {loss_settings(group.trials[0].params) for _, group in scored}
        if len(scored) > 1 and len(measures) == 1 and scored[1][0] - scored[0][0] >= TIE:
            best[variant] = scored[0][1]
    return best


def loss_settings(params: Mapping[str, Any]) -> str:
    """Name the settings that decide what a validation loss is a mean of."""
    return repr(
        [(key, value) for key, value in params.items() if key.startswith(_SETTINGS_OF_LOSS)]
    )


def _pooled(by_group: Sequence[list[float]]) -> tuple[float, float]:
    seeds = [values for values in by_group if values]
    variances = [variance(values) for values in seeds if len(values) > 1]
    return fmean([*map(fmean, seeds)] or [math.nan]), fmean(variances or [math.nan]) ** 0.5


def values_of(groups: Sequence[Group], key: str) -> list[Any]:
    """List the distinct values of a setting, sorted if they are numbers."""
    by_repr = {repr(group.point[key]): group.point[key] for group in groups if key in group.point}
    values = list(by_repr.values())
    return sorted(values) if all(map(is_number, values)) else values


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def averaged_over(marks: Iterable[Sequence[Group]]) -> str:
    """Name the settings that vary among the groups behind any one mark of a figure."""
    keys = dict.fromkeys(
        setting_name(key)
        for groups in marks
        for key in (groups[0].point if groups else ())
        if len(values_of(groups, key)) > 1
    )
    return f" Averaged over {', '.join(keys)}." if keys else ""
