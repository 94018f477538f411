"""The verdict on one comparison, for a reader who has seen nothing else of the study."""

from orchestrator.analysis.evidence import Evidence
from orchestrator.analysis.findings import Comparison, findings, from_the_graph
from orchestrator.analysis.names import (
    digits,
    is_secondary,
    listing,
    metric_name,
    percent,
    quality_metrics,
    signed,
)
from orchestrator.analysis.settling import what_would_settle

_SHUFFLED = "a variant with graph.edges: shuffled"
_POSITIVE = "The positive control, a graph that points at the reference's words,"


def explained(own: Evidence) -> str:
    sentences = _finding(own), _secondary(own), _others(own), next_step(own)
    return " ".join(filter(None, sentences))


def next_step(own: Evidence) -> str:
    main, outcome, still_open = own.main, own.outcome, own.open_comparison
    if outcome == "blind":
        change = (
            "Raise train.steps, or tune train.new.learning_rate, until the positive control gains."
        )
        if (
            still_open
            and own.gain(still_open)[0] + own.gain(still_open)[1] > 2 * own.results.margin
        ):
            return (
                f"Its gain may only be lost in noise. {what_would_settle(still_open, own.results)}"
            )
        return change
    if still_open:
        return what_would_settle(still_open, own.results)
    if not main.tests_graph:
        return "To judge a graph, compare with a variant that differs only by model.kind: seq2seq."
    cost = f"at a cost of {main.seeds} more trainings"
    if outcome == "inconclusive" and not own.is_ahead(main):
        return f"Add the positive control, a variant with graph.builder: oracle, {cost}."
    credits_edges = any(map(own.shuffles_edges_alone, own.controls))
    if outcome in ("helps", "inconclusive") and not credits_edges:
        return f"To learn whether the edges matter, add {_SHUFFLED}, {cost}."
    return {
        "helps": "Report it with this interval and its controls.",
        "hurts": "Use the model without it, or first tune both alike with sweep.tune.",
        "no_gain": "Report that for this corpus, model and budget, or try another graph.",
    }.get(outcome, "To learn whether the phrases matter, compare with graph.nodes: random.")


def _finding(own: Evidence) -> str:
    main, margin, positive = own.main, own.results.margin, own.positive
    gap = f"{main.label} scores {_gap(main)} {main.against} ({_interval(main)})"
    if not main.tests_graph:
        headline = {
            "equivalent": f"Equivalent within ±{margin:g}",
            "inconclusive": "Inconclusive",
        }
        return f"{headline.get(str(main.verdict), f'The change {main.verdict}')}: {gap}."
    if own.outcome == "hurts":
        return f"The graph hurts: {gap}."
    if own.outcome == "helps":
        return _helps(own, gap)
    seen = (
        positive
        and f"{_POSITIVE} scores {_gap(positive)} {positive.against} ({_interval(positive)})"
    )
    if own.outcome == "no_gain":
        return (
            f"The graph gives no gain: {gap}, which rules out a gain of {margin:g}. {seen}, so the "
            "study could have seen one."
        )
    if own.outcome == "blind":
        return (
            f"The study is blind, and says nothing about the graph: {gap}. {seen}, which is no "
            f"clear gain of {margin:g} either."
        )
    if own.is_ahead(main):
        unbeaten = listing([each.against for each in own.controls])
        why = f"it does not clearly beat the control {unbeaten}" if unbeaten else "no control ran"
        return f"Inconclusive: {gap}, but {why}, so the extra parameters may be the cause."
    if own.rules_out_gain(main):
        return (
            f"Inconclusive: {gap}, which rules out a gain of {margin:g}. But nothing shows that "
            "this training could have taken up any graph."
        )
    return f"Inconclusive: {gap}, which allows both no gain and a gain of {margin:g}."


def _helps(own: Evidence, gap: str) -> str:
    by_edges = [each for each in own.beaten if own.shuffles_edges_alone(each)]
    control, cause = (by_edges or own.beaten)[0], "structure" if by_edges else "phrases"
    spoiled = "its edges shuffled" if by_edges else "nodes on random words"
    said = (
        f"The graph helps, by its {cause}: {gap}, and {_gap(control)} {control.against}, the same "
        f"model with {spoiled} ({_interval(control)})."
    )
    if not by_edges and any(map(own.shuffles_edges_alone, own.controls)):
        said += " It does not clearly beat shuffled edges, so nothing credits its structure."
    if own.rules_out_gain(own.main):
        said += f" The gain is less than the margin of {own.results.margin:g}."
    return said


def _secondary(own: Evidence) -> str:
    for metric in filter(is_secondary, quality_metrics(own.results)):
        for each in from_the_graph(findings(own.results, metric)):
            if each.variant == own.main.variant and each.verdict and not each.confounds:
                return f"It is {_gap(each)} the control {each.against} ({_interval(each)})."
    return ""


def _others(own: Evidence) -> str:
    """Write a sentence on the variants that the main comparison leaves out."""
    others = [
        each
        for each in findings(own.results, own.main.metric)
        if each.kind == "reference"
        and each.role != "control"
        and each.variant not in (own.main.variant, own.main.against)
    ]
    standings = {
        "helps": "ahead",
        "hurts": "behind",
        "equivalent": "equivalent",
        "inconclusive": "inconclusive",
    }
    clauses = [
        f"{listing([f'{each.label} ({span([each])})' for each in some])} "
        f"{'are' if some[1:] else 'is'} {standing}"
        for outcome, standing in standings.items()
        if (some := [each for each in others if each.verdict == outcome])
    ]
    return f"Compared with {others[0].against}, {'; '.join(clauses)}." if clauses else ""


def _gap(finding: Comparison) -> str:
    size, side = number(abs(finding.difference), finding.metric), finding.difference < 0
    return f"{size} {metric_name(finding.metric)} {'below' if side else 'above'}"


def _interval(finding: Comparison) -> str:
    low, high = (signed(end or 0, digits(finding.metric)) for end in (finding.low, finding.high))
    return f"{percent(finding.level or 0)} interval {low} to {high}"


def span(some: list[Comparison]) -> str:
    gaps = sorted(each.difference for each in some)
    return " to ".join(dict.fromkeys(signed(gaps[end], digits(some[0].metric)) for end in (0, -1)))


def number(value: float, metric: str) -> str:
    return f"{value:.{digits(metric)}f}"
