"""Defaults that follow from other settings. They are added as settings, and so are stored too."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from orchestrator.config.schema import DEFAULT_MARGIN
from orchestrator.config.setting import Setting
from orchestrator.config.typed import ResolvedConfig
from orchestrator.errors import InputError

LIKELIHOOD = "log_likelihood"
LIKELIHOOD_MARGIN = 0.01  # nats per token, which is 1% of the perplexity
_SCHEDULE, _BASE = ("train", "schedule"), ("sweep", "base")
_PRIMARY, _MARGIN = ("evaluate", "primary_metric"), ("evaluate", "margin")


def with_implied_schedule(settings: Sequence[Setting]) -> list[Setting]:
    """Give `train.steps: auto` the schedule that can go on, wherever no schedule is named."""
    keys, implied = {setting.key for setting in settings}, []
    for setting in settings:
        key = (*setting.key[:-2], *_SCHEDULE)
        if setting.is_auto_steps and not keys & {key, _SCHEDULE}:
            implied.append(replace(setting, key=key, value="wsd"))
            if key == _SCHEDULE and _has_fixed_base(settings):  # which need not be trained again
                implied.append(replace(setting, key=(*_BASE, *_SCHEDULE), value="linear"))
        implied.append(setting)
    return implied


def _has_fixed_base(settings: Sequence[Setting]) -> bool:
    """Tell whether `sweep.base` has a length of training of its own, and no schedule."""
    of_base = {s.key[2:]: s for s in settings if s.key[:2] == _BASE}
    if _SCHEDULE in of_base or (() in of_base and of_base[()].value is None):
        return False
    lengths = (of_base.get(("train", name)) for name in ("steps", "epochs"))
    return any(length and not length.is_auto_steps for length in lengths)


def check_margin_scale(settings: Sequence[Setting]) -> None:
    """Refuse a margin that a later file or an override turns from points into nats, or back."""
    is_in_nats, margin_in_nats = False, None
    for _, of_file in groupby(settings, lambda setting: setting.origin.rsplit(":", 1)[0]):
        given = {setting.key: setting for setting in of_file}
        if primary := given.get(_PRIMARY):
            is_in_nats, origin = str(primary.value).lower() == LIKELIHOOD, primary.origin
        margin_in_nats = is_in_nats if _MARGIN in given else margin_in_nats
    if margin_in_nats not in (None, is_in_nats):
        usual = LIKELIHOOD_MARGIN if is_in_nats else DEFAULT_MARGIN
        raise InputError(
            f"{origin}: evaluate.margin was set for a metric on another scale. Set it beside "
            f"evaluate.primary_metric, such as to {usual}."
        )


def implied_by_primary_metric(shared: ResolvedConfig) -> list[Setting]:
    """A study of the log-likelihood has a margin in nats, and by default decodes nothing."""
    evaluate = shared.experiment.evaluate
    if evaluate.primary_metric.lower() != LIKELIHOOD:
        return []
    values: dict[str, object] = {"margin": str(LIKELIHOOD_MARGIN), "metrics": [LIKELIHOOD]}
    if ("evaluate", "metrics") not in shared.given or evaluate.metrics == [LIKELIHOOD]:
        values["baselines"] = []
    origin = shared.origin("evaluate.primary_metric")
    return [
        Setting(("evaluate", name), value, origin, Path())
        for name, value in values.items()
        if ("evaluate", name) not in shared.given
    ]
