"""Explain the outcome of one comparison, for a reader who has seen nothing else of the study."""

from orchestrator.evaluation.labels import (
    digits,
    listing,
    metric_name,
    needs_control,
    percent,
    quality_metrics,
    signed,
)
from orchestrator.evaluation.losses import UNFINISHED_FALL
from orchestrator.evaluation.results.schema import Comparison
from orchestrator.evaluation.rule.evidence import Evidence
from orchestrator.evaluation.rule.main_comparisons import (
    comparisons_on,
    from_the_graph,
    main_comparisons,
)
from orchestrator.evaluation.trial_groups import cells, is_training_key

NODES_ALONE = "This speaks of the nodes alone: nothing shows that the model could learn from edges."
_POSITIVES = {
    "positive": "The positive control, a graph that points at the reference's words,",
    "positive-edges": "The edge control, a graph whose edges alone point at the reference's words,",
}
_SPOILED = {"shuffled": "its edges shuffled", "none": "no edges"}


def explained(evidence: Evidence) -> str:
    """Write the outcome, and then the notes that qualify it."""
    sentences = (
        _outcome(evidence),
        _settings(evidence),
        _likelihood(evidence),
        _other_variants(evidence),
        _without_controls(evidence),
        _single_files(evidence),
    )
    return " ".join(filter(None, sentences))


def design_note(evidence: Evidence) -> str:
    """Say what the verdict speaks of, unless each model was trained in full from the backbone."""
    base = evidence.main.trials(evidence.results)[0].params.get("model.backbone", "")
    if (trial := evidence.results.base) and trial.training and trial.training.steps:
        base += f" after {trial.training.steps:,} steps"
    if evidence.design == "prompted":
        return (
            f"{evidence.main.label} only prompts {base}, which was not trained to read a graph. "
            "Its seeds vary only the controls' draws."
        )
    if evidence.design == "screen":
        return (
            f"This is a screen on one frozen base, {base}: it shows what the graph adds to that "
            "model, and not what full training would give."
        )
    if evidence.design == "shared base":
        return (
            f"All arms start from one shared base, {base}. This speaks of that base, since the "
            "seeds vary only the training after it."
        )
    return ""


def _outcome(evidence: Evidence) -> str:
    main, margin = evidence.main, evidence.margin
    gap = f"{main.label} scores {_measured(main)}"
    if not main.tests_graph:
        headline = {"equivalent": f"Equivalent within ±{margin:g}", "inconclusive": "Inconclusive"}
        return f"{headline.get(str(main.standing), f'The change {main.standing}')}: {gap}."
    match evidence.outcome:
        case "helps":
            return _helps(evidence, gap)
        case "hurts":
            return f"The graph hurts: {gap}.{_at_equal_length(main)}"
        case "no_gain":
            return _no_gain(evidence, gap)
        case "blind":
            return _blind(evidence, gap)
        case "undertrained":
            return _undertrained(evidence, gap)
    return f"Inconclusive: {gap}, {_why_inconclusive(evidence)}"


def _helps(evidence: Evidence, gap: str) -> str:
    if evidence.scope == "structure":
        control = evidence.controls_of("edges")[0]
        spoiled = _SPOILED[control.against_trials(evidence.results)[0].params["graph.edges"]]
    else:
        control, spoiled = evidence.needed_controls[0], "nodes on random words"
    if control == evidence.main:
        text = f"The graph helps, by its {evidence.scope}: {gap}, the same model with {spoiled}."
    elif evidence.scope:
        text = (
            f"The graph helps, by its {evidence.scope}: {gap}, and {_gap(control)} "
            f"{control.against}, the same model with {spoiled} ({_interval(control)})."
        )
    else:
        text = f"The graph helps: {gap}, and {_measured(control)}."
    text += _at_equal_length(evidence.main)
    if ties := [c for c in evidence.controls_of("edges") if c.standing != "helps"]:
        text += f" It scores {_measured(ties[0])}, so nothing credits its structure."
        if evidence.edges_untested:
            text += " Nor does anything show that the model could learn from edges."
    return text


def _no_gain(evidence: Evidence, gap: str) -> str:
    main, margin = evidence.main, evidence.margin
    text = f"The graph gives no gain: {gap}, which rules out a gain of {margin:g}."
    if evidence.is_ahead(main) or evidence.is_behind(main):
        size = "below" if main.standing == "equivalent" else "not clearly as large as"
        text += (
            f" The {'gain' if evidence.is_ahead(main) else 'loss'} is real, but {size} that margin."
            f"{_shared_with_control(evidence)}"
        )
    for name, seen in sorted(evidence.seen.items()):
        could = "a gain from edges" if name == "positive-edges" else "a gain"
        text += (
            f" {_POSITIVES[name]} scores {_measured(seen)}, so the study could have seen {could}."
        )
    return f"{text} {NODES_ALONE}" if evidence.scope == "nodes" else text


def _blind(evidence: Evidence, gap: str) -> str:
    harmed = evidence.harmed_positive
    name = next(n for n in sorted(evidence.positives) if harmed in (None, evidence.positives[n]))
    positive = f"{_POSITIVES[name]} scores {_measured(evidence.positives[name])}"
    if harmed:
        return (
            f"The graph branch is at fault, so the study says nothing about the graph: {gap}. "
            f"{positive}, so the branch costs even a graph that holds the answer."
        )
    return (
        f"The study is blind, and says nothing about the graph: {gap}. {positive}, which is no "
        f"clear gain of {evidence.margin:g} either."
    )


def _undertrained(evidence: Evidence, gap: str) -> str:
    reasons = []
    if evidence.trails_lead("no-graph"):
        lead = evidence.over_lead["no-graph"]
        scores = (number(score, lead.metric) for score in (lead.score, lead.against_score))
        reasons.append(
            f"{lead.variant} is not clearly ahead of Lead "
            f"({' against '.join(scores)} {metric_name(lead.metric)})"
        )
    if evidence.late_fall > UNFINISHED_FALL:
        whose = "the base's " if evidence.late_fall == evidence.base_fall else ""
        reasons.append(
            f"{whose}validation loss fell by {evidence.late_fall:.2f} in the second half of "
            "training, and was still falling"
        )
    return (
        f"The models are undertrained, so the study says nothing about the graph: "
        f"{listing(reasons)}. At this budget, {gap}.{_at_equal_length(evidence.main)}"
    )


def _why_inconclusive(evidence: Evidence) -> str:
    main, margin = evidence.main, evidence.margin
    if confounded := evidence.confounded_by_length:
        return f"but that may come from length alone.{_at_equal_length(confounded)}"
    if main.standing == "helps":
        if evidence.over_no_graph and evidence.trails_no_graph:
            return f"but {_measured(evidence.over_no_graph)}, so its branch costs more than that."
        if evidence.lost_controls:
            return f"but {listing(evidence.lost_controls)} cannot show what the gain comes from."
        ties = [control for control in evidence.needed_controls if control.standing != "helps"]
        return f"but {_uncredited(ties)}"
    if main.spoiled == "edges":
        return "which says nothing of its nodes."
    if (lead := evidence.unsure_lead) and (evidence.rules_out_gain(main)):
        return f"but {lead.variant} is not yet clearly ahead of Lead ({_interval(lead)})."
    if evidence.rules_out_gain(main):
        is_real = evidence.is_ahead(main) or evidence.is_behind(main)
        real = f" The difference is real.{_shared_with_control(evidence)}" if is_real else ""
        return (
            f"which rules out a gain of {margin:g}.{real} But nothing shows that this training "
            "could have taken up any graph."
        )
    if evidence.is_ahead(main):
        return (
            f"which is a real gain, but may be well below the margin of {margin:g} or above it."
            f"{_shared_with_control(evidence)}"
        )
    return f"which allows both no gain and a gain of {margin:g}."


def _shared_with_control(evidence: Evidence) -> str:
    """Warn that a real gain, too small to count, is none over a control."""
    ties = [control for control in evidence.needed_controls if not evidence.is_ahead(control)]
    return f" Yet {_uncredited(ties)}" if ties and evidence.is_ahead(evidence.main) else ""


def _uncredited(ties: list[Comparison]) -> str:
    why = "no control ran"
    if ties:
        gap = f"{span(ties[:1])}, {_interval(ties[0])}"
        why = f"it does not clearly beat {_the_control(ties[0])} ({gap})"
    return f"{why}, so the extra parameters may be the cause."


def _the_control(comparison: Comparison) -> str:
    name = comparison.against
    return "the control" if name == "control" else f"the control {name}"


def _at_equal_length(comparison: Comparison) -> str:
    if not (ratio := comparison.length_ratio):
        return ""
    text = (
        f" Its summaries are {abs(ratio - 1):.0%} {'longer' if ratio > 1 else 'shorter'} than "
        f"those of {comparison.against}"
    )
    if not comparison.equal_length:
        return f"{text}, and could not be scored again at equal length."
    low, high = (signed(end, digits(comparison.metric)) for end in comparison.equal_length)
    return f"{text}; at equal length the interval is {low} to {high}."


def _settings(evidence: Evidence) -> str:
    if not any(map(is_training_key, evidence.main.point)):
        return ""
    return "Each arm stands at its best training settings by validation loss."


def _single_files(evidence: Evidence) -> str:
    """Say which arms have one file, since their intervals hold no noise from seeds."""
    used = evidence.main, *evidence.controls, *evidence.positives.values()
    single = [c for c in used if c.seeds == 1]
    if not single:
        return ""
    names = [c.variant if c.kind == "positive" else c.against for c in single]
    arms = "each arm" if evidence.main.seeds == 1 else listing(names)
    return (
        f"With one file for {arms}, the interval is over examples: it speaks of these outputs, and "
        "not of retraining."
    )


def _likelihood(evidence: Evidence) -> str:
    """Add the log-likelihood against a control or, if the verdict is that, against no graph."""
    if needs_control(evidence.main.metric):
        plain = evidence.over_no_graph
        return f"It is {_measured(plain)}." if plain and not evidence.trails_no_graph else ""
    for metric in filter(needs_control, quality_metrics(evidence.results)):
        for c in from_the_graph(comparisons_on(evidence.results, metric)):
            if c.variant == evidence.main.variant and c.verdict and not c.confounds:
                return f"It is {_gap(c)} {_the_control(c)} ({_interval(c)})."
    return ""


def _other_variants(evidence: Evidence) -> str:
    """Write a sentence on the variants that the main comparison leaves out."""
    comparisons = comparisons_on(evidence.results, evidence.main.metric)
    has_controls = needs_control(evidence.main.metric)
    others = [
        c
        for c in (main_comparisons(comparisons) if has_controls else comparisons)
        if (c.kind == "reference" or has_controls)
        and c.role != "control"
        and not c.passed_over
        and c.variant not in (evidence.main.variant, evidence.main.against)
    ]
    standings = {
        "helps": "ahead",
        "hurts": "behind",
        "equivalent": "equivalent",
        "inconclusive": "inconclusive",
    }
    clauses = [
        f"{listing([f'{c.label} ({span([c])})' for c in alike])} "
        f"{'are' if len(alike) > 1 else 'is'} {words}"
        for standing, words in standings.items()
        if (alike := [c for c in others if c.standing == standing])
    ]
    if not clauses:
        return ""
    rival = "its own control" if has_controls else others[0].against
    return f"Compared with {rival}, {'; '.join(clauses)}."


def _without_controls(evidence: Evidence) -> str:
    """Name the graphs that a metric which needs a control cannot judge."""
    results, metric = evidence.results, evidence.main.metric
    judged = {c.variant for c in from_the_graph(comparisons_on(results, metric)) if c.tests_graph}
    graphs = dict.fromkeys(group.variant for group in cells(results) if group.role == "graph")
    lacking = [variant for variant in graphs if variant not in judged and needs_control(metric)]
    return f"Without a control of its own, {listing(lacking)} cannot be judged." if lacking else ""


def _measured(comparison: Comparison) -> str:
    return f"{_gap(comparison)} {comparison.against_label} ({_interval(comparison)})"


def _gap(comparison: Comparison) -> str:
    size, is_below = (
        number(abs(comparison.difference), comparison.metric),
        comparison.difference < 0,
    )
    return f"{size} {metric_name(comparison.metric)} {'below' if is_below else 'above'}"


def _interval(comparison: Comparison) -> str:
    low, high = (
        signed(end or 0, digits(comparison.metric)) for end in (comparison.low, comparison.high)
    )
    return f"{percent(comparison.level or 0)} interval {low} to {high}"


def span(comparisons: list[Comparison]) -> str:
    """Write the range of the comparisons' differences."""
    gaps = sorted(c.difference for c in comparisons)
    return " to ".join(
        dict.fromkeys(signed(gaps[end], digits(comparisons[0].metric)) for end in (0, -1))
    )


def number(value: float, metric: str) -> str:
    return f"{value:.{digits(metric)}f}"
