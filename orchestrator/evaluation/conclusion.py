"""Judge the measured comparisons, and store the verdict and the cautions in the results."""

from dataclasses import replace

from orchestrator.evaluation.labels import needs_control
from orchestrator.evaluation.results.schema import Comparison, Results
from orchestrator.evaluation.rule.evidence import evidence_for
from orchestrator.evaluation.rule.main_comparisons import comparisons_on, main_comparisons
from orchestrator.evaluation.rule.standings import with_standing
from orchestrator.evaluation.trial_groups import on_test_set
from orchestrator.evaluation.wording.cautions import cautions
from orchestrator.evaluation.wording.verdict import verdict


def conclude(results: Results) -> Results:
    """Judge the comparisons and the study. The report, the terminal and MLflow only show this."""
    comparisons = [
        replace(comparison, test_set=name)
        for name in dict.fromkeys(comparison.test_set for comparison in results.comparisons)
        for comparison in _judged_comparisons(on_test_set(results, name or "test"))
    ]
    results = replace(results, comparisons=comparisons, stale=False)
    return replace(
        results, verdict=verdict(results) if results.complete else None, cautions=cautions(results)
    )


def _judged_comparisons(results: Results) -> list[Comparison]:
    """Judge the comparisons on data.test: each by itself, and then beside the controls."""
    standings = [with_standing(c, results) for c in results.comparisons if not c.test_set]
    results = replace(results, comparisons=standings)
    return [
        comparison
        for metric in dict.fromkeys(comparison.metric for comparison in standings)
        for comparison in _with_outcomes(comparisons_on(results, metric), results)
    ]


def _gets_outcome(comparison: Comparison, comparisons: list[Comparison], results: Results) -> bool:
    """Against a control, only a main comparison on the primary metric stands for the study."""
    if not needs_control(comparison.metric):
        return True
    is_primary = comparison.metric == results.primary_metric
    return is_primary and comparison in main_comparisons(comparisons)


def _with_outcomes(comparisons: list[Comparison], results: Results) -> list[Comparison]:
    """Give each comparison of a graph with none its outcome, in place of its bare standing."""
    turned = [c.reversed() if c.against_role == "graph" else c for c in comparisons]
    indices = [
        index
        for index, c in enumerate(turned)
        if c.tests_graph and c.verdict and _gets_outcome(c, comparisons, results)
    ]
    comparisons = comparisons.copy()
    gathered = evidence_for([turned[index] for index in indices], comparisons, results)
    for index, evidence in zip(indices, gathered, strict=True):
        is_equivalent = (evidence.outcome, evidence.main.standing) == ("no_gain", "equivalent")
        main = replace(evidence.main, verdict="equivalent" if is_equivalent else evidence.outcome)
        verdict = main.verdict if comparisons[index].role == "graph" else main.reversed().verdict
        comparisons[index] = replace(comparisons[index], verdict=verdict)
    return comparisons
