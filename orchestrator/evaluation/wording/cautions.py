"""Cautions, warnings and notes beside the verdict. None of them changes the outcome."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from orchestrator.evaluation.labels import listing, metric_name, needs_control
from orchestrator.evaluation.losses import kept_loss, late_fall
from orchestrator.evaluation.results.points import point_text
from orchestrator.evaluation.results.schema import Caution, Results, TrialResult
from orchestrator.evaluation.rule.main_comparisons import comparisons_on
from orchestrator.evaluation.rule.standings import lacks_graphs
from orchestrator.evaluation.trial_groups import base_saw_more, cells, headline_metric

LEAST_RISE = 0.001  # in nats per token: a smaller one is not clear, however sure it is
NEEDS_CONTROL = (
    "extra parameters alone raise the log-likelihood, so it is judged against a control. Add a "
    "variant that differs from the graph model only by graph.nodes: random."
)
# By kind of caution: the field of `Training`, the part of the graph, and how it is spoiled.
_PROBES = {
    "unused_graph": ("loss_without_graph", "its graph", "without it"),
    "unused_nodes": ("loss_with_random_nodes", "which words its nodes cover", "with random nodes"),
    "unused_edges": ("loss_with_shuffled_edges", "its edges", "when they are shuffled"),
}


def cautions(results: Results) -> list[Caution]:
    return [*_of_trials(results), *_of_design(results), *_of_rules(results)]


def warnings(results: Results) -> list[str]:
    """List the study's warnings, and then the trials' with their names."""
    of_trials = _grouped(
        (trial.name, text) for trial in results.all_trials for text in trial.warnings
    )
    return [*results.warnings, *(f"{names}: {text}" for names, text in of_trials)]


def failures(results: Results) -> list[tuple[str, str]]:
    """List each distinct error, after the names of the trials that failed with it."""
    return _grouped((t.name, t.error or "") for t in results.all_trials if t.status == "failed")


def _grouped(messages: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Merge pairs of trial and message, giving a message that several trials share once."""
    names: dict[str, list[str]] = defaultdict(list)
    for name, text in messages:
        names[text].append(name)
    return [(listing(trials, most=3), text) for text, trials in names.items()]


def _of_trials(results: Results) -> Iterator[Caution]:
    done = [trial for trial in results.trials if trial.status == "done"]
    trained = done
    if results.base and any(trial.params.get("model.freeze") for trial in done):
        trained = [results.base, *(trial for trial in done if not trial.is_base)]
    if falling := [trial for trial in trained if late_fall(trial)]:
        yield Caution(
            "still_falling",
            f"Validation loss was still falling at the end of {_which(falling, trained)}. Over the "
            f"second half of training it fell by up to {max(map(late_fall, trained)):.2g}.",
        )
    # A graph that is written as text has no probes.
    graphs = [t for t in done if t.role == "graph" and t.params.get("model.kind") != "linearized"]
    for kind, (probe, part, spoiled) in _PROBES.items():
        if unmoved := [trial for trial in graphs if _is_unmoved(trial, probe)]:
            yield Caution(
                kind,
                f"The model has found no use for {part} in {_which(unmoved, graphs)}: validation "
                f"loss is not clearly higher {spoiled}.",
            )
    if empty := [trial for trial in done if lacks_graphs(trial)]:
        yield Caution(
            "empty_graphs",
            f"Most graphs are empty, or most text is unparsed, in {_which(empty, done)}. No "
            "comparison with these gets a verdict.",
        )
    if failed := [trial for trial in results.trials if trial.status == "failed"]:
        yield Caution(
            "failed_trials",
            f"Scores leave out what failed: {_which(failed, results.trials)}. An arm that lost "
            "seeds gets no verdict.",
        )
    if stopped := [trial for trial in results.trials if trial.status == "stopped"]:
        yield Caution(
            "stopped_trials",
            "Scores leave out what was stopped early, which flatters the rest: "
            f"{_which(stopped, results.trials)}. An arm that lost seeds gets no verdict.",
        )


def _of_design(results: Results) -> Iterator[Caution]:
    metric = headline_metric(results)
    roles = {"graph", "control" if needs_control(metric or "") else "no-graph"}
    comparisons = [c for c in comparisons_on(results, metric) if {c.role, c.against_role} == roles]
    if not comparisons:
        return
    if all(comparison.confounds for comparison in comparisons):
        nearest = min(comparisons, key=lambda comparison: len(comparison.confounds))
        yield Caution(
            "confounds",
            f"{nearest.variant} and {nearest.against} also differ in {listing(nearest.confounds)}, "
            "so their scores do not show what the graph itself does.",
        )
    elif not results.looks and not any(group.role == "control" for group in cells(results)):
        yield Caution(
            "no_control",
            "No control ran. The graph modules add parameters, so a gain is credited to the graph "
            "only if it also beats the same model with a meaningless one.",
        )
    if base_saw_more(results):
        yield Caution(
            "larger_base",
            "The base has seen more training examples than some arms, so those say nothing of a "
            "graph's worth with little data, and there is no trend over the training size.",
        )
    if "lead" not in results.baselines:
        yield Caution("no_lead", "Lead was not scored, so nothing shows that the models beat it.")


def _of_rules(results: Results) -> Iterator[Caution]:
    """Point out a primary metric or a margin that changed after the test scores were known."""
    metric, margin = results.primary_metric, results.margin
    for name, test_set in results.test_sets.items():
        first = test_set.first_scored
        if not first or (first["primary_metric"], first["margin"]) == (metric, margin):
            continue
        which = "The test set" if name == "test" else f"The test set {name}"
        where = "" if first["experiment"] == results.name else f", in {first['experiment']}"
        yield Caution(
            "changed_rule",
            f"{which} was first scored under {metric_name(first['primary_metric'])} with a margin "
            f"of {first['margin']:g}{where}. That was changed afterwards, to {metric_name(metric)} "
            f"with a margin of {margin:g}.",
        )


def _is_unmoved(trial: TrialResult, probe: str) -> bool:
    """Tell whether spoiling the graph fails to raise the loss: by its interval, if it has one."""
    if not trial.training or (spoiled := getattr(trial.training, probe)) is None:
        return False
    rise = trial.training.probes.get(probe, {}).get("low", spoiled - (kept_loss(trial) or 0))
    return rise < LEAST_RISE


def _which(trials: list[TrialResult], among: list[TrialResult]) -> str:
    """Name one or two trials, or count them."""
    if len(trials) <= 2:
        return listing([trial.name for trial in trials])
    if len(trials) == len(among):
        return f"all {len(among)} trials"
    return f"{len(trials)} of {len(among)} trials"


def choices(results: Results) -> list[str]:
    """Write a sentence for each choice, with the variants that made it."""
    variants = defaultdict[tuple[str, int, str], list[str]](list)
    for variant, search in results.searches.items():
        chosen = point_text(results.best[variant])
        variants[chosen, len(search.candidates), search.objective].append(variant)
    return [
        f"Tuning chose {chosen} for {listing(names, len(names))}, the best of {tried} by "
        f"validation {metric_name(objective)}."
        for (chosen, tried, objective), names in variants.items()
    ]


def edge_warnings(results: Results) -> list[str]:
    return [
        f"{variant}: the best {listing(search.at_edge)} is at the edge of its range, so a better "
        "value may lie beyond it. Widen sweep.tune.space."
        for variant, search in results.searches.items()
        if search.at_edge
    ]
