"""The verdict on one comparison, for a reader who has seen nothing else of the study."""

from orchestrator.evaluation.arms import is_training_key
from orchestrator.evaluation.evidence import Evidence
from orchestrator.evaluation.findings import Comparison, findings, from_the_graph
from orchestrator.evaluation.labels import (
    digits,
    is_secondary,
    listing,
    metric_name,
    percent,
    quality_metrics,
    signed,
)
from orchestrator.evaluation.losses import UNFINISHED_FALL

NODES_ALONE = "This speaks of the nodes alone: nothing shows that the model could learn from edges."
_POSITIVES = {
    "positive": "The positive control, a graph that points at the reference's words,",
    "positive-edges": "The edge control, a graph whose edges alone point at the reference's words,",
}
_SPOILED = {"shuffled": "its edges shuffled", "none": "no edges"}


def explained(own: Evidence) -> str:
    sentences = _finding(own), _settings(own), _secondary(own), _others(own), _outputs_alone(own)
    return " ".join(filter(None, sentences))


def _finding(own: Evidence) -> str:
    main, margin = own.main, own.margin
    gap = f"{main.label} scores {_measured(main)}"
    if not main.tests_graph:
        headline = {"equivalent": f"Equivalent within ±{margin:g}", "inconclusive": "Inconclusive"}
        return f"{headline.get(str(main.standing), f'The change {main.standing}')}: {gap}."
    match own.outcome:
        case "helps":
            return _helps(own, gap)
        case "hurts":
            return f"The graph hurts: {gap}.{_at_equal_length(main)}"
        case "no_gain":
            return _no_gain(own, gap)
        case "blind":
            return _blind(own, gap)
        case "undertrained":
            return _undertrained(own, gap)
    return f"Inconclusive: {gap}, {_doubt(own)}"


def _helps(own: Evidence, gap: str) -> str:
    control = (own.controls_of("edges") if own.scope == "structure" else own.needed_controls)[0]
    edges = control.against_trials(own.results)[0].params.get("graph.edges", "")
    spoiled = _SPOILED[edges] if own.scope == "structure" else "nodes on random words"
    said = (
        f"The graph helps, by its {own.scope}: {gap}, and {_gap(control)} {control.against}, the "
        f"same model with {spoiled} ({_interval(control)})."
        if own.scope
        else f"The graph helps: {gap}, and {_measured(control)}."
    )
    said += _at_equal_length(own.main)
    for tie in [each for each in own.controls_of("edges") if each.standing != "helps"][:1]:
        said += f" It scores {_measured(tie)}, so nothing credits its structure."
        if own.doubts_edges:
            said += " Nor does anything show that the model could learn from edges."
    return said


def _no_gain(own: Evidence, gap: str) -> str:
    main, margin = own.main, own.margin
    said = f"The graph gives no gain: {gap}, which rules out a gain of {margin:g}."
    if own.is_ahead(main) or own.is_behind(main):
        size = "below" if main.standing == "equivalent" else "not clearly as large as"
        said += f" The {'gain' if own.is_ahead(main) else 'loss'} is real, but {size} that margin."
    for name, seen in sorted(own.seen.items()):
        could = "a gain from edges" if name == "positive-edges" else "a gain"
        said += (
            f" {_POSITIVES[name]} scores {_measured(seen)}, so the study could have seen {could}."
        )
    return f"{said} {NODES_ALONE}" if own.scope == "nodes" else said


def _blind(own: Evidence, gap: str) -> str:
    harmed = own.harmed_positive
    name = next(n for n in sorted(own.positives) if harmed in (None, own.positives[n]))
    positive = f"{_POSITIVES[name]} scores {_measured(own.positives[name])}"
    if harmed:
        return (
            f"The graph branch is at fault, so the study says nothing about the graph: {gap}. "
            f"{positive}, so the branch costs even a graph that holds the answer."
        )
    return (
        f"The study is blind, and says nothing about the graph: {gap}. {positive}, which is no "
        f"clear gain of {own.margin:g} either."
    )


def _undertrained(own: Evidence, gap: str) -> str:
    reasons = []
    if own.trails_lead("no-graph"):
        lead = own.over_lead["no-graph"]
        scores = (number(score, lead.metric) for score in (lead.score, lead.against_score))
        reasons.append(
            f"{lead.variant} is not clearly ahead of Lead "
            f"({' against '.join(scores)} {metric_name(lead.metric)})"
        )
    if own.late_fall > UNFINISHED_FALL:
        reasons.append(
            f"validation loss fell by {own.late_fall:.2f} in the second half of training, and was "
            "still falling"
        )
    return (
        f"The models are undertrained, so the study says nothing about the graph: "
        f"{listing(reasons)}. At this budget, {gap}.{_at_equal_length(own.main)}"
    )


def _doubt(own: Evidence) -> str:
    main, margin = own.main, own.margin
    if by_length := own.by_length:
        return f"but that may come from length alone.{_at_equal_length(by_length)}"
    if main.standing == "helps":
        if own.lost_controls:
            return f"but {listing(own.lost_controls)} cannot show what the gain comes from."
        ties = [each for each in own.needed_controls if each.standing != "helps"]
        why = (
            f"it does not clearly beat the control {ties[0].against} ({span(ties[:1])}, "
            f"{_interval(ties[0])})"
            if ties
            else "no control ran"
        )
        return f"but {why}, so the extra parameters may be the cause."
    if (lead := own.unsure_lead) and (own.rules_out_gain(main)):
        return f"but {lead.variant} is not yet clearly ahead of Lead ({_interval(lead)})."
    if own.rules_out_gain(main):
        real = " The difference is real." * (own.is_ahead(main) or own.is_behind(main))
        return (
            f"which rules out a gain of {margin:g}.{real} But nothing shows that this training "
            "could have taken up any graph."
        )
    if own.is_ahead(main):
        return f"which is a real gain, but may be well below the margin of {margin:g} or above it."
    return f"which allows both no gain and a gain of {margin:g}."


def _at_equal_length(finding: Comparison) -> str:
    if not (ratio := finding.length_ratio):
        return ""
    said = (
        f" Its summaries are {abs(ratio - 1):.0%} {'longer' if ratio > 1 else 'shorter'} than "
        f"those of {finding.against}"
    )
    if not finding.equal_length:
        return f"{said}, and could not be scored again at equal length."
    low, high = (signed(end, digits(finding.metric)) for end in finding.equal_length)
    return f"{said}; at equal length the interval is {low} to {high}."


def _settings(own: Evidence) -> str:
    is_swept = any(map(is_training_key, own.main.point))
    return "Each arm stands at its best training settings by validation loss." * is_swept


def _outputs_alone(own: Evidence) -> str:
    """Say which arms have one file, since their intervals hold no noise from seeds."""
    used = own.main, *own.controls, *own.positives.values()
    single = [each for each in used if each.seeds == 1]
    if not single:
        return ""
    names = [each.variant if each.kind == "positive" else each.against for each in single]
    return (
        f"With one file for {'each arm' if own.main.seeds == 1 else listing(names)}, the interval "
        "is over examples: it speaks of these outputs, and not of retraining."
    )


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
        and not each.passed_over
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
        f"{'are' if some[1:] else 'is'} {words}"
        for standing, words in standings.items()
        if (some := [each for each in others if each.standing == standing])
    ]
    return f"Compared with {others[0].against}, {'; '.join(clauses)}." if clauses else ""


def _measured(finding: Comparison) -> str:
    return f"{_gap(finding)} {finding.against_label} ({_interval(finding)})"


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
