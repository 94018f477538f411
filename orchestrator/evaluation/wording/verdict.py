"""The verdict of a study: its outcome in plain words, for one comparison, a grid, or none."""

from collections import defaultdict
from statistics import fmean

from orchestrator.config.sweep import Cell
from orchestrator.evaluation.labels import baseline_name, listing, metric_name, needs_control
from orchestrator.evaluation.results.points import point_text
from orchestrator.evaluation.results.schema import (
    Comparison,
    Outcome,
    Results,
    Scope,
    TrialResult,
    Verdict,
)
from orchestrator.evaluation.rule.evidence import Evidence, gather_evidence
from orchestrator.evaluation.rule.standings import LEAST_EXAMPLES, lacks_graphs
from orchestrator.evaluation.trial_groups import headline_metric, question, systems
from orchestrator.evaluation.wording.advice import next_step, remedy
from orchestrator.evaluation.wording.cautions import NEEDS_CONTROL
from orchestrator.evaluation.wording.explanation import (
    NODES_ALONE,
    design_note,
    explained,
    number,
    span,
)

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
    by_point = gather_evidence(results)
    if needs_control(metric) and len(systems(results)) > 1 and _lacks_control(by_point, results):
        return Verdict("none", f"No verdict: {NEEDS_CONTROL}")
    lost = _never_compared(by_point, results)
    tests_graph = any(evidence.main.tests_graph for evidence in by_point)
    if _lost_method(results) or (lost and not tests_graph):
        return Verdict("none", _lost_seeds(results))
    if not by_point:
        return Verdict("none", _without_comparison(results, metric))
    return verdict_on(by_point, has_all_points=not lost)


def verdict_on(by_point: list[Evidence], *, has_all_points: bool = True) -> Verdict:
    """Word the outcome of one comparison, or of each point of a grid.

    `has_all_points` is false if an arm lost every seed at one of the grid's points.
    """
    first = by_point[0]
    if all(evidence.outcome == "none" for evidence in by_point):
        return Verdict("none", _unjudged([evidence.main for evidence in by_point], first.results))
    if len(by_point) == 1 and (has_all_points or not question(first.main.point)):
        text = " ".join(filter(None, [explained(first), design_note(first), next_step(first)]))
        return Verdict(first.outcome, text, first.scope, first.design)
    outcome = _overall(by_point, has_all_points=has_all_points)
    scopes = {evidence.scope for evidence in by_point if evidence.outcome == outcome}
    scope = next((scope for scope in _SCOPES if scope in scopes), None)
    text = _grid_text(by_point)
    if not has_all_points:
        text += " At other points an arm lost every seed."
    notes = dict.fromkeys(filter(None, map(design_note, by_point)))
    return Verdict(outcome, " ".join([text, *notes]), scope, first.design)


def _lacks_control(by_point: list[Evidence], results: Results) -> bool:
    is_lost = any(trial.status != "done" for trial in results.trials)
    return not is_lost and not any(evidence.main.tests_graph for evidence in by_point)


def _lost_method(results: Results) -> bool:
    """Tell whether the first graph model lost every seed. No ablation may stand in for it."""
    graphs = [trial for trial in results.trials if trial.role == "graph"]
    method = [trial for trial in graphs if trial.cells[0].variant == graphs[0].cells[0].variant]
    return bool(method) and all(trial.status != "done" for trial in method)


def _never_compared(by_point: list[Evidence], results: Results) -> list[TrialResult]:
    """List the lost trials of the two arms at whose point nothing is left to compare."""
    mains = [evidence.main for evidence in by_point if evidence.main.tests_graph]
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
    counts = [
        f"{name} lost {sum(lost)} of {len(lost)}" for name, lost in by_variant.items() if any(lost)
    ]
    return (
        f"No verdict: {listing(counts)} trainings, and those that survive are no fair sample. Run "
        "it again if they crashed, and lower the learning rates of all arms if they diverged."
    )


def _unjudged(main: list[Comparison], results: Results) -> str:
    """Explain which obstacle keeps the main comparisons from a verdict."""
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
        grouped = (
            ", with the rows of one source or group counted once" if units < first.examples else ""
        )
        return (
            f"{scores}; a verdict needs {LEAST_EXAMPLES} test examples, and there "
            f"{'are' if units > 1 else 'is'} {units}{grouped}. Give it a larger test set."
        )
    if all(trial.is_prompted for trial in results.trials) and results.trained:
        return (
            f"{scores}; models that fail at the task give no verdict. Read their summaries, and "
            "change model.prompt, use a larger model, or train the arms."
        )
    return (
        f"{scores}; models that have learned nothing give no verdict. Read their summaries, and "
        f"{remedy('train', results)}."
    )


def _beside_baselines(results: Results, metric: str) -> str:
    rivals = [
        f"{number(metrics[metric], metric)} for {baseline_name(baseline)}"
        for baseline, metrics in results.baselines.items()
        if baseline != "oracle" and metric in metrics
    ]
    return f", against {listing(rivals)}" if rivals else ""


def _overall(by_point: list[Evidence], *, has_all_points: bool) -> Outcome:
    """Combine a grid's outcomes.

    One point is enough to show a gain or a loss, but it takes all of them to show that there is
    none. Training settings that no validation loss could choose among must all agree.
    """
    by_question = defaultdict[tuple[str, str], set[Outcome]](set)
    for evidence in by_point:
        key = evidence.main.variant, repr(question(evidence.main.point))
        by_question[key].add(evidence.outcome)
    outcomes = {_agreed(of_question) for of_question in by_question.values()}
    if decisive := outcomes & {"helps", "hurts"}:
        return _agreed(decisive)
    return _agreed(outcomes) if has_all_points else "inconclusive"


def _agreed(outcomes: set[Outcome]) -> Outcome:
    return next(iter(outcomes)) if len(outcomes) == 1 else "inconclusive"


def _grid_text(by_point: list[Evidence]) -> str:
    main = [evidence.main for evidence in by_point]
    clauses = defaultdict[str, list[Comparison]](list)
    for evidence in by_point:
        clauses[_clause(evidence)].append(evidence.main)
    parts = [clause.format(_which(group, main)) for clause, group in clauses.items()]
    text = (
        f"Of {len(main)} comparisons with {_opponents(main)} on {metric_name(main[0].metric)}, "
        f"the {'graph' if main[0].tests_graph else 'change'} {listing(parts, len(parts))}."
    )
    if any(evidence.scope == "nodes" for evidence in by_point):
        text += f" {NODES_ALONE}"
    undecided = [
        evidence
        for evidence in by_point
        if evidence.outcome in ("blind", "inconclusive", "undertrained")
    ]
    if undecided and (step := next_step(undecided[0])):
        return f"{text} For {undecided[0].main.label}: {step[0].lower()}{step[1:]}"
    return text


def _clause(evidence: Evidence) -> str:
    """Word one point's outcome, with a placeholder for the points that share it."""
    main = evidence.main
    if evidence.outcome == "none":
        return "has no verdict in {}"
    if not main.tests_graph:
        wordings = {
            "equivalent": f"stays within ±{evidence.margin:g}",
            "inconclusive": "is inconclusive",
        }
        return f"{wordings.get(str(main.standing), main.standing)} in {{}}"
    if evidence.outcome == "helps":
        return f"helps by its {evidence.scope} in {{}}" if evidence.scope else "helps in {}"
    if main.standing == "helps" and evidence.outcome == "inconclusive":
        if evidence.trails_no_graph:
            return "beats its control in {} but trails the model without a graph"
        if evidence.controls:
            return "gains in {} without clearly beating a control"
        return "gains in {} with no control"
    if evidence.outcome == "blind" and evidence.harmed_positive:
        return "has a branch that is at fault in {}"
    return {
        "hurts": "hurts in {}",
        "no_gain": f"gains less than {evidence.margin:g} in {{}}",
        "blind": "could not have been seen in {}",
        "undertrained": "cannot be judged on undertrained models in {}",
    }.get(evidence.outcome, "is inconclusive in {}")


def _which(group: list[Comparison], main: list[Comparison]) -> str:
    """Count a group of the main comparisons, name them if that is brief, and give their range."""
    if len(group) == len(main) > 1:
        return f"{'both' if len(main) == 2 else 'all'} ({span(group)})"
    several_variants = len({comparison.variant for comparison in main}) > 1
    names = [
        comparison.label if several_variants else point_text(comparison.point)
        for comparison in group
    ]
    brief = len(group) <= 2 and len("".join(names)) <= 40 and all(names)
    return f"{len(group)} ({listing(names) + ': ' if brief else ''}{span(group)})"


def _opponents(main: list[Comparison]) -> str:
    return listing(list(dict.fromkeys(comparison.against for comparison in main)))
