"""Which systems are compared with which, and what comes of each comparison."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from orchestrator.analysis.findings import (
    ALPHA,
    LEAST_EXAMPLES,
    Comparison,
    Kind,
    judge,
    primary_comparison,
    unjudged_without_graphs,
)
from orchestrator.analysis.groups import Group, cells, headline_metric, on_test_set, shared
from orchestrator.analysis.idle import learned_nothing
from orchestrator.analysis.names import LABELS, direction, is_secondary, margin, quality_metrics
from orchestrator.analysis.statistics import Estimate, holm
from orchestrator.config.schema import Experiment
from orchestrator.config.shown import flattened
from orchestrator.results.schema import Results

Scores = Mapping[str, Mapping[str, np.ndarray]]  # by trial or baseline, then by metric
SPENT = (0.01, 0.015, 0.025)  # of ALPHA, at each look of `sweep.seeds: auto`
_MEANT = {"no-graph": ("model.kind",), "control": ("graph.nodes", "graph.edges")}  # to differ
# Settings that bear on every model, and that a trial's parameters leave out until they are set.
_UNSET: dict[str, Any] = {
    key: None
    for key, value in flattened(asdict(Experiment())).items()
    if value is None
    and key.startswith(("data.", "model.", "train."))
    and not key.startswith("train.new.")
    and not key.endswith(("columns.graph", "batch_tokens"))
}


@dataclass(frozen=True)
class _Pair:
    kind: Kind
    group: Group
    against: str
    against_role: str
    runs: tuple[tuple[str, str], ...]  # for each seed, the names that the two sides score under
    confounds: tuple[str, ...] = ()
    is_idle: bool = False  # neither side has learned anything
    shares_tokens: bool = False


def compare(results: Results, scores: Scores, test_set: str | None = None) -> list[dict[str, Any]]:
    """Compare every variant with the reference and the baselines, and graphs with controls.

    `scores` are those on data.test, or on the one of data.tests that is named.
    """
    results = on_test_set(results, test_set) if test_set else results
    pairs = _distinct(_pairs(results))
    found = [
        each for metric in quality_metrics(results) for each in _on(metric, pairs, scores, results)
    ]
    checked = unjudged_without_graphs(found, results)
    return [asdict(replace(finding, test_set=test_set)) for finding in checked]


def _pairs(results: Results) -> Iterator[_Pair]:
    groups = cells(results)
    for group, other in product(groups, groups):
        if group.point != other.point:
            continue
        if other.variant == results.reference:
            yield from _paired("reference", group, other, results)
        # A reference that is a graph has met each control already, in the line above.
        elif (group.role, other.role) == (
            "graph",
            "control",
        ) and group.variant != results.reference:
            yield from _paired("control", group, other, results)
    for group in cells(results, positive=True):
        plain = [own for own in groups if own.role == "no-graph" and own.point == group.point]
        for other in sorted(plain, key=lambda own: len(_confounds(group, own, results)))[:1]:
            yield from _paired("positive", group, other, results)
    # The oracle reads the references: it is a ceiling, not a rival.
    for group, name in product(groups, results.baselines):
        if name != "oracle":
            yield _Pair("baseline", group, name, "baseline", tuple((n, name) for n in group.names))


def _paired(kind: Kind, group: Group, other: Group, results: Results) -> Iterator[_Pair]:
    by_seed = {trial.seed: trial.name for trial in other.trials}
    runs = tuple((t.name, by_seed[t.seed]) for t in group.trials if t.seed in by_seed)
    if any(ours != theirs for ours, theirs in runs):
        idle = all(map(learned_nothing, group.trials + other.trials))
        backbones = {own.trials[0].params.get("model.backbone") for own in (group, other)}
        confounds = _confounds(group, other, results)
        yield _Pair(
            kind, group, other.variant, other.role, runs, confounds, idle, len(backbones) == 1
        )


def _confounds(group: Group, other: Group, results: Results) -> tuple[str, ...]:
    rivals = {group.role, other.role} - {"graph", "positive"}
    if len(rivals) != 1 or group.role == other.role:
        return ()
    # A trial without a graph has no graph settings, so those are never among the shared keys.
    ours, theirs = (_UNSET | own.trials[0].params for own in (group, other))
    differing = (key for key, value in ours.items() if theirs.get(key, value) != value)
    # Each arm had the same search, so what that chose is part of the method.
    tuned = results.best.get(group.variant, {}).keys() & results.best.get(other.variant, {})
    meant = *LABELS, *_MEANT[rivals.pop()], *tuned
    return tuple(key for key in differing if key not in meant)


def _distinct(pairs: Iterator[_Pair]) -> list[_Pair]:
    """Merge pairs of the same trials at several points, so that they are corrected for once."""
    merged: dict[tuple[Any, ...], _Pair] = {}
    for pair in pairs:
        key = pair.kind, pair.group.variant, pair.against, pair.runs
        point = shared(merged.get(key, pair).group.point, pair.group.point)
        merged[key] = replace(pair, group=replace(pair.group, point=point))
    return list(merged.values())


def _on(metric: str, pairs: list[_Pair], scores: Scores, results: Results) -> list[Comparison]:
    """Compare on one metric. The primary comparison is a family by itself."""
    pairs = [
        pair
        for pair in pairs
        if all(metric in scores.get(name, {}) for run in pair.runs for name in run)
        and (pair.shares_tokens or not is_secondary(metric))
    ]
    sides = [
        np.array([[scores[name][metric] for name in run] for run in pair.runs], dtype=float)
        for pair in pairs
    ]  # each [seeds, 2, examples]
    found = [_described(*each, metric, results) for each in zip(pairs, sides, strict=True)]
    primary = primary_comparison(found, results) if metric == headline_metric(results) else None
    families = defaultdict[str, list[int]](list)
    for number, each in enumerate(found):
        if primary in (each, each.reversed()):
            each = found[number] = replace(each, primary=True)
        if each.seeds > 1 and each.examples > 1:
            families["primary" if each.primary else each.kind].append(number)
    for family in families.values():
        tests = [(sides[n][:, 0] - sides[n][:, 1], _alpha(found[n].seeds, results)) for n in family]
        for number, interval in zip(family, holm(tests), strict=True):
            found[number] = _judged(found[number], pairs[number], interval, results)
    return found


def _alpha(seeds: int, results: Results) -> float:
    spent = (own for look, own in zip(results.looks, SPENT, strict=False) if seeds <= look)
    return next(spent, ALPHA)


def _described(pair: _Pair, sides: np.ndarray, metric: str, results: Results) -> Comparison:
    ours, theirs = sides[:, 0], sides[:, 1]
    by_example = direction(results, metric) * (ours - theirs).mean(axis=0).round(9)
    return Comparison(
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
        difference=float((ours - theirs).mean()),
        wins=int((by_example > 0).sum()),
        losses=int((by_example < 0).sum()),
    )


def _judged(finding: Comparison, pair: _Pair, interval: Estimate, results: Results) -> Comparison:
    finding, metric = replace(finding, **vars(interval)), finding.metric
    # Extra parameters alone raise a secondary measure, so only a control is a fair rival in it.
    unfair = is_secondary(metric) and {finding.role, finding.against_role} != {"graph", "control"}
    if unfair or pair.is_idle or finding.examples < LEAST_EXAMPLES:
        return finding
    low, high = sorted(direction(results, metric) * end for end in (interval.low, interval.high))
    return replace(finding, verdict=judge(low, high, margin(results, metric)))
