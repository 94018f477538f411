"""The answer to an experiment's question: an outcome, and what it means in plain words."""

from collections import defaultdict
from statistics import fmean

from orchestrator.config.sweep import Cell
from orchestrator.evaluation import advice, wording
from orchestrator.evaluation.arms import question
from orchestrator.evaluation.evidence import Evidence, evidence
from orchestrator.evaluation.findings import Comparison
from orchestrator.evaluation.labels import baseline_name, listing, metric_name, point_text
from orchestrator.evaluation.obstacles import LEAST_EXAMPLES, lacks_graphs
from orchestrator.evaluation.results.schema import Outcome, Results, Scope, TrialResult, Verdict
from orchestrator.evaluation.seed_groups import headline_metric, systems
from orchestrator.evaluation.wording import number, span

_ARMS = ("graph", "no-graph")
# One point can credit the structure. Only all together can clear the edges.
_SCOPES: tuple[Scope, ...] = ("structure", "phrases", "nodes", "nodes and edges")


def headline(results: Results) -> Verdict:
    """Give the stored verdict or, while trials remain, say so."""
    return results.verdict or verdict(results)


def verdict(results: Results) -> Verdict:
    """Word the outcome of comparisons that `conclude` has judged."""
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
    found = evidence(results)
    lost = _never_compared(found, results)
    if _lost_method(results) or (lost and not any(each.main.tests_graph for each in found)):
        return Verdict("none", _lost_seeds(results))
    if not found:
        return Verdict("none", _without_comparison(results, metric))
    return verdict_on(found, is_whole=not lost)


def verdict_on(found: list[Evidence], *, is_whole: bool = True) -> Verdict:
    """Word the outcome of one comparison, or of a grid. It is whole if it has lost no point."""
    first = found[0]
    if all(each.outcome == "none" for each in found):
        return Verdict("none", _unjudged([each.main for each in found], first.results))
    if len(found) == 1 and (is_whole or not question(first.main.point)):
        text = " ".join(filter(None, [wording.explained(first), advice.next_step(first)]))
        return Verdict(first.outcome, text, first.scope)
    outcome = _overall(found, is_whole=is_whole)
    scopes = {each.scope for each in found if each.outcome == outcome}
    scope = next((scope for scope in _SCOPES if scope in scopes), None)
    text = _many(found) + " At other points an arm lost every seed." * (not is_whole)
    return Verdict(outcome, text, scope)


def _lost_method(results: Results) -> bool:
    """Tell whether the first graph model lost every seed. No ablation may stand in for it."""
    graphs = [trial for trial in results.trials if trial.role == "graph"]
    method = [trial for trial in graphs if trial.cells[0].variant == graphs[0].cells[0].variant]
    return bool(method) and all(trial.status != "done" for trial in method)


def _never_compared(found: list[Evidence], results: Results) -> list[TrialResult]:
    """List the lost trials of the two arms at whose point nothing is left to compare."""
    mains = [each.main for each in found if each.main.tests_graph]
    variants = {name for main in mains for name in (main.variant, main.against)}

    def is_missed(cell: Cell) -> bool:
        met = (main for main in mains if cell.variant in (main.variant, main.against))
        is_compared = any(question(main.point).items() <= cell.point.items() for main in met)
        return not mains or (cell.variant in variants and not is_compared)

    if not set(_ARMS) <= {trial.role for trial in results.trials}:
        return []
    lost = (trial for trial in results.trials if trial.status != "done" and trial.role in _ARMS)
    return [trial for trial in lost if all(map(is_missed, trial.cells))]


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


def _lost_seeds(results: Results) -> str:
    by_variant = defaultdict[str, list[bool]](list)
    for trial in results.trials:
        by_variant[trial.cells[0].variant].append(trial.status != "done")
    counts = [f"{name} lost {sum(of)} of {len(of)}" for name, of in by_variant.items() if any(of)]
    return (
        f"No verdict: {listing(counts)} trainings, and those that survive are no fair sample. Run "
        "it again if they crashed, and lower the learning rates of all arms if they diverged."
    )


def _unjudged(main: list[Comparison], results: Results) -> str:
    first, name = main[0], metric_name(main[0].metric)
    if first.obstacle == "lost_seeds":
        return _lost_seeds(results)
    if first.obstacle == "empty_graphs":
        lacking = (trial.cells[0].variant for trial in results.trials if lacks_graphs(trial))
        return (
            f"No verdict: the graphs of {listing(list(dict.fromkeys(lacking)))} are mostly empty. "
            "If the parser failed or timed out, run the experiment again; the command bassline "
            "graph shows what a source's graph holds."
        )
    scores = (
        f"{first.label} scores {number(first.score, first.metric)} {name} and {first.against} "
        f"{number(first.against_score, first.metric)}{_beside_baselines(results, first.metric)}"
        if len(main) == 1
        else f"The {len(main)} differences from {_opponents(main)} run from {span(main)} {name}"
    )
    if first.obstacle == "one_seed":
        return f"{scores}; one seed gives no verdict. Set sweep.seeds to auto."
    if first.obstacle == "few_examples":
        units = results.test_set.units(first.examples)
        grouped = ", with the rows of one source or group counted once" * (units < first.examples)
        return (
            f"{scores}; a verdict needs {LEAST_EXAMPLES} test examples, and there "
            f"{'are' if units > 1 else 'is'} {units}{grouped}. Give it a larger test set."
        )
    return (
        f"{scores}; models that have learned nothing give no verdict. Read their summaries, and "
        f"{advice.remedy('train', results)}."
    )


def _beside_baselines(results: Results, metric: str) -> str:
    rivals = [
        f"{number(metrics[metric], metric)} for {baseline_name(baseline)}"
        for baseline, metrics in results.baselines.items()
        if baseline != "oracle" and metric in metrics
    ]
    return f", against {listing(rivals)}" if rivals else ""


def _overall(found: list[Evidence], *, is_whole: bool) -> Outcome:
    """One point can show a gain or a loss. Only all together can show that there is none.

    Training settings that no validation loss could choose among must all agree.
    """
    by_question = defaultdict[tuple[str, str], set[Outcome]](set)
    for each in found:
        by_question[each.main.variant, repr(question(each.main.point))].add(each.outcome)
    outcomes = {_agreed(own) for own in by_question.values()}
    if decisive := outcomes & {"helps", "hurts"}:
        return _agreed(decisive)
    return _agreed(outcomes) if is_whole else "inconclusive"


def _agreed(outcomes: set[Outcome]) -> Outcome:
    return next(iter(outcomes)) if len(outcomes) == 1 else "inconclusive"


def _many(found: list[Evidence]) -> str:
    main = [each.main for each in found]
    clauses = defaultdict[str, list[Comparison]](list)
    for each in found:
        clauses[_clause(each)].append(each.main)
    parts = [clause.format(_which(some, main)) for clause, some in clauses.items()]
    said = (
        f"Of {len(main)} comparisons with {_opponents(main)} on {metric_name(main[0].metric)}, "
        f"the {'graph' if main[0].tests_graph else 'change'} {listing(parts, len(parts))}."
    )
    if any(each.scope == "nodes" for each in found):
        said += f" {wording.NODES_ALONE}"
    left = [each for each in found if each.outcome in ("blind", "inconclusive", "undertrained")]
    if left and (step := advice.next_step(left[0])):
        return f"{said} For {left[0].main.label}: {step[0].lower()}{step[1:]}"
    return said


def _clause(own: Evidence) -> str:
    main = own.main
    if own.outcome == "none":
        return "has no verdict in {}"
    if not main.tests_graph:
        said = {"equivalent": f"stays within ±{own.margin:g}", "inconclusive": "is inconclusive"}
        return f"{said.get(str(main.standing), main.standing)} in {{}}"
    if own.outcome == "helps":
        return f"helps by its {own.scope} in {{}}" if own.scope else "helps in {}"
    if main.standing == "helps" and own.outcome == "inconclusive":
        return f"gains in {{}} {'without clearly beating a' if own.controls else 'with no'} control"
    if own.outcome == "blind" and own.harmed_positive:
        return "has a branch that is at fault in {}"
    return {
        "hurts": "hurts in {}",
        "no_gain": f"gains less than {own.margin:g} in {{}}",
        "blind": "could not have been seen in {}",
        "undertrained": "cannot be judged on undertrained models in {}",
    }.get(own.outcome, "is inconclusive in {}")


def _which(some: list[Comparison], main: list[Comparison]) -> str:
    """Say how many, where if that is short to say, and by how much."""
    if len(some) == len(main) > 1:
        return f"{'both' if len(main) == 2 else 'all'} ({span(some)})"
    several_variants = len({each.variant for each in main}) > 1
    places = [each.label if several_variants else point_text(each.point) for each in some]
    brief = len(some) <= 2 and len("".join(places)) <= 40 and all(places)
    return f"{len(some)} ({listing(places) + ': ' if brief else ''}{span(some)})"


def _opponents(main: list[Comparison]) -> str:
    return listing(list(dict.fromkeys(each.against for each in main)))
