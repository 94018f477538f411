"""Group trials by seed, cell and arm, and pick the test set and the metric to judge."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal

from orchestrator.evaluation.labels import is_rouge, needs_control, quality_metrics
from orchestrator.evaluation.results.points import Point, shared, system_text
from orchestrator.evaluation.results.schema import Part, Results, Role, ScoredSet, TrialResult

Arm = Role | Literal["positive-edges"]


@dataclass(frozen=True)
class Group:
    """The seeds of one variant at one point of the grid."""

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
    """Group finished trials by variant and point: the positive controls, or else all others."""
    by_variant: dict[str, dict[str, Group]] = {}
    for trial in results.trials:
        if trial.status != "done" or (trial.role == "positive") != positive:
            continue
        for cell in trial.cells:
            points = by_variant.setdefault(cell.variant, {})
            key = json.dumps(cell.point, sort_keys=True)
            points.setdefault(key, Group(cell.variant, cell.point, [])).trials.append(trial)
    return [group for points in by_variant.values() for group in points.values()]


def systems(results: Results) -> list[Group]:
    """Merge the cells that share their trials, dropping the settings that those trials ignore."""
    merged: dict[tuple[str, tuple[str, ...]], Group] = {}
    for group in cells(results):
        key = group.variant, group.names
        merged[key] = replace(group, point=shared(merged.get(key, group).point, group.point))
    return list(merged.values())


def by_seed(
    trials: Sequence[TrialResult], rivals: Sequence[TrialResult]
) -> list[tuple[TrialResult, TrialResult]]:
    """Pair two systems' trials by seed. The base itself stands beside every seed."""
    return [
        (trial, rival)
        for trial, rival in product(trials, rivals)
        if trial.seed == rival.seed or trial.is_base or rival.is_base
    ]


def base_saw_more(results: Results) -> bool:
    """Tell whether the arms differ in their training size, and some have less than their base."""

    def size(trial: TrialResult) -> int:
        return trial.counts.get("train", {}).get("examples", 0)

    base, sizes = results.base, {size(trial) for trial in results.trials} - {0}
    is_trained = base and base.training and base.training.steps
    return bool(base and is_trained and len(sizes) > 1 and min(sizes) < size(base))


def further_test_sets(results: Results) -> list[str]:
    """List the names under data.tests."""
    names = [*(name for trial in results.trials for name in trial.tests), *results.test_baselines]
    return list(dict.fromkeys(names))


def on_test_set(results: Results, name: str) -> Results:
    """View the results as if the test set `name`, of data.tests, were data.test."""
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
        comparisons=[replace(c, test_set=None) for c in results.comparisons if c.test_set == name],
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
    choices = (results.primary_metric, *(name for name in judged if not needs_control(name)))
    return next(
        (name for name in choices if name in judged and any(name in means for means in scored)),
        None,
    )


def rouge_metric(results: Results) -> str:
    """Pick the headline metric if it is a ROUGE, and otherwise ROUGE-2."""
    metric = headline_metric(results)
    return metric if metric and is_rouge(metric) else "rouge2"


def lead_metric(results: Results) -> str:
    """Pick the metric on which a model must beat Lead. On one like faithfulness, no model could."""
    return "bertscore" if headline_metric(results) == "bertscore" else rouge_metric(results)


def arm(role: Role, params: Mapping[str, Any]) -> Arm:
    """Name a trial's arm. It is the role, except for the positive control for edges."""
    is_for_edges = role == "positive" and params.get("graph.builder") == "oracle-edges"
    return "positive-edges" if is_for_edges else role


def spoiled_part(trial: TrialResult) -> Part | None:
    """Name the part of the graph that a control spoils, or None for external summaries."""
    if trial.params.get("graph.nodes") == "random":
        return "nodes"
    return "edges" if trial.params.get("graph.edges") in ("shuffled", "none") else None


def holds_answer(positive: TrialResult) -> bool:
    """Tell whether a positive control has kept the part that points at the reference."""
    if arm(positive.role, positive.params) == "positive-edges":
        return not spoiled_part(positive) and positive.params.get("graph.edges") != "complete"
    return spoiled_part(positive) != "nodes"


def is_training_key(key: str) -> bool:
    """Tell whether a setting affects only how well a model trains, as a learning rate does."""
    return key.startswith("train.") or key == "model.dropout"


def question(point: Point) -> dict[str, Any]:
    """Drop a point's training settings, which validation loss chooses among.

    What remains, such as the input length, is the question that the study asks at that point.
    """
    return {key: value for key, value in point.items() if not is_training_key(key)}
