"""The answer to an experiment's question: an outcome, and what it means in plain words."""

from collections import defaultdict
from statistics import fmean

from orchestrator.analysis import wording
from orchestrator.analysis.empty_graphs import without_graphs
from orchestrator.analysis.evidence import Evidence, evidence
from orchestrator.analysis.findings import LEAST_EXAMPLES, Comparison, findings, main_comparisons
from orchestrator.analysis.groups import headline_metric, systems
from orchestrator.analysis.names import baseline_name, listing, metric_name, point_text
from orchestrator.analysis.wording import number, span
from orchestrator.results.schema import Outcome, Results, Verdict


def verdict(results: Results) -> Verdict:
    if not results.complete:
        total = len(results.trials) + results.pending
        return Verdict(
            "none", f"No verdict yet: {len(results.trials)} of {total} trials have finished."
        )
    metric = headline_metric(results)
    if not systems(results):
        finished = any(trial.status == "done" for trial in results.trials)
        why = (
            "only the positive control, which is no system, finished"
            if finished
            else "no trial finished"
        )
        return Verdict("none", f"No verdict: {why}.")
    if metric is None:
        why = "the test set has no references to score the summaries against"
        return Verdict("none", f"No verdict: {why}.")
    if not main_comparisons(findings(results, metric)):
        return Verdict("none", _without_comparison(results, metric))
    if not (found := evidence(results, metric)):
        return Verdict("none", _without_graphs(results))
    if all(each.outcome == "none" for each in found):
        return Verdict("none", _unjudged([each.main for each in found], results))
    if len(found) == 1:
        return Verdict(found[0].outcome, wording.explained(found[0]))
    return Verdict(_overall({each.outcome for each in found}), _many(found))


def _without_comparison(results: Results, metric: str) -> str:
    groups = systems(results)
    means = [fmean(group.values(metric)) for group in groups]
    name, ends = metric_name(metric), [number(pick(means), metric) for pick in (min, max)]
    scores = (
        f"{groups[0].label} scores {number(means[0], metric)} {name}"
        if len(groups) == 1
        else f"The {len(groups)} systems score from {ends[0]} to {ends[1]} {name}"
    )
    beside = _beside_baselines(results, metric)
    return (
        f"{scores}{beside}; no two variants were compared, so there is no verdict. For one, list a "
        "graph model and one with model.kind: seq2seq in sweep.variants."
    )


def _without_graphs(results: Results) -> str:
    names = listing(list(dict.fromkeys(own.cells[0].variant for own in without_graphs(results))))
    return (
        f"No verdict: the graphs of {names} are mostly empty. If the parser failed or timed out, "
        "run the experiment again; the command bassline graph shows what a source's graph holds."
    )


def _unjudged(main: list[Comparison], results: Results) -> str:
    first, name = main[0], metric_name(main[0].metric)
    scores = (
        f"{first.label} scores {number(first.score, first.metric)} {name} and {first.against} "
        f"{number(first.against_score, first.metric)}{_beside_baselines(results, first.metric)}"
        if len(main) == 1
        else f"The {len(main)} differences from {_opponents(main)} run from {span(main)} {name}"
    )
    if first.seeds == 1:
        return f"{scores}; one seed gives no verdict. Set sweep.seeds to auto."
    if first.examples < LEAST_EXAMPLES:
        return (
            f"{scores}; a verdict needs {LEAST_EXAMPLES} test examples, and there "
            f"{'are' if first.examples > 1 else 'is'} {first.examples}. Give it a larger test set."
        )
    return (
        f"{scores}; models that have learned nothing give no verdict. Read their summaries, and "
        "raise train.steps or change the learning rates."
    )


def _beside_baselines(results: Results, metric: str) -> str:
    rivals = [
        f"{number(metrics[metric], metric)} for {baseline_name(baseline)}"
        for baseline, metrics in results.baselines.items()
        if baseline != "oracle" and metric in metrics
    ]
    return f", against {listing(rivals)}" if rivals else ""


def _overall(outcomes: set[Outcome]) -> Outcome:
    """One point can show a gain or a loss. Only all together can show that there is none."""
    decisive = (outcomes & {"helps", "hurts"}) or outcomes
    return decisive.pop() if len(decisive) == 1 else "inconclusive"


def _many(found: list[Evidence]) -> str:
    main, margin = [each.main for each in found], found[0].results.margin
    clauses = defaultdict[str, list[Comparison]](list)
    for each in found:
        clauses[_clause(each, margin)].append(each.main)
    parts = [clause.format(_which(some, main)) for clause, some in clauses.items()]
    said = (
        f"Of {len(main)} comparisons with {_opponents(main)} on {metric_name(main[0].metric)}, "
        f"the {'graph' if main[0].tests_graph else 'change'} {listing(parts, len(parts))}."
    )
    left = [each for each in found if each.outcome in ("blind", "inconclusive")]
    if left and (advice := wording.next_step(left[0])):
        return f"{said} For {left[0].main.label}: {advice[0].lower()}{advice[1:]}"
    return said


def _clause(own: Evidence, margin: float) -> str:
    if own.outcome == "none":
        return "has no verdict in {}"
    if not own.main.tests_graph:
        equal = f"stays within ±{margin:g}"
        said = {"equivalent": equal, "inconclusive": "is inconclusive"}
        return f"{said.get(str(own.main.verdict), own.main.verdict)} in {{}}"
    if own.outcome == "helps":
        by_edges = any(map(own.shuffles_edges_alone, own.beaten))
        return f"helps by its {'structure' if by_edges else 'phrases'} in {{}}"
    if own.is_ahead(own.main) and own.outcome == "inconclusive":
        return f"gains in {{}} {'without clearly beating a' if own.controls else 'with no'} control"
    return {
        "hurts": "hurts in {}",
        "no_gain": f"gains less than {margin:g} in {{}}",
        "blind": "could not have been seen in {}",
    }.get(own.outcome, "is inconclusive in {}")


def _which(some: list[Comparison], main: list[Comparison]) -> str:
    """Say how many, where if that is short to say, and by how much."""
    if len(some) == len(main):
        return f"{'both' if len(main) == 2 else 'all'} ({span(some)})"
    several_variants = len({each.variant for each in main}) > 1
    places = [each.label if several_variants else point_text(each.point) for each in some]
    brief = len(some) <= 2 and len("".join(places)) <= 40 and all(places)
    return f"{len(some)} ({listing(places) + ': ' if brief else ''}{span(some)})"


def _opponents(main: list[Comparison]) -> str:
    return listing(list(dict.fromkeys(each.against for each in main)))
