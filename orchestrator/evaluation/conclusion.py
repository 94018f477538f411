"""From measured comparisons to all that is said of them: each verdict, and the cautions."""

from dataclasses import replace
from typing import Any

from orchestrator.evaluation.cautions import cautions
from orchestrator.evaluation.evidence import evidence_for
from orchestrator.evaluation.findings import Comparison, findings
from orchestrator.evaluation.labels import is_secondary
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.seed_groups import on_test_set
from orchestrator.evaluation.standings import judged
from orchestrator.evaluation.verdict import verdict


def conclude(results: Results) -> Results:
    """Judge the comparisons and the study. Every view only shows what this stores."""
    comparisons = [
        entry | {"test_set": name}
        for name in dict.fromkeys(entry["test_set"] for entry in results.comparisons)
        for entry in _judged_on(on_test_set(results, name) if name else results)
    ]
    results = replace(results, comparisons=comparisons, stale=False)
    said = verdict(results) if results.complete else None
    return replace(results, verdict=said, cautions=cautions(results))


def _judged_on(results: Results) -> list[dict[str, Any]]:
    measured = [Comparison(**entry) for entry in results.comparisons if not entry["test_set"]]
    results = replace(results, comparisons=[vars(judged(each, results)) for each in measured])
    entries = []
    for metric in dict.fromkeys(each.metric for each in measured):
        found = findings(results, metric)
        entries += [vars(each) for each in _with_outcomes(found, results)]
    return entries


def _with_outcomes(found: list[Comparison], results: Results) -> list[Comparison]:
    """Give each comparison of a graph with none its outcome, in place of its bare standing."""
    turned = [each.reversed() if each.against_role == "graph" else each for each in found]
    places = [
        place
        for place, each in enumerate(turned)
        if each.tests_graph and each.verdict and not is_secondary(each.metric)
    ]
    found = found.copy()
    gathered = evidence_for([turned[place] for place in places], found, results)
    for place, own in zip(places, gathered, strict=True):
        is_equivalent = (own.outcome, own.main.standing) == ("no_gain", "equivalent")
        main = replace(own.main, verdict="equivalent" if is_equivalent else own.outcome)
        verdict = main.verdict if found[place].role == "graph" else main.reversed().verdict
        found[place] = replace(found[place], verdict=verdict)
    return found
