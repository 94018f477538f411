"""What a reader should know beside the verdict. Whatever would void it has changed the outcome."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from orchestrator.evaluation.findings import findings
from orchestrator.evaluation.labels import listing, metric_name
from orchestrator.evaluation.losses import kept_loss, late_fall
from orchestrator.evaluation.obstacles import lacks_graphs
from orchestrator.evaluation.results.schema import Caution, Results, TrialResult
from orchestrator.evaluation.seed_groups import cells, headline_metric

LEAST_RISE = 0.001  # in nats per token: a smaller one is not clear, however sure it is
# By kind, the probe, what it spoils, and how.
_PROBES = {
    "unused_graph": ("loss_without_graph", "its graph", "without it"),
    "unused_nodes": ("loss_with_random_nodes", "which words its nodes cover", "with random nodes"),
    "unused_edges": ("loss_with_shuffled_edges", "its edges", "when they are shuffled"),
}


def cautions(results: Results) -> list[Caution]:
    return [*_of_trials(results), *_of_design(results), *_of_rules(results)]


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


def _of_trials(results: Results) -> Iterator[Caution]:
    done = [trial for trial in results.trials if trial.status == "done"]
    graphs = [trial for trial in done if trial.role == "graph"]
    fall = max(map(late_fall, done), default=0)
    checks: dict[str, tuple[list[TrialResult], Callable[[TrialResult], object], str]] = {
        "still_falling": (
            done,
            late_fall,
            "Validation loss was still falling at the end of {}. Over the second half of training "
            f"it fell by up to {fall:.2g}.",
        ),
        **{
            kind: (
                graphs,
                partial(_is_unmoved, probe=probe),
                f"The model has found no use for {part} in {{}}: validation loss is not clearly "
                f"higher {spoiled}.",
            )
            for kind, (probe, part, spoiled) in _PROBES.items()
        },
        "empty_graphs": (
            done,
            lacks_graphs,
            "Most graphs are empty, or most text is unparsed, in {}. No comparison with these "
            "gets a verdict.",
        ),
        "failed_trials": (
            results.trials,
            lambda trial: trial.status == "failed",
            "Scores leave out what failed: {}. An arm that lost seeds gets no verdict.",
        ),
        "stopped_trials": (
            results.trials,
            lambda trial: trial.status == "stopped",
            "Scores leave out what was stopped early, which flatters the rest: {}. An arm that "
            "lost seeds gets no verdict.",
        ),
    }
    for kind, (trials, check, text) in checks.items():
        if names := [trial.name for trial in trials if check(trial)]:
            yield Caution(kind, text.format(_which(names, len(trials))))


def _of_design(results: Results) -> Iterator[Caution]:
    pairs = [
        each
        for each in findings(results, headline_metric(results))
        if {each.role, each.against_role} == {"graph", "no-graph"}
    ]
    if not pairs:
        return
    if all(each.confounds for each in pairs):
        nearest = min(pairs, key=lambda each: len(each.confounds))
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
    if "lead" not in results.baselines:
        yield Caution("no_lead", "Lead was not scored, so nothing shows that the models beat it.")


def _of_rules(results: Results) -> Iterator[Caution]:
    now = results.primary_metric, results.margin
    for name, test_set in results.test_sets.items():
        if (first := test_set.first_scored) and (first["primary_metric"], first["margin"]) != now:
            where = f", in {first['experiment']}" * (first["experiment"] != results.name)
            yield Caution(
                "changed_rule",
                f"The test set{f' {name}' * (name != 'test')} was first scored under "
                f"{metric_name(first['primary_metric'])} with a margin of {first['margin']:g}"
                f"{where}. That was changed afterwards, to {metric_name(now[0])} with a margin of "
                f"{now[1]:g}.",
            )


def _is_unmoved(trial: TrialResult, probe: str) -> bool:
    """Tell whether spoiling the graph fails to raise the loss: by its interval, if it has one."""
    if not trial.training or (spoiled := getattr(trial.training, probe)) is None:
        return False
    rise = trial.training.probes.get(probe, {}).get("low", spoiled - (kept_loss(trial) or 0))
    return rise < LEAST_RISE


def _which(names: list[str], total: int) -> str:
    if len(names) <= 2:
        return listing(names)
    return f"all {total} trials" if len(names) == total else f"{len(names)} of {total} trials"
