"""`run`, `plan` and `report`."""

import json
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import AsJson, Results, TrustCode
from orchestrator.errors import StageError
from orchestrator.stages.phases import PHASES, Phase

File = Annotated[Path, typer.Argument(help="The experiment file.", metavar="FILE")]
Overrides = Annotated[
    list[str] | None,
    typer.Argument(
        help="Settings that override the file's, as in model.omega=0.5.", metavar="KEY=VALUE"
    ),
]


def run(
    file: File,
    overrides: Overrides = None,
    until: Annotated[
        Phase, typer.Option(help="Stop after this stage.", case_sensitive=False)
    ] = "score",
    trust_code: TrustCode = False,
    as_json: AsJson = False,
) -> None:
    """Take an experiment from raw text to a report. Does only what is not stored yet."""
    from orchestrator.cli.summaries import show_forecast, show_results
    from orchestrator.cli.terminal import quiet_terminal
    from orchestrator.config.study import load_study
    from orchestrator.evaluation.results.run_folder import RunFolder
    from orchestrator.ray.ray_executor import RayExecutor
    from orchestrator.ray.shared_storage import check_persistent
    from orchestrator.study.dry_run import try_components
    from orchestrator.study.forecast.estimate import check_room, estimate
    from orchestrator.study.forecast.summary import forecast
    from orchestrator.study.plan import make_plan
    from orchestrator.study.run import log_file, run_plan, run_until
    from orchestrator.study.searches import searches, tuned
    from orchestrator.study.seeds import current_look

    plan = make_plan(load_study(file, overrides or []), download=True, trust_code=trust_code)
    found = searches(stored := plan.as_stored())
    doubts = try_components(stored := current_look(tuned(stored, found)))
    with plan.study.shared.error_context("storage"):
        check_persistent(plan.store)
        log, results = log_file(plan.store, plan.experiment.name), None
    stages = [s for s in stored.stages() if PHASES.index(s.phase) <= PHASES.index(until)]
    executor = RayExecutor(plan.store, plan.experiment.resources, stages)
    if executor.is_local and PHASES.index(until) >= PHASES.index("train"):
        check_room(stored, estimate(stored, found, may_time=False))
    with quiet_terminal(log) as bars, closing(executor):
        if until == "score":
            results = run_plan(plan, executor, bars, doubts)
        else:
            run_until(plan, executor, bars, until)

    if as_json:
        print(
            json.dumps(
                results.to_json() if results else forecast(plan, doubts, current_look), indent=2
            )
        )
    elif results:
        show_results(results, RunFolder(plan.store, results.name))
    else:
        show_forecast(forecast(plan, doubts, current_look))
    if results and (failed := [trial for trial in results.trials if trial.status == "failed"]):
        raise StageError(
            f"{len(failed)} of {len(results.trials)} trials failed. {failed[0].name}: "
            f"{failed[0].error} The log is {log}"
        )


def plan(
    file: File, overrides: Overrides = None, trust_code: TrustCode = False, as_json: AsJson = False
) -> None:
    """Check an experiment and list its trials. Says what is stored, and starts nothing."""
    from orchestrator.cli.summaries import show_forecast
    from orchestrator.config.study import load_study
    from orchestrator.study.dry_run import check_backbones, try_components
    from orchestrator.study.forecast.summary import forecast
    from orchestrator.study.plan import make_plan
    from orchestrator.study.seeds import current_look

    made = make_plan(load_study(file, overrides or []), download=False, trust_code=trust_code)
    found = forecast(
        made, [*check_backbones(made), *try_components(made.as_stored())], current_look
    )
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        show_forecast(found)


def report(folder: Results, as_json: AsJson = False) -> None:
    """Build a report, tables and figures again from stored results."""
    from orchestrator.evaluation.results.run_folder import RunFolder
    from orchestrator.reporting.folder import write_report

    path = write_report(RunFolder.at(folder))
    print(json.dumps({"report": path}) if as_json else path)
