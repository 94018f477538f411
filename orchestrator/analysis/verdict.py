"""The answer to an experiment's question, in plain words."""

from collections import defaultdict
from statistics import fmean, median

from orchestrator.analysis.empty_graphs import without_graphs
from orchestrator.analysis.findings import ALPHA, Comparison, findings
from orchestrator.analysis.groups import headline_metric, shared, systems
from orchestrator.analysis.names import (
    baseline_name,
    digits,
    listing,
    metric_name,
    point_text,
    signed,
)
from orchestrator.results.schema import Results


def verdict(results: Results) -> str:
    if not results.complete:
        total = len(results.trials) + results.pending
        return f"No verdict yet: {len(results.trials)} of {total} trials have finished."
    metric = headline_metric(results)
    if not systems(results):
        return "No verdict: no trial finished."
    if metric is None:
        return "No verdict: the test set has no references to score the summaries against."
    found = [each for each in findings(results, metric) if each.kind != "baseline"]
    # Whichever variant is the reference, the question is whether the graph helps.
    from_graph = [each if each.role == "graph" else each.reversed() for each in found]
    of_graph = [each for each in from_graph if each.role == "graph"]
    controls = [each for each in of_graph if each.against_role == "control"]
    main = (
        [each for each in of_graph if each.tests_graph]
        or [each for each in found if each.kind == "reference"]
        or controls
    )
    if not main:
        return _without_comparison(results, metric)
    lacking = without_graphs(results)
    if not (main := [each for each in main if not each.involves(lacking)]):
        names = listing(list(dict.fromkeys(trial.cells[0].variant for trial in lacking)))
        return (
            f"No verdict: the graphs of {names} are mostly empty. If the parser failed or timed "
            "out, run the experiment again; the command bassline graph shows what a source's "
            "graph holds."
        )
    controls = [each for each in controls if not each.involves(lacking)]
    # With no grid, the first graph model stands for the method, and the others are its ablations.
    if main[0].tests_graph and not any(each.point for each in found):
        main = [next((each for each in main if each.verdict), main[0])]
    if not any(each.verdict for each in main):
        return _without_interval(main, results)
    if len(main) == 1:
        return _one(main[0], controls, results.margin) + _others(main[0], found)
    return _many(main, controls, results.margin)


def _without_comparison(results: Results, metric: str) -> str:
    groups = systems(results)
    means = [fmean(group.values(metric)) for group in groups]
    name, span = metric_name(metric), [_number(pick(means), metric) for pick in (min, max)]
    scores = (
        f"{groups[0].label} scores {_number(means[0], metric)} {name}"
        if len(groups) == 1
        else f"The {len(groups)} systems score from {span[0]} to {span[1]} {name}"
    )
    beside = _beside_baselines(results, metric)
    return f"{scores}{beside}; no two variants were compared, so there is no verdict."


def _without_interval(main: list[Comparison], results: Results) -> str:
    first, name = main[0], metric_name(main[0].metric)
    scores = (
        f"{first.label} scores {_number(first.score, first.metric)} {name} and {first.against} "
        f"{_number(first.against_score, first.metric)}{_beside_baselines(results, first.metric)}"
        if len(main) == 1
        else f"The {len(main)} differences from {_opponents(main)} run from {_range(main)} {name}"
    )
    return f"{scores}; one {'seed' if first.examples > 1 else 'test example'} gives no verdict."


def _beside_baselines(results: Results, metric: str) -> str:
    rivals = [
        f"{_number(metrics[metric], metric)} for {baseline_name(baseline)}"
        for baseline, metrics in results.baselines.items()
        if baseline != "oracle" and metric in metrics
    ]
    return f", against {listing(rivals)}" if rivals else ""


def _one(finding: Comparison, controls: list[Comparison], margin: float) -> str:
    assert finding.low is not None and finding.high is not None
    places = digits(finding.metric)
    gap = (
        f"{finding.label} scores {_number(abs(finding.difference), finding.metric)} "
        f"{metric_name(finding.metric)} "
        f"{'below' if finding.difference < 0 else 'above'} {finding.against} "
        f"({1 - ALPHA:.0%} interval {signed(finding.low, places)} to "
        f"{signed(finding.high, places)})"
    )
    if finding.verdict == "inconclusive":
        return (
            f"Inconclusive: {gap}, and the smallest difference that this study could reliably "
            f"detect is {_number(finding.detectable or 0, finding.metric)}."
        )
    if finding.verdict == "equivalent":
        return f"Equivalent within {margin:g} points: {gap}."
    if not finding.tests_graph:
        return f"The change {finding.verdict}: {gap}."
    if finding.verdict == "hurts":
        return f"The graph hurts: {gap}."
    met = _controls_of(finding, controls)
    unbeaten = [each.against for each in met if each.verdict != "helps"]
    if beaten := _beaten(met):
        exception = f", though not clearly {listing(unbeaten)}" if unbeaten else ""
        return f"The graph helps: {gap}, and also beats the control {listing(beaten)}{exception}."
    reason = (
        f"it does not clearly beat the control {listing(unbeaten)}" if met else "no control ran"
    )
    return f"{gap}, but {reason}, so the gain may come from the extra parameters, not the graph."


def _others(main: Comparison, found: list[Comparison]) -> str:
    """Write a sentence on the variants that the first leaves out."""
    others = [
        each
        for each in found
        if each.kind == "reference"
        and each.role != "control"
        and each.variant not in (main.variant, main.against)
    ]
    standings = {
        "helps": "ahead",
        "hurts": "behind",
        "equivalent": "equivalent",
        "inconclusive": "inconclusive",
    }
    clauses = [
        f"{listing([f'{each.label} ({_range([each])})' for each in some])} "
        f"{'are' if some[1:] else 'is'} {standing}"
        for outcome, standing in standings.items()
        if (some := [each for each in others if each.verdict == outcome])
    ]
    return f" Compared with {others[0].against}, {'; '.join(clauses)}." if clauses else ""


def _many(main: list[Comparison], controls: list[Comparison], margin: float) -> str:
    outcomes: dict[str | None, list[Comparison]] = defaultdict(list)
    for each in main:
        met = _controls_of(each, controls)
        if each.tests_graph and each.verdict == "helps" and not _beaten(met):
            outcomes["unbeaten" if met else "uncontrolled"].append(each)
        else:
            outcomes[each.verdict].append(each)
    detectable = median([each.detectable or 0.0 for each in outcomes["inconclusive"]] or [0])
    least = _number(detectable, main[0].metric)
    clauses = {
        "helps": "helps in {}",
        "unbeaten": "gains in {} without clearly beating a control",
        "uncontrolled": "gains in {} with no control to rule out the extra parameters",
        "hurts": "hurts in {}",
        "equivalent": f"makes at most {margin:g} points of difference in {{}}",
        "inconclusive": f"is inconclusive in {{}}, where about {least} was detectable",
        None: "has too few seeds for a verdict in {}",
    }
    parts = [
        clause.format(_which(outcomes[outcome], main))
        for outcome, clause in clauses.items()
        if outcomes[outcome]
    ]
    return (
        f"Of {len(main)} comparisons with {_opponents(main)} on {metric_name(main[0].metric)}, "
        f"the {'graph' if main[0].tests_graph else 'change'} {listing(parts, len(parts))}."
    )


def _which(some: list[Comparison], main: list[Comparison]) -> str:
    """Say how many, where if that is short to say, and by how much."""
    if len(some) == len(main):
        return f"{'both' if len(main) == 2 else 'all'} ({_range(some)})"
    several_variants = len({each.variant for each in main}) > 1
    places = [each.label if several_variants else point_text(each.point) for each in some]
    brief = len(some) <= 2 and len("".join(places)) <= 40 and all(places)
    return f"{len(some)} ({listing(places) + ': ' if brief else ''}{_range(some)})"


def _range(some: list[Comparison]) -> str:
    gaps = sorted(each.difference for each in some)
    return " to ".join(dict.fromkeys(signed(gaps[end], digits(some[0].metric)) for end in (0, -1)))


def _beaten(controls: list[Comparison]) -> list[str]:
    return [each.against for each in controls if each.verdict == "helps"]


def _controls_of(finding: Comparison, controls: list[Comparison]) -> list[Comparison]:
    """Find the controls whose point agrees. A point omits settings that its trials ignore."""
    return [
        control
        for control in controls
        if control.variant == finding.variant
        and shared(control.point, finding.point).keys() == control.point.keys() & finding.point
    ]


def _opponents(main: list[Comparison]) -> str:
    return listing(list(dict.fromkeys(each.against for each in main)))


def _number(value: float, metric: str) -> str:
    return f"{value:.{digits(metric)}f}"
