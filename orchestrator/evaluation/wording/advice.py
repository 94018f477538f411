"""Advice: the next step after each outcome, and how many seeds or examples would decide it."""

import math
from statistics import fmean

from orchestrator.evaluation.labels import direction, duration, margin
from orchestrator.evaluation.losses import UNFINISHED_FALL
from orchestrator.evaluation.results.schema import Comparison, Results
from orchestrator.evaluation.rule.evidence import Evidence, open_comparison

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
    "sensitivity": ("raise train.steps, or tune train.new.learning_rate", "train for longer"),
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
MOST_SEEDS = 30
_SPARE = 0.8  # an interval that only just decides would do so half of the time


def remedy(name: str, results: Results) -> str:
    """Word one of `_REMEDIES` for a study that bassline trained, or for external summaries."""
    in_experiment, for_external = _REMEDIES[name]
    return in_experiment if results.trained else for_external


def next_step(evidence: Evidence) -> str:
    """Write the sentence that tells the reader what to do next."""
    step = _step(evidence)
    return step and f"{step[0].upper()}{step[1:].removesuffix('.')}."


def _step(evidence: Evidence) -> str:
    main, outcome, results = evidence.main, evidence.outcome, evidence.results
    undecided = open_comparison(evidence)

    def adding(name: str) -> str:
        cost = f", at a cost of {main.seeds} more trainings" if results.trained else ""
        return remedy(name, results) + cost

    lost = [t for t in results.trials if t.role in ("control", "positive") and t.status != "done"]
    if lost and (outcome == "inconclusive" or (outcome == "hurts" and not evidence.positives)):
        return (
            f"The control {lost[0].cells[0].variant} lost seeds: run it again if it crashed, and "
            "lower the learning rates if it diverged"
        )
    if evidence.design == "prompted" and (
        outcome == "undertrained" or (outcome == "blind" and not undecided)
    ):
        return "Change model.prompt, use a larger model, or train the arms with model.lora_rank"
    if outcome == "undertrained":
        is_of_base = evidence.trails_lead("no-graph") or evidence.base_fall > UNFINISHED_FALL
        if evidence.design == "screen" and is_of_base:
            return "Train the base for longer, with sweep.base.train.steps"
        return remedy("longer", results)
    if outcome == "blind":
        if evidence.harmed_positive:
            return f"{remedy('branch', results)}, until the positive control gains"
        if undecided and evidence.gain(undecided) > evidence.margin:
            return f"Its gain may only be lost in noise. {what_would_settle(undecided, results)}"
        return f"{remedy('sensitivity', results)}, until the positive control gains"
    if outcome == "hurts":
        if not evidence.positives:
            return f"To learn whether the graph or its branch is at fault, {adding('positive')}"
        return f"Use the model without it, or first {remedy('tune', results)}"
    if outcome == "helps":
        if evidence.scope == "phrases" and not evidence.controls_of("edges"):
            return f"To learn whether the edges matter, {adding('edges')}"
        if evidence.design == "screen":
            return "It deserves a full run, without model.freeze and sweep.base and with more steps"
        return "Report it with this interval and its controls"
    if outcome == "no_gain":
        if evidence.scope != "nodes":
            return "Report that for this corpus, model and budget, or try another graph"
        if "positive-edges" in evidence.positives:
            return f"To judge the edges too, {remedy('sensitivity', results)}"
        return f"To judge the edges too, {remedy('positive-edges', results)}"
    if evidence.confounded_by_length and not undecided:
        return remedy("length", results)
    if evidence.confounded_by_length:
        return "More seeds or test examples would narrow the interval at equal length"
    if undecided:
        return what_would_settle(undecided, results)
    if not main.tests_graph:
        return "To judge a graph, compare with a variant that differs only by model.kind: seq2seq"
    if evidence.trails_no_graph and main.standing == "helps":
        return remedy("branch", results)
    if main.standing != "helps":
        return adding("nodes" if main.spoiled == "edges" else "positive")
    if not evidence.controls:
        return f"To learn what the gain comes from, {adding('nodes')}"
    if evidence.controls_of("edges") and not evidence.controls_of("nodes"):
        return f"To learn whether the phrases matter, {adding('nodes')}"
    return "Credit the gain to the extra parameters, and not to this graph"


def what_would_settle(comparison: Comparison, results: Results) -> str:
    """Say how many seeds and test examples would decide a comparison that is still open.

    This projects the noise seen so far, and assumes that the difference stays as it is.
    """
    # Imported late, so that planning a run loads neither NumPy nor SciPy.
    from orchestrator.evaluation.statistics.intervals import half_width

    by_seed, by_example, level = comparison.seed_error, comparison.example_error, comparison.level
    if by_seed is None or by_example is None or level is None:
        return "More test examples would narrow the interval."
    gain = direction(results, comparison.metric) * comparison.difference
    least, units = margin(results, comparison.metric), results.test_set.units(comparison.examples)
    # The distance from the gain to the nearest value that its interval must exclude.
    if comparison.kind == "positive":
        distance = abs(gain - least)
    elif comparison.kind == "baseline":
        distance = abs(gain)
    elif abs(gain) >= least:
        distance = abs(gain) - least / 2
    else:
        distance = least - gain
    wanted = _SPARE * distance

    def seeds_needed(times: int) -> int | None:
        """Count the seeds for a test set `times` as large, which may not lessen their noise."""
        fewest = comparison.seeds + 1 if times == 1 else comparison.seeds
        for seeds in range(fewest, MOST_SEEDS + 1):
            errors = by_seed * math.sqrt(comparison.seeds / seeds), by_example / math.sqrt(times)
            if half_width(errors, (seeds, times * units), level) <= wanted:
                return seeds
        return None

    for times in 1, 2, 4, 10, 25, 100:
        if seeds := seeds_needed(times):
            needs = []
            if seeds > comparison.seeds:
                needs.append(f"{seeds} seeds")
            if times > 1:
                needs.append(f"{times * comparison.examples:,} test examples")
            cost = _cost(comparison, seeds - comparison.seeds, results)
            return f"About {' and '.join(needs)} should settle it, {cost}."
    return (
        f"Even {MOST_SEEDS} seeds would not settle it: the difference lies too near the margin "
        "for seeds that differ so much. Train for longer, or at a lower rate."
    )


def _cost(comparison: Comparison, more_seeds: int, results: Results) -> str:
    if not more_seeds:
        return "with no further training"
    arms = {comparison.variant, comparison.against}
    arms -= {trial.cells[0].variant for trial in results.trials if trial.is_base}
    seconds = [
        trial.training.seconds
        for trial in results.trials
        if trial.training and trial.cells[0].variant in arms
    ]
    trainings = len(arms) * more_seeds
    time = f", or {duration(trainings * fmean(seconds))}" if seconds else ""
    return f"at a cost of {trainings} more trainings{time}"
