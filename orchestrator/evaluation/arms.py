"""The part that a trial plays in a study, and the trials that fill one of its cells."""

from collections.abc import Mapping
from typing import Any, Literal

from orchestrator.evaluation.results.schema import Results, Role, TrialResult

Arm = Role | Literal["positive-edges"]
Point = Mapping[str, Any]


def arm(role: Role, params: Mapping[str, Any]) -> Arm:
    """Tell the positive control for edges from the one for nodes."""
    is_for_edges = role == "positive" and params.get("graph.builder") == "oracle-edges"
    return "positive-edges" if is_for_edges else role


def spoiled_part(trial: TrialResult) -> Literal["nodes", "edges"] | None:
    """Name what a control takes from the graph. Summaries that were made elsewhere do not say."""
    if trial.params.get("graph.nodes") == "random":
        return "nodes"
    return "edges" if trial.params.get("graph.edges") in ("shuffled", "none") else None


def holds_answer(positive: TrialResult) -> bool:
    """Tell whether a positive control has kept the part that points at the reference."""
    if arm(positive.role, positive.params) == "positive-edges":
        return not spoiled_part(positive) and positive.params.get("graph.edges") != "complete"
    return spoiled_part(positive) != "nodes"


def is_training_key(key: str) -> bool:
    return key.startswith("train.") or key == "model.dropout"


def question(point: Point) -> dict[str, Any]:
    """Drop a point's training settings, which are chosen by validation and ask nothing."""
    return {key: value for key, value in point.items() if not is_training_key(key)}


def trials_at(results: Results, variant: str, point: Point) -> list[TrialResult]:
    """List a cell's trials, finished or not. `point` may leave out settings that they ignore."""
    return [
        trial
        for trial in results.trials
        if any(c.variant == variant and point.items() <= c.point.items() for c in trial.cells)
    ]
