"""Trials that differ in their seed alone."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from orchestrator.evaluation.labels import is_rouge, is_secondary, quality_metrics, system_text
from orchestrator.evaluation.results.schema import Results, ScoredSet, TrialResult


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

    def values(self, metric: str) -> list[float]:
        """List a metric's values, one per seed."""
        return [trial.metrics[metric] for trial in self.trials if metric in trial.metrics]


def cells(results: Results, *, positive: bool = False) -> list[Group]:
    """Group finished trials by variant and point. The positive controls are a list apart."""
    found: dict[str, dict[str, Group]] = {}
    for trial in results.trials:
        for cell in (
            trial.cells if trial.status == "done" and (trial.role == "positive") == positive else ()
        ):
            points = found.setdefault(cell.variant, {})
            key = json.dumps(cell.point, sort_keys=True)
            points.setdefault(key, Group(cell.variant, cell.point, [])).trials.append(trial)
    return [group for points in found.values() for group in points.values()]


def systems(results: Results) -> list[Group]:
    """Merge the cells that share their trials, without the settings that mean nothing to them."""
    merged: dict[tuple[str, tuple[str, ...]], Group] = {}
    for group in cells(results):
        key = group.variant, group.names
        merged[key] = replace(group, point=shared(merged.get(key, group).point, group.point))
    return list(merged.values())


def shared(point: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in point.items() if key in other and other[key] == value}


def further_test_sets(results: Results) -> list[str]:
    names = [*(name for trial in results.trials for name in trial.tests), *results.test_baselines]
    return list(dict.fromkeys(names))


def on_test_set(results: Results, name: str) -> Results:
    """Recast the results as they would be if that one of data.tests were data.test."""
    if name == "test":
        return results
    test_set = results.test_sets.get(name, ScoredSet())
    return replace(
        results,
        trials=[
            replace(
                trial,
                metrics=trial.tests.get(name, {}),
                counts=trial.counts | {"test": trial.counts.get(f"tests.{name}", {})},
            )
            for trial in results.trials
        ],
        baselines=results.test_baselines.get(name, {}),
        comparisons=[e | {"test_set": None} for e in results.comparisons if e["test_set"] == name],
        verdict=None,
        published=test_set.published,
        test_sets={"test": test_set},
        signatures={"test": results.signatures.get(name, "")},
    )


def headline_metric(results: Results) -> str | None:
    """Pick the primary metric, or the first measure of quality if that one was not computed."""
    done = [trial.metrics for trial in results.trials if trial.status == "done"]
    scored = done or list(results.baselines.values())
    judged = quality_metrics(results)
    choices = (results.primary_metric, *(name for name in judged if not is_secondary(name)))
    return next((m for m in choices if m in judged and any(m in each for each in scored)), None)


def rouge_metric(results: Results) -> str:
    """Pick the headline metric if it is a ROUGE, and otherwise ROUGE-2."""
    metric = headline_metric(results)
    return metric if metric and is_rouge(metric) else "rouge2"


def lead_metric(results: Results) -> str:
    """Pick the metric on which a model must beat Lead. On one like faithfulness, none could."""
    return "bertscore" if headline_metric(results) == "bertscore" else rouge_metric(results)
