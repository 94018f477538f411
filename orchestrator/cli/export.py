"""`bassline export`: print a split as bassline reads it, for a system that runs elsewhere."""

import json
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import Split, TrustCode, Variant
from orchestrator.errors import InputError


def export(
    data: Annotated[
        list[str],
        typer.Argument(
            help="An experiment file, or any corpus. After it, its settings.", metavar="DATA"
        ),
    ],
    split: Split = None,
    graphs: Annotated[
        bool, typer.Option("--graphs", help="Add each example's graph, as the model gets it.")
    ] = False,
    variant: Variant = None,
    trust_code: TrustCode = False,
) -> None:
    """Print a split's examples as JSON Lines, each with its id, documents and summaries."""
    from orchestrator.cli.data_arguments import is_experiment_file, read_requested_split

    if variant and not graphs:
        raise InputError("--variant names whose graphs to export. Add --graphs.")
    if graphs and not is_experiment_file(data[0]):
        raise InputError(
            "--graphs needs an experiment file, which says how to build and truncate them. "
            f"`bassline init {data[0]}` writes one."
        )
    if graphs:
        return _export_graphs(Path(data[0]), data[1:], split, variant, trust_code=trust_code)
    for example in read_requested_split(data, split):
        print(json.dumps(example.to_json()))
    return None


def _export_graphs(
    file: Path, overrides: list[str], split: str | None, variant: str | None, *, trust_code: bool
) -> None:
    from orchestrator.cli.data_arguments import split_key
    from orchestrator.cli.terminal import quiet_terminal
    from orchestrator.ray.ray_executor import RayExecutor
    from orchestrator.stages.stage import with_inputs
    from orchestrator.study.graph_export import build_graphs, export_stage, graph_trial
    from orchestrator.study.load import load_study
    from orchestrator.study.plan import make_plan
    from orchestrator.study.run import log_file

    plan = make_plan(load_study(file, overrides), download=True, trust_code=trust_code)
    trial, store = graph_trial(plan, variant), plan.store
    key = split_key(trial.data.encodings, split, str(file))
    with plan.study.shared.error_context("storage"):
        log = log_file(store, plan.experiment.name)
    stages = with_inputs([export_stage(plan, trial, key)])
    executor = RayExecutor(store, plan.experiment.resources, stages)
    with quiet_terminal(log) as bars, closing(executor):
        stage = build_graphs(plan, trial, key, executor, bars)
    for line in stage.lines(store):
        print(line)
