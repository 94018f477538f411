"""The numbers behind the figures of a grid: means over seeds, and the best of its points."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, variance
from typing import Any, TypeVar

from orchestrator.analysis.cautions import kept_loss
from orchestrator.analysis.groups import Group
from orchestrator.analysis.names import setting_name

Place = TypeVar("Place")


def mean_and_spread(groups: Sequence[Group], metric: str) -> tuple[float, float]:
    """Average the groups' mean test scores, and pool their standard deviations over seeds."""
    return _pooled([group.values(metric) for group in groups])


def loss_and_spread(groups: Sequence[Group]) -> tuple[float, float]:
    """Do the same for the validation loss of the weights that were scored."""
    losses = [[kept_loss(trial) for trial in group.trials] for group in groups]
    return _pooled([[x for x in own if x is not None and math.isfinite(x)] for own in losses])


def best_place(places: Mapping[Place, Sequence[Group]]) -> Place | None:
    """Find the place of lowest validation loss, if there is a choice.

    Losses per token of two backbones are over different vocabularies, and decide nothing.
    """
    losses = {place: loss_and_spread(groups)[0] for place, groups in places.items()}
    known = {place: loss for place, loss in losses.items() if not math.isnan(loss)}
    backbones = {
        frozenset(str(t.params.get("model.backbone")) for g in places[place] for t in g.trials)
        for place in known
    }
    if len(set(known.values())) < 2 or len(backbones) > 1:
        return None
    return min(known, key=known.__getitem__)


def _pooled(by_group: Sequence[list[float]]) -> tuple[float, float]:
    seeds = [values for values in by_group if values]
    variances = [variance(values) for values in seeds if len(values) > 1]
    return fmean([*map(fmean, seeds)] or [math.nan]), fmean(variances or [math.nan]) ** 0.5


def values_of(groups: Sequence[Group], key: str) -> list[Any]:
    values = list({repr(g.point[key]): g.point[key] for g in groups if key in g.point}.values())
    return sorted(values) if all(map(is_number, values)) else values


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def averaged_over(groups: Sequence[Group], *shown: str) -> str:
    keys = dict.fromkeys(key for group in groups for key in group.point if key not in shown)
    others = [setting_name(key) for key in keys if len(values_of(groups, key)) > 1]
    return f" Averaged over {', '.join(others)}." if others else ""
