"""The arm of a study that a trial belongs to, and the question that a grid point asks."""

from collections.abc import Mapping
from typing import Any, Literal

from orchestrator.evaluation.results.points import Point
from orchestrator.evaluation.results.schema import Role, TrialResult

Arm = Role | Literal["positive-edges"]


def arm(role: Role, params: Mapping[str, Any]) -> Arm:
    """Name a trial's arm. It is the role, except for the positive control for edges."""
    is_for_edges = role == "positive" and params.get("graph.builder") == "oracle-edges"
    return "positive-edges" if is_for_edges else role


def spoiled_part(trial: TrialResult) -> Literal["nodes", "edges"] | None:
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
