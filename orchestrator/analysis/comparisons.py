"""Which systems are compared with which, and what comes of each comparison."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from orchestrator.analysis.findings import ALPHA, Comparison, Kind, judge, unjudged_without_graphs
from orchestrator.analysis.groups import Group, cells, on_test_set, shared
from orchestrator.analysis.names import LABELS, direction, margin, quality_metrics
from orchestrator.analysis.statistics import estimate
from orchestrator.results.schema import Results

Scores = Mapping[str, Mapping[str, np.ndarray]]  # by trial or baseline, then by metric


@dataclass(frozen=True)
class _Pair:
    kind: Kind
    group: Group
    against: str
    against_role: str
    runs: tuple[tuple[str, str], ...]  # for each seed, the names that the two sides score under
    confounds: tuple[str, ...] = ()

    @property
    def testable(self) -> bool:
        return len(self.runs) > 1


def compare(results: Results, scores: Scores, test_set: str | None = None) -> list[dict[str, Any]]:
    """Compare every variant with the reference and the baselines, and graphs with controls.

    `scores` are those on data.test, or on the one of data.tests that is named.
    """
    results = on_test_set(results, test_set) if test_set else results
    pairs = _distinct(_pairs(results))
    family = Counter(pair.kind for pair in pairs if pair.testable)
    found = (
        _find(pair, metric, scores, ALPHA / max(family[pair.kind], 1), results)
        for pair, metric in product(pairs, quality_metrics(results))
        if all(metric in scores.get(name, {}) for run in pair.runs for name in run)
    )
    checked = unjudged_without_graphs(found, results)
    return [asdict(replace(finding, test_set=test_set)) for finding in checked]


def _pairs(results: Results) -> Iterator[_Pair]:
    groups = cells(results)
    for group, other in product(groups, groups):
        if group.point != other.point:
            continue
        roles = group.role, other.role
        kind: Kind
        if other.variant == results.reference:
            kind = "reference"
        # A reference that is a graph has met each control already, in the line above.
        elif roles == ("graph", "control") and group.variant != results.reference:
            kind = "control"
        else:
            continue
        by_seed = {trial.seed: trial.name for trial in other.trials}
        runs = tuple((t.name, by_seed[t.seed]) for t in group.trials if t.seed in by_seed)
        if any(ours != theirs for ours, theirs in runs):
            yield _Pair(
                kind, group, other.variant, other.role, runs, _confounds(group, other, results)
            )
    # The oracle reads the references: it is a ceiling, not a rival.
    for group, name in product(groups, results.baselines):
        if name != "oracle":
            yield _Pair("baseline", group, name, "baseline", tuple((n, name) for n in group.names))


def _confounds(group: Group, other: Group, results: Results) -> tuple[str, ...]:
    if {group.role, other.role} != {"graph", "no-graph"}:
        return ()
    # A trial without a graph has no graph settings, so those are never among the shared keys.
    ours, theirs = group.trials[0].params, other.trials[0].params
    differing = (key for key, value in ours.items() if theirs.get(key, value) != value)
    # Each arm had the same search, so what that chose is part of the method.
    tuned = results.best.get(group.variant, {}).keys() & results.best.get(other.variant, {})
    return tuple(key for key in differing if key not in (*LABELS, "model.kind", *tuned))


def _distinct(pairs: Iterator[_Pair]) -> list[_Pair]:
    """Merge pairs of the same trials at several points, so that they are corrected for once."""
    merged: dict[tuple[Any, ...], _Pair] = {}
    for pair in pairs:
        key = pair.kind, pair.group.variant, pair.against, pair.runs
        point = shared(merged.get(key, pair).group.point, pair.group.point)
        merged[key] = replace(pair, group=replace(pair.group, point=point))
    return list(merged.values())


def _find(pair: _Pair, metric: str, scores: Scores, alpha: float, results: Results) -> Comparison:
    ours, theirs = (
        np.array([scores[name][metric] for name in side], dtype=float)
        for side in zip(*pair.runs, strict=True)
    )
    differences = ours - theirs  # [seeds, examples]
    by_example = direction(results, metric) * differences.mean(axis=0).round(9)
    finding = Comparison(
        kind=pair.kind,
        variant=pair.group.variant,
        against=pair.against,
        role=pair.group.role,
        against_role=pair.against_role,
        point=pair.group.point,
        confounds=list(pair.confounds),
        test_set=None,
        metric=metric,
        seeds=len(pair.runs),
        examples=len(by_example),
        score=float(ours.mean()),
        against_score=float(theirs.mean()),
        difference=float(differences.mean()),
        wins=int((by_example > 0).sum()),
        losses=int((by_example < 0).sum()),
    )
    if not pair.testable or finding.examples < 2:
        return finding
    interval = estimate(differences, alpha)
    low, high = sorted(direction(results, metric) * end for end in (interval.low, interval.high))
    return replace(finding, **asdict(interval), verdict=judge(low, high, margin(results, metric)))
