"""Trials whose graphs are mostly missing, and whose scores therefore say nothing about graphs."""

from collections.abc import Mapping
from typing import Any

from orchestrator.results.schema import Results, TrialResult


def lacks_graphs(trial: TrialResult) -> bool:
    """Tell whether, in training or in the test, most graphs are empty or most text is unparsed."""
    counts = [trial.counts.get(split, {}) for split in ("train", "test")]
    return any(
        whole in own and 2 * own.get(part, 0) > own[whole]
        for own in counts
        for part, whole in (("empty_graphs", "examples"), ("unparsed_blocks", "blocks"))
    )


def without_graphs(results: Results) -> list[TrialResult]:
    return [trial for trial in results.trials if trial.status == "done" and lacks_graphs(trial)]


def is_among(variant: str, point: Mapping[str, Any], trials: list[TrialResult]) -> bool:
    """Tell whether a trial fills this cell. `point` may leave out settings, as a finding's does."""
    cells = (cell for trial in trials for cell in trial.cells)
    return any(cell.variant == variant and point.items() <= cell.point.items() for cell in cells)
