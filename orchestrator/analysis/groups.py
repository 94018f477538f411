"""Trials that differ in their seed alone."""

import json
from dataclasses import dataclass, replace
from typing import Any

from orchestrator.analysis.names import QUALITY, system_text
from orchestrator.results import Results, TrialResult


@dataclass(frozen=True)
class Group:
    variant: str
    point: dict[str, Any]
    trials: list[TrialResult]  # finished ones, one per seed

    @property
    def role(self) -> str:
        return self.trials[0].role

    @property
    def label(self) -> str:
        return system_text(self.variant, self.point)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(trial.name for trial in self.trials)

    def values(self, metric: str, test_set: str | None = None) -> list[float]:
        """One per seed, on data.test or on one of data.tests."""
        found = (t.tests.get(test_set, {}) if test_set else t.metrics for t in self.trials)
        return [metrics[metric] for metrics in found if metric in metrics]


def cells(results: Results) -> list[Group]:
    """Each variant at each point of the grid where a trial finished, variant by variant."""
    found: dict[str, dict[str, Group]] = {}
    for trial in results.trials:
        for cell in trial.cells if trial.status == "done" else ():
            points = found.setdefault(cell.variant, {})
            key = json.dumps(cell.point, sort_keys=True)
            points.setdefault(key, Group(cell.variant, cell.point, [])).trials.append(trial)
    return [group for points in found.values() for group in points.values()]


def systems(results: Results) -> list[Group]:
    """Cells that share their trials become one, without the settings that mean nothing to it."""
    merged: dict[tuple[str, tuple[str, ...]], Group] = {}
    for group in cells(results):
        key = group.variant, group.names
        merged[key] = replace(group, point=shared(merged.get(key, group).point, group.point))
    return list(merged.values())


def shared(point: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in point.items() if key in other and other[key] == value}


def headline_metric(results: Results) -> str | None:
    """The primary metric, or the first measure of quality if that one was not computed."""
    scored = [*(trial.metrics for trial in results.trials), *results.baselines.values()]
    choices = (results.primary_metric, *QUALITY)
    return next((m for m in choices if m in QUALITY and any(m in each for each in scored)), None)
