"""Reasons to doubt a verdict that lie in how the trials went."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from orchestrator.analysis.empty_graphs import lacks_graphs
from orchestrator.analysis.findings import findings
from orchestrator.analysis.groups import cells, headline_metric
from orchestrator.analysis.names import listing
from orchestrator.results.schema import Results, TrialResult

STILL_FALLING = 0.005  # the share by which validation loss fell over the last fifth of training


def cautions(results: Results) -> list[str]:
    done = [trial for trial in results.trials if trial.status == "done"]
    graphs = [trial for trial in done if trial.role == "graph"]
    checks: list[tuple[list[TrialResult], Callable[[TrialResult], bool], str]] = [
        (
            done,
            still_falling,
            "Validation loss was still falling at the end of {}. "
            "Longer training may change the scores and their order.",
        ),
        (
            graphs,
            lambda trial: _first_unmoved(trial) == "loss_without_graph",
            "The model may ignore its graph in {}: validation loss is not clearly higher without "
            "it. A difference in scores then says little about the graph.",
        ),
        (
            graphs,
            lambda trial: _first_unmoved(trial) == "loss_with_random_nodes",
            "The model may ignore which words its nodes cover in {}: validation loss is higher "
            "without the graph, but not clearly higher with random nodes.",
        ),
        (
            graphs,
            lambda trial: _first_unmoved(trial) == "loss_with_shuffled_edges",
            "The model may ignore its edges in {}: validation loss is not clearly higher when they "
            "are shuffled.",
        ),
        (
            done,
            lacks_graphs,
            "Most graphs are empty, or most text is unparsed, in {}. No comparison with these "
            "gets a verdict.",
        ),
        (
            results.trials,
            lambda trial: trial.status == "failed",
            "Scores and comparisons leave out what failed: {}.",
        ),
        (
            results.trials,
            lambda trial: trial.status == "stopped",
            "Scores and comparisons leave out what was stopped early, which flatters the rest: {}.",
        ),
    ]
    found = [
        text.format(_which(hit, len(trials)))
        for trials, check, text in checks
        if (hit := [trial.name for trial in trials if check(trial)])
    ]
    return found + _of_design(results)


def warnings(results: Results) -> list[str]:
    of_trials = _grouped((trial.name, text) for trial in results.trials for text in trial.warnings)
    return [*results.warnings, *(f"{names}: {text}" for names, text in of_trials)]


def failures(results: Results) -> list[tuple[str, str]]:
    return _grouped((t.name, t.error or "") for t in results.trials if t.status == "failed")


def _grouped(messages: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Merge pairs of trial and message, giving a message that several trials share once."""
    names: dict[str, list[str]] = defaultdict(list)
    for name, text in messages:
        names[text].append(name)
    return [(listing(trials, most=3), text) for text, trials in names.items()]


def _of_design(results: Results) -> list[str]:
    pairs = [
        each
        for each in findings(results, headline_metric(results))
        if {each.role, each.against_role} == {"graph", "no-graph"}
    ]
    if pairs and all(each.confounds for each in pairs):
        nearest = min(pairs, key=lambda each: len(each.confounds))
        return [
            f"{nearest.variant} and {nearest.against} also differ in {listing(nearest.confounds)}, "
            "so their scores do not show what the graph itself does."
        ]
    if pairs and not results.looks and not any(group.role == "control" for group in cells(results)):
        return [
            "No control ran. The graph modules add parameters; a variant with "
            "graph.edges: shuffled or graph.nodes: random keeps those and removes the linguistics."
        ]
    return []


def still_falling(trial: TrialResult) -> bool:
    if not trial.training or not trial.training.validation:
        return False
    *earlier, (last_step, last) = trial.training.validation
    before = [loss for step, loss in earlier if step <= 0.8 * last_step]
    lowest = all(last < loss for _, loss in earlier)
    return lowest and bool(before) and last < min(before) * (1 - STILL_FALLING)


def _first_unmoved(trial: TrialResult) -> str | None:
    """Name the coarsest way of spoiling the graph that the model does not feel."""
    probes = "loss_without_graph", "loss_with_random_nodes", "loss_with_shuffled_edges"
    return next((probe for probe in probes if _unmoved(trial, probe)), None)


def _unmoved(trial: TrialResult, probe: str) -> bool:
    """Tell whether spoiling the graph fails to raise the loss: by its interval, if it has one."""
    if not trial.training or (spoiled := getattr(trial.training, probe)) is None:
        return False
    rise = trial.training.probes.get(probe, {}).get("low", spoiled - (kept_loss(trial) or 0))
    return rise <= 0


def kept_loss(trial: TrialResult) -> float | None:
    """Find the validation loss of the weights that were scored."""
    return dict(trial.training.validation).get(trial.training.best_step) if trial.training else None


def _which(names: list[str], total: int) -> str:
    if len(names) <= 2:
        return listing(names)
    return f"all {total} trials" if len(names) == total else f"{len(names)} of {total} trials"
