"""Tune's Optuna searcher and ASHA, asked and told in a fixed order so that a search repeats."""

import random
import sys
from collections.abc import Mapping, Sequence
from copy import deepcopy
from itertools import count, product
from types import SimpleNamespace
from typing import Any

import optuna
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from orchestrator.config.sweep import Range
from orchestrator.study.searches import Space

RANDOM_STARTS = 4
_REDRAWS = 20
Curve = Sequence[Sequence[float]]  # (step, validation loss)


class Searcher:
    """Suggests settings that have not been tried. It minimises what it is told."""

    def __init__(self, space: Space, seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self.space, self.seed, self.ids = space, seed, map(str, count())
        self.asked: dict[tuple[Any, ...], str | None] = {}
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_STARTS)
        domains = {key: _domain(values) for key, values in space.items()}
        converted = OptunaSearch.convert_search_space(domains)
        self.search = OptunaSearch(converted, metric="value", mode="min", sampler=sampler)

    def ask(self) -> dict[str, Any]:
        for _ in range(_REDRAWS):
            drawn = self.search.suggest(name := next(self.ids))
            point = tuple(
                own.rounded(drawn[key]) if isinstance(own, Range) else drawn[key]
                for key, own in self.space.items()
            )
            if point not in self.asked:
                self.asked[point] = name
                return dict(zip(self.space, point, strict=True))
            self.search.on_trial_complete(name, error=True)  # which it learns nothing from
        # Only a small space of lists and whole numbers gets here.
        left = [
            point
            for point in product(*map(_listed, self.space.values()))
            if point not in self.asked
        ]
        self.asked[point := random.Random(self.seed).choice(left)] = None
        return dict(zip(self.space, point, strict=True))

    def adopt(self, settings: Mapping[str, Any]) -> None:
        """Count stored settings as asked for."""
        self.asked.setdefault(tuple(settings[key] for key in self.space), None)

    def tell(self, settings: Mapping[str, Any], value: float | None) -> None:
        """Report a candidate's value, or none if it was stopped or diverged."""
        if name := self.asked[tuple(settings[key] for key in self.space)]:
            self.search.on_trial_complete(name, None if value is None else {"value": value})


class Rungs:
    """ASHA, with the curves of earlier candidates. A call judges a curve and changes nothing."""

    def __init__(self, grace_steps: int, reduction_factor: float, earlier: Sequence[Curve]) -> None:
        self.scheduler = ASHAScheduler(
            "step", "loss", "min", sys.maxsize, grace_steps, reduction_factor
        )
        for number, curve in enumerate(earlier):
            _first_stop(self.scheduler, str(number), curve)

    def __call__(self, curve: Curve) -> int | None:
        return _first_stop(deepcopy(self.scheduler), "new", curve)


def _first_stop(scheduler: ASHAScheduler, name: str, curve: Curve) -> int | None:
    scheduler.on_trial_add(None, trial := SimpleNamespace(trial_id=name))
    for step, loss in curve:
        if scheduler.on_trial_result(None, trial, {"step": step, "loss": loss}) == scheduler.STOP:
            return int(step)
    return None


def _domain(values: list[Any] | Range) -> Any:
    if isinstance(values, list):
        return tune.choice(values)
    if values.whole:
        return (tune.lograndint if values.log else tune.randint)(values.low, values.high + 1)
    return (tune.loguniform if values.log else tune.uniform)(values.low, values.high)


def _listed(values: list[Any] | Range) -> Sequence[Any]:
    if isinstance(values, list):
        return values
    return (
        range(int(values.low), int(values.high) + 1) if values.whole else [values.low, values.high]
    )
