"""Defaults that follow from other settings. They are added as settings, and so are stored too."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.config.setting import Setting
from orchestrator.config.typed import ResolvedConfig

LIKELIHOOD = "log_likelihood"
LIKELIHOOD_MARGIN = 0.01  # nats per token, which is 1% of the perplexity
_SCHEDULE = ("train", "schedule")


def with_implied_schedule(settings: Sequence[Setting]) -> list[Setting]:
    """Give `train.steps: auto` the schedule that can go on, wherever no schedule is named."""
    keys, implied = {setting.key for setting in settings}, []
    for setting in settings:
        key = (*setting.key[:-2], *_SCHEDULE)
        if setting.is_auto_steps and not keys & {key, _SCHEDULE}:
            implied.append(replace(setting, key=key, value="wsd"))
        implied.append(setting)
    return implied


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
