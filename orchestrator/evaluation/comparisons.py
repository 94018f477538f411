"""The difference between each pair of systems, and its interval."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from orchestrator.evaluation.findings import ALPHA, Comparison, judge, primary_comparison
from orchestrator.evaluation.labels import (
    direction,
    is_rouge,
    is_secondary,
    margin,
    quality_metrics,
)
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.seed_groups import headline_metric, on_test_set
from orchestrator.evaluation.standings import judged
from orchestrator.evaluation.statistics import by_unit, estimate, holm, unit_numbers
from orchestrator.evaluation.system_pairs import Pair, pairs
from orchestrator.evaluation.texts import Texts

Scores = Mapping[str, Mapping[str, np.ndarray]]  # by trial or baseline, then by metric
SPENT = (0.01, 0.015, 0.025)  # of ALPHA, at each look of `sweep.seeds: auto`
SAME_LENGTH = 0.02  # the share by which two systems' mean words may differ


def compare(
    results: Results,
    scores: Scores,
    test_set: str = "test",
    texts: Texts | None = None,
    *,
    has_primary: bool = True,
) -> list[dict[str, Any]]:
    """Measure every pair on every metric. `conclude` then judges them.

    `scores` and `texts` are those of data.test, or of the one of data.tests that is named.
    """
    results = on_test_set(results, test_set)
    comparer, all_pairs = _Comparer(results, scores, texts, has_primary), pairs(results)
    return [
        vars(each) | {"test_set": None if test_set == "test" else test_set}
        for metric in quality_metrics(results)
        for each in comparer.on(metric, all_pairs)
    ]


@dataclass(frozen=True)
class _Comparer:
    results: Results
    scores: Scores
    texts: Texts | None
    has_primary: bool

    def on(self, metric: str, all_pairs: list[Pair]) -> list[Comparison]:
        results = self.results
        scored = [
            pair
            for pair in all_pairs
            if self._has(pair, metric) and (pair.shares_tokens or not is_secondary(metric))
        ]
        found = [judged(self._described(pair, metric), results) for pair in scored]
        is_headline = metric == headline_metric(results)
        primary = primary_comparison(found) if is_headline and self.has_primary else None
        families = defaultdict[tuple[str, bool], list[int]](list)
        for number, each in enumerate(found):
            if primary and primary in (each, each.reversed()):
                each = found[number] = replace(each, primary=True)
            if each.obstacle != "one_seed" and results.test_set.units(each.examples) > 1:
                families[_family(each), each.passed_over].append(number)
        for family in families.values():
            sides = (self._sides(scored[number], metric) for number in family)
            differences = (self._by_unit(ours - theirs) for ours, theirs in sides)
            intervals = holm((by_seed, _alpha(len(by_seed), results)) for by_seed in differences)
            for number, interval in zip(family, intervals, strict=True):
                found[number] = replace(found[number], **vars(interval))
                if is_headline or is_rouge(metric):
                    found[number] = self._with_equal_length(found[number], scored[number])
        return found

    def _has(self, pair: Pair, metric: str) -> bool:
        return all(metric in self.scores.get(name, {}) for run in pair.runs for name in run)

    def _sides(self, pair: Pair, metric: str) -> np.ndarray:
        """Gather the scores, [2, seeds, examples]."""
        names = zip(*pair.runs, strict=True)
        return np.array([[self.scores[name][metric] for name in side] for side in names], float)

    def _by_unit(self, differences: np.ndarray) -> np.ndarray:
        return by_unit(
            differences, unit_numbers(self.results.test_set.groups, differences.shape[1])
        )

    def _described(self, pair: Pair, metric: str) -> Comparison:
        ours, theirs = self._sides(pair, metric)
        by_example = direction(self.results, metric) * (ours - theirs).mean(axis=0).round(9)
        return Comparison(
            kind=pair.kind,
            variant=pair.group.variant,
            against=pair.against,
            role=pair.group.role,
            against_role=pair.against_role,
            point=pair.group.point,
            against_point=None if pair.against_point == pair.group.point else pair.against_point,
            passed_over=pair.passed_over,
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

    def _with_equal_length(self, finding: Comparison, pair: Pair) -> Comparison:
        """Measure a graph's gain or loss again at equal length, if the lengths differ."""
        assert finding.low is not None and finding.high is not None and finding.level
        roles = {finding.role, finding.against_role}
        standing = judge(finding.low, finding.high, margin(self.results, finding.metric))
        if (
            roles not in ({"graph", "no-graph"}, {"graph", "control"})
            or standing not in ("helps", "hurts")
            or finding.obstacle
            or not self._has(pair, "summary_words")
        ):
            return finding
        ours, theirs = self._sides(pair, "summary_words").mean(axis=(1, 2))
        if not min(ours, theirs) or max(ours, theirs) <= (1 + SAME_LENGTH) * min(ours, theirs):
            return finding
        texts, level = self.texts, finding.level
        finding = replace(finding, length_ratio=float(ours / theirs))
        again = [
            texts.at_equal_length(*run, finding.metric) if texts else None for run in pair.runs
        ]
        if again[0] is None:
            return finding
        interval = estimate(self._by_unit(np.array(again)), 1 - level)
        return replace(finding, equal_length=[interval.low, interval.high])


def _family(finding: Comparison) -> str:
    """Name the comparisons that share an error rate."""
    if finding.primary:
        return "primary"
    # A verdict rests on this one, so it must not widen with the number of other systems.
    is_gate = (finding.role, finding.against) == ("no-graph", "lead")
    return "lead" if is_gate else finding.kind


def _alpha(seeds: int, results: Results) -> float:
    spent = (own for look, own in zip(results.looks, SPENT, strict=False) if seeds <= look)
    return next(spent, ALPHA)
