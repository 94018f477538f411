"""Get one variant's graphs out of a study: a whole split through the cache, or one example."""

from dataclasses import replace

from orchestrator.components.builders import AnyGraph
from orchestrator.components.builders.model_graphs import ModelGraph
from orchestrator.data.example import Example
from orchestrator.data.given_graphs import given_graph
from orchestrator.errors import InputError, StageError
from orchestrator.evaluation.labels import listing
from orchestrator.stages.export_graphs import ExportGraphs
from orchestrator.stages.stage import with_inputs
from orchestrator.study.callbacks import Callback
from orchestrator.study.plan import Plan
from orchestrator.study.run import prepare
from orchestrator.study.runner import Executor, StageRunner
from orchestrator.study.trials import Trial


def graph_trial(plan: Plan, variant: str | None) -> Trial:
    """Pick a variant's first trial, or by default that of the first graph that is no control."""
    with_graphs = sorted(
        (t for t in plan.trials if t.system.builder), key=lambda t: t.role != "graph"
    )
    for trial in with_graphs:
        if variant is None or any(cell.variant == variant for cell in trial.cells):
            return trial
    file = plan.study.shared.file
    if not with_graphs:
        raise InputError(f"{file} has no variant with a graph.")
    names = list(dict.fromkeys(cell.variant for trial in with_graphs for cell in trial.cells))
    raise InputError(f"{file} has no graph named {variant}. It has {listing(names, len(names))}.")


def export_stage(plan: Plan, trial: Trial, split: str) -> ExportGraphs:
    train, data = trial.train, plan.data.of(trial.configured).encodings[split]
    return ExportGraphs(data, train.augmentation, train.seed)


def build_graphs(
    plan: Plan, trial: Trial, split: str, executor: Executor, callbacks: Callback
) -> ExportGraphs:
    """Compute whatever the store lacks of a split's graphs, and return their finished stage."""
    plan = replace(plan, trials=[trial], baselines={})
    with callbacks, StageRunner(plan.store, plan.experiment.name, executor, callbacks) as runner:
        plan = replace(plan, data=prepare(plan, runner, parse=False))
        if (graph := export_stage(plan, trial, split).data.graph) and graph.parses:
            runner.parse([graph.parses])
        stage = export_stage(plan, trial, split)  # whose key now has the blocks that failed
        runner.execute(with_inputs([stage]), until="encode")
    if failure := runner.failures.get(stage.key):
        raise StageError(failure[1])
    return stage


def example_graph(trial: Trial, split: str, example_id: str | None) -> tuple[Example, AnyGraph]:
    """Build one example's graph in this process, without the cache. By default it is the first."""
    train, data = trial.train, trial.data.encodings[split]
    assert data.graph
    builder, column = data.graph.builder, data.graph.given.column if data.graph.given else None
    rows = data.read.corpus_rows(graph=column)
    if not (row := next((row for row in rows if example_id in (None, row.example.id)), None)):
        raise InputError(
            f"data.{split} has no example {example_id!r}. --split names another split."
        )
    example, given = row.example, given_graph(row, column) if column else None
    source, reference = data.truncation.source(example), "".join(example.summaries[:1])
    documents = builder.parse(example.documents, source.cuts)
    built = builder.graph_of(documents, example.id, given, reference)
    control = train.augmentation
    if builder.frame_parser and control.nodes == control.edges == "parsed":
        return example, built  # which has a page of its own
    how = data.graph.attributes, control, train.seed
    return example, ModelGraph.of(built, example.documents, source, *how).graph
