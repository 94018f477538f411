"""The answer to an experiment's question, in one sentence."""

from collections import Counter
from statistics import fmean, median

from orchestrator.analysis.findings import ALPHA, Finding, findings
from orchestrator.analysis.groups import headline_metric, shared, systems
from orchestrator.analysis.names import QUALITY, baseline_name, listing, point_text, signed
from orchestrator.results import Results


def verdict(results: Results) -> str:
    metric = headline_metric(results)
    if not systems(results):
        return "No verdict: no trial finished."
    if metric is None:
        return "No verdict: that needs ROUGE or BERTScore among the metrics."
    found = [each for each in findings(results, metric) if each.kind != "baseline"]
    # Whichever variant is the reference, the question is whether the graph helps.
    from_graph = [each if each.role == "graph" else each.reversed() for each in found]
    of_graph = [each for each in from_graph if each.role == "graph"]
    controls = [each for each in of_graph if each.against_role == "control"]
    main = (
        [each for each in of_graph if each.against_role == "no-graph"]
        or [each for each in found if each.kind == "reference"]
        or controls
    )
    if not main:
        return _without_comparison(results, metric)
    if not any(each.verdict for each in main):
        return _without_interval(main)
    if len(main) == 1:
        return _one(main[0], controls, results.margin)
    return _many(main, controls, results.margin)


def _without_comparison(results: Results, metric: str) -> str:
    groups = systems(results)
    means = [fmean(group.values(metric)) for group in groups]
    name = QUALITY[metric]
    scores = (
        f"{groups[0].label} scores {means[0]:.2f} {name}"
        if len(groups) == 1
        else f"The {len(groups)} systems score from {min(means):.2f} to {max(means):.2f} {name}"
    )
    rivals = [
        f"{metrics[metric]:.2f} for {baseline_name(baseline)}"
        for baseline, metrics in results.baselines.items()
        if baseline != "oracle" and metric in metrics
    ]
    beside = f", against {listing(rivals)}" if rivals else ""
    return f"{scores}{beside}; no two variants were compared, so there is no verdict."


def _without_interval(main: list[Finding]) -> str:
    first, name = main[0], QUALITY[main[0].metric]
    opening = f"No verdict from one {'seed' if first.examples > 1 else 'test example'}"
    if len(main) == 1:
        return (
            f"{opening}: {_subject(first)} scores {first.score:.2f} {name} "
            f"and {first.against} scores {first.against_score:.2f}."
        )
    gaps = [each.difference for each in main]
    return (
        f"{opening}: the {len(main)} differences from {_opponents(main)} run from "
        f"{signed(min(gaps))} to {signed(max(gaps))} {name}."
    )


def _one(finding: Finding, controls: list[Finding], margin: float) -> str:
    assert finding.low is not None and finding.high is not None
    subject, name = _subject(finding), QUALITY[finding.metric]
    gap = (
        f"{subject} scores {abs(finding.difference):.2f} {name} "
        f"{'below' if finding.difference < 0 else 'above'} {finding.against} "
        f"({1 - ALPHA:.0%} interval {signed(finding.low)} to {signed(finding.high)})"
    )
    if finding.verdict == "inconclusive":
        return (
            f"Inconclusive: {gap}, and the smallest difference that this study could reliably "
            f"detect is {finding.detectable:.2f}."
        )
    if finding.verdict == "equivalent":
        return f"Equivalent within {margin:g} points: {gap}."
    if not _tests_graph(finding):
        return f"The change {finding.verdict}: {gap}."
    if finding.verdict == "hurts":
        return f"The graph hurts: {gap}."
    met = _controls_of(finding, controls)
    beaten = [each.against for each in met if each.verdict == "helps"]
    unbeaten = [each.against for each in met if each.verdict != "helps"]
    if beaten:
        exception = f", though not clearly {listing(unbeaten)}" if unbeaten else ""
        return f"The graph helps: {gap}, and also beats the control {listing(beaten)}{exception}."
    reason = (
        f"it does not clearly beat the control {listing(unbeaten)}" if met else "no control ran"
    )
    return f"{gap}, but {reason}, so the gain may come from the extra parameters, not the graph."


def _many(main: list[Finding], controls: list[Finding], margin: float) -> str:
    about_graph = _tests_graph(main[0])
    tally: Counter[str | None] = Counter()
    for each in main:
        met = _controls_of(each, controls)
        if not about_graph or each.verdict != "helps" or any(c.verdict == "helps" for c in met):
            tally[each.verdict] += 1
        else:
            tally["unbeaten" if met else "uncontrolled"] += 1
    unclear = [each.detectable or 0.0 for each in main if each.verdict == "inconclusive"]
    clauses = {
        "helps": "helps in {}",
        "unbeaten": "gains in {} without clearly beating a control",
        "uncontrolled": "gains in {} where no control ran to rule out the extra parameters",
        "hurts": "hurts in {}",
        "equivalent": f"is equivalent within {margin:g} points in {{}}",
        "inconclusive": "has an inconclusive effect in {}, where only a difference of about "
        f"{median(unclear or [0]):.2f} was detectable",
        None: "has too few seeds for a verdict in {}",
    }
    parts = [
        clause.format("all of them" if tally[outcome] == len(main) else tally[outcome])
        for outcome, clause in clauses.items()
        if tally[outcome]
    ]
    return (
        f"In {len(main)} comparisons with {_opponents(main)} on {QUALITY[main[0].metric]}, "
        f"the {'graph' if about_graph else 'change'} {listing(parts, most=len(clauses))}."
    )


def _tests_graph(finding: Finding) -> bool:
    return (finding.role, finding.against_role) == ("graph", "no-graph")


def _controls_of(finding: Finding, controls: list[Finding]) -> list[Finding]:
    """A point leaves out the settings that mean nothing to its trials: the rest must agree."""
    return [
        control
        for control in controls
        if control.variant == finding.variant
        and shared(control.point, finding.point).keys() == control.point.keys() & finding.point
    ]


def _subject(finding: Finding) -> str:
    return f"{finding.variant} ({point_text(finding.point)})" if finding.point else finding.variant


def _opponents(main: list[Finding]) -> str:
    return listing(list(dict.fromkeys(each.against for each in main)))
