"""Compute an archive's intervals and verdict from its scores, and check the stored ones."""

from dataclasses import replace
from typing import Any

import numpy as np

from orchestrator.evaluation.archive.reading import Archive
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.labels import quality_metrics
from orchestrator.evaluation.results.points import system_text
from orchestrator.evaluation.results.schema import Comparison, Results, Trend
from orchestrator.evaluation.statistics.comparisons import compare
from orchestrator.evaluation.statistics.slices import with_slices
from orchestrator.evaluation.trial_groups import on_test_set
from orchestrator.evaluation.wording.verdict import headline

TOLERANCE = 1e-6  # within which another machine's interval is the same


def recomputed(archive: Archive, margin: float | None = None) -> Results:
    """Compare and judge the scores again. Slices need the corpus, and stay as they are."""
    results = replace(archive.results, margin=margin or archive.results.margin)
    comparisons = [
        comparison
        for name, scores in archive.scores.items()
        for comparison in compare(
            results, scores, name, archive.equal_lengths if name == "test" else None
        )
    ]
    stored = intervals(archive.results)
    for index, comparison in enumerate(comparisons):
        # Only ROUGE is archived at equal length. For another metric, the stored interval holds.
        if comparison.length_ratio and not comparison.equal_length:
            ends = stored.get(_name(comparison), {"equal_length": None})["equal_length"]
            comparisons[index] = replace(comparison, equal_length=ends)
    results = conclude(replace(results, comparisons=comparisons))
    trends = with_slices(results, archive.scores["test"], archive.sources).trends
    return replace(results, trends=trends)


def discrepancies(archive: Archive, again: Results) -> list[str]:
    """Name each stored mean, interval or verdict that does not follow from the scores.

    `again` is the archive, recomputed at its own margin.
    """
    stored = archive.results
    old, new = intervals(stored), intervals(again)
    names = [name for name in old | new if not _agree(old.get(name), new.get(name))]
    if headline(stored).outcome != headline(again).outcome:
        names.append("the verdict")
    for test_set, scores in archive.scores.items():
        view = on_test_set(stored, test_set)
        means = {trial.name: trial.metrics for trial in view.trials} | view.baselines
        names += [
            f"the mean {metric} of {system}"
            for system, columns in scores.items()
            for metric in quality_metrics(stored)
            if metric in columns and not _agree(means[system].get(metric), columns[metric].mean())
        ]
    return names


def intervals(results: Results) -> dict[str, Comparison | Trend]:
    """Name each comparison and trend that has an interval."""
    parts: list[Comparison | Trend] = [*results.comparisons, *results.trends]
    return {_name(part): part for part in parts if part.level}


def _name(part: Comparison | Trend) -> str:
    if isinstance(part, Trend):
        return f"{system_text(part.variant, part.point)} against {part.against}, over {part.over}"
    where = f" on {part.test_set}" if part.test_set else ""
    return f"{part.label} against {part.against_label}, {part.metric}{where} ({part.kind})"


def _agree(one: Any, other: Any) -> bool:
    """Compare two JSON values, with numbers within the tolerance."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_agree(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_agree, one, other))
    if isinstance(one, float) and isinstance(other, float):
        return bool(np.isclose(one, other, rtol=0, atol=TOLERANCE, equal_nan=True))
    return one == other
