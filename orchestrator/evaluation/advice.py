"""What to do after each outcome."""

from orchestrator.evaluation.evidence import Evidence
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.settling import what_would_settle
from orchestrator.evaluation.undecided import open_comparison

# Each step as it is taken in an experiment file, and with summaries that were made elsewhere.
_REMEDIES = {
    "train": ("raise train.steps or change the learning rates", "train them for longer"),
    "longer": (
        "raise train.steps, and any limit or sample of data.train, for all arms alike",
        "train both for longer",
    ),
    "positive": (
        "add the positive control, a variant with graph.builder: oracle",
        "give --positive the summaries of a model whose graph points at the reference's words",
    ),
    "positive-edges": (
        "add a variant with graph.builder: oracle-edges",
        "give --positive-edges the summaries of a model whose edges alone point at the reference",
    ),
    "nodes": (
        "add a variant with graph.nodes: random",
        "give --control the summaries of the same model with a meaningless graph",
    ),
    "edges": ("add a variant with graph.edges: shuffled", ""),
    "sight": ("raise train.steps, or tune train.new.learning_rate", "train for longer"),
    "branch": (
        "lower train.new.learning_rate, or tune it with sweep.tune",
        "mend how the graph enters the model",
    ),
    "length": (
        "bring the arms to one length with decode.min_length and decode.max_length",
        "decode both to one length",
    ),
    "tune": ("tune both alike with sweep.tune", "tune both alike"),
}


def remedy(name: str, results: Results) -> str:
    return _REMEDIES[name][not results.trained]


def next_step(own: Evidence) -> str:
    step = _step(own)
    return step and f"{step[0].upper()}{step[1:].removesuffix('.')}."


def _step(own: Evidence) -> str:
    main, outcome, results, undecided = own.main, own.outcome, own.results, open_comparison(own)

    def adding(name: str) -> str:
        return (
            remedy(name, results) + f", at a cost of {main.seeds} more trainings" * results.trained
        )

    lost = [t for t in results.trials if t.role in ("control", "positive") and t.status != "done"]
    if lost and (outcome == "inconclusive" or (outcome == "hurts" and not own.positives)):
        return (
            f"The control {lost[0].cells[0].variant} lost seeds: run it again if it crashed, and "
            "lower the learning rates if it diverged"
        )
    if outcome == "undertrained":
        return remedy("longer", results)
    if outcome == "blind":
        if own.harmed_positive:
            return f"{remedy('branch', results)}, until the positive control gains"
        if undecided and own.gain(undecided) > own.margin:
            return f"Its gain may only be lost in noise. {what_would_settle(undecided, results)}"
        return f"{remedy('sight', results)}, until the positive control gains"
    if outcome == "hurts":
        if not own.positives:
            return f"To learn whether the graph or its branch is at fault, {adding('positive')}"
        return f"Use the model without it, or first {remedy('tune', results)}"
    if outcome == "helps":
        if own.scope == "phrases" and not own.controls_of("edges"):
            return f"To learn whether the edges matter, {adding('edges')}"
        return "Report it with this interval and its controls"
    if outcome == "no_gain":
        if own.scope != "nodes":
            return "Report that for this corpus, model and budget, or try another graph"
        if "positive-edges" in own.positives:
            return f"To judge the edges too, {remedy('sight', results)}"
        return f"To judge the edges too, {remedy('positive-edges', results)}"
    if own.by_length and not undecided:
        return remedy("length", results)
    if own.by_length:
        return "More seeds or test examples would narrow the interval at equal length"
    if undecided:
        return what_would_settle(undecided, results)
    if not main.tests_graph:
        return "To judge a graph, compare with a variant that differs only by model.kind: seq2seq"
    if main.standing != "helps":
        return adding("positive")
    if not own.controls:
        return f"To learn what the gain comes from, {adding('nodes')}"
    if own.controls_of("edges") and not own.controls_of("nodes"):
        return f"To learn whether the phrases matter, {adding('nodes')}"
    return "Credit the gain to the extra parameters, and not to this graph"
