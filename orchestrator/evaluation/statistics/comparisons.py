"""Measure the difference between each pair of systems, with its interval."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from orchestrator.evaluation.labels import (
    direction,
    is_rouge,
    margin,
    needs_control,
    quality_metrics,
)
from orchestrator.evaluation.results.schema import Comparison, Results
from orchestrator.evaluation.rule.main_comparisons import primary_comparison
from orchestrator.evaluation.rule.standings import ALPHA, judge, with_standing
from orchestrator.evaluation.statistics.intervals import by_unit, estimate, holm, unit_numbers
from orchestrator.evaluation.statistics.system_pairs import Pair, pairs
from orchestrator.evaluation.statistics.texts import EqualLengths
from orchestrator.evaluation.trial_groups import headline_metric, on_test_set

Scores = Mapping[str, Mapping[str, np.ndarray]]  # by trial or baseline, then by metric
SPENT = (0.01, 0.015, 0.025)  # the part of ALPHA that each look of `sweep.seeds: auto` spends
SAME_LENGTH = 0.02  # the share by which two systems' mean words may differ


def compare(
    results: Results,
    scores: Scores,
    test_set: str = "test",
    texts: EqualLengths | None = None,
    *,
    has_primary: bool = True,
) -> list[Comparison]:
    """Measure every pair on every metric. `conclude` then judges them.

    `scores` and `texts` are those of data.test, or of the one of data.tests that is named.
    """
    results = on_test_set(results, test_set)
    comparer, all_pairs = _Comparer(results, scores, texts, has_primary), pairs(results)
    return [
        comparison if test_set == "test" else replace(comparison, test_set=test_set)
        for metric in quality_metrics(results)
        for comparison in comparer.on(metric, all_pairs)
    ]


@dataclass(frozen=True)
class _Comparer:
    results: Results
    scores: Scores
    texts: EqualLengths | None
    has_primary: bool

    def on(self, metric: str, all_pairs: list[Pair]) -> list[Comparison]:
        """Compare the pairs on one metric, with Holm's correction within each family."""
        results = self.results
        scored = [
            pair for pair in all_pairs if self._has(pair, metric) and self._suits(pair, metric)
        ]
        comparisons = [with_standing(self._described(pair, metric), results) for pair in scored]
        is_headline = metric == headline_metric(results)
        primary = primary_comparison(comparisons) if is_headline and self.has_primary else None
        families = defaultdict[tuple[str, bool], list[int]](list)
        for index, comparison in enumerate(comparisons):
            if primary and primary in (comparison, comparison.reversed()):
                comparison = comparisons[index] = replace(comparison, primary=True)
            if (
                comparison.obstacle != "one_seed"
                and results.test_set.units(comparison.examples) > 1
            ):
                families[_family(comparison), comparison.passed_over].append(index)
        for family in families.values():
            sides = (self._sides(scored[index], metric) for index in family)
            differences = (self._by_unit(scores - against) for scores, against in sides)
            intervals = holm((by_seed, _alpha(len(by_seed), results)) for by_seed in differences)
            for index, interval in zip(family, intervals, strict=True):
                comparisons[index] = replace(comparisons[index], **vars(interval))
                if (is_headline and not needs_control(metric)) or is_rouge(metric):
                    comparisons[index] = self._with_equal_length(comparisons[index], scored[index])
        return comparisons

    def _suits(self, pair: Pair, metric: str) -> bool:
        """Tell whether a pair is compared on a metric. A positive control has one rival on each."""
        is_against_control = needs_control(metric) and metric == self.results.primary_metric
        if pair.kind == "positive" and (pair.against_role == "control") != is_against_control:
            return False
        return pair.shares_tokens or not needs_control(metric)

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
        """Fill in the means and counts of a comparison, which need no interval."""
        scores, against_scores = self._sides(pair, metric)
        by_example = direction(self.results, metric) * (scores - against_scores).mean(axis=0).round(
            9
        )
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
            spoiled=pair.spoiled,
            test_set=None,
            metric=metric,
            seeds=len(pair.runs),
            examples=len(by_example),
            score=float(scores.mean()),
            against_score=float(against_scores.mean()),
            difference=float((scores - against_scores).mean()),
            wins=int((by_example > 0).sum()),
            losses=int((by_example < 0).sum()),
        )

    def _with_equal_length(self, comparison: Comparison, pair: Pair) -> Comparison:
        """Measure a graph's gain or loss again at equal length, if the lengths differ."""
        assert comparison.low is not None and comparison.high is not None and comparison.level
        roles = {comparison.role, comparison.against_role}
        standing = judge(comparison.low, comparison.high, margin(self.results, comparison.metric))
        if (
            roles not in ({"graph", "no-graph"}, {"graph", "control"})
            or standing not in ("helps", "hurts")
            or comparison.obstacle
            or not self._has(pair, "summary_words")
        ):
            return comparison
        words, against_words = self._sides(pair, "summary_words").mean(axis=(1, 2))
        shorter, longer = sorted((words, against_words))
        if not shorter or longer <= (1 + SAME_LENGTH) * shorter:
            return comparison
        texts, level = self.texts, comparison.level
        comparison = replace(comparison, length_ratio=float(words / against_words))
        by_seed = [
            texts.at_equal_length(*run, comparison.metric) if texts else None for run in pair.runs
        ]
        if by_seed[0] is None:
            return comparison
        interval = estimate(self._by_unit(np.array(by_seed)), 1 - level)
        return replace(comparison, equal_length=[interval.low, interval.high])


def _family(comparison: Comparison) -> str:
    """Name the comparisons that share an error rate."""
    if comparison.primary:
        return "primary"
    # A verdict rests on this one, so it must not widen with the number of other systems.
    is_gate = (comparison.role, comparison.against) == ("no-graph", "lead")
    if comparison.kind == "control" and comparison.confounds:  # no verdict rests on these
        return "others' controls"
    return "lead" if is_gate else comparison.kind


def _alpha(seeds: int, results: Results) -> float:
    """Give the error rate of an interval: all of ALPHA, or what this look at the seeds spends."""
    for look, spent in zip(results.looks, SPENT, strict=False):
        if seeds <= look:
            return spent
    return ALPHA
