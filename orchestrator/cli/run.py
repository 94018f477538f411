"""`bassline run`, `plan` and `report`."""

import json
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.options import AsJson, Results, TrustCode
from orchestrator.errors import StageError
from orchestrator.stages.phases import PHASES, Phase

if TYPE_CHECKING:
    from orchestrator.study.callbacks import Callback
    from orchestrator.study.plan import Plan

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
    from orchestrator.cli.summaries import show_results
    from orchestrator.cli.terminal import quiet_terminal
    from orchestrator.evaluation.results.run_folder import RunFolder
    from orchestrator.ray.ray_executor import RayExecutor
    from orchestrator.ray.shared_storage import check_persistent
    from orchestrator.study.callbacks import CallbackList
    from orchestrator.study.dry_run import try_components
    from orchestrator.study.forecast.estimate import check_room, estimate
    from orchestrator.study.heartbeat import Heartbeat
    from orchestrator.study.load import load_study
    from orchestrator.study.plan import make_plan, replan
    from orchestrator.study.run import log_file, run_study, run_until
    from orchestrator.study.searches import find_searches
    from orchestrator.study.seeds import next_plan

    draft = make_plan(load_study(file, overrides or []), download=True, trust_code=trust_code)
    store, upcoming, phases = draft.store, next_plan(draft), PHASES[: PHASES.index(until) + 1]
    warnings = try_components(upcoming)
    with draft.study.shared.error_context("storage"):
        check_persistent(store)
        log = log_file(store, draft.experiment.name)
    stages = [stage for stage in upcoming.stages() if stage.phase in phases]
    executor = RayExecutor(store, draft.experiment.resources, stages)
    if executor.is_local and "train" in phases:
        searches = find_searches(draft.study, draft.data)
        check_room(upcoming, estimate(upcoming, searches, may_time=False))

    if until != "score":
        with quiet_terminal(log) as bars, closing(executor):
            run_until(draft, executor, CallbackList([bars, Heartbeat(draft)]), until)
        return _print_forecast(replan(draft.study, preview=True), warnings, as_json)
    with quiet_terminal(log) as bars, closing(executor):
        results = run_study(draft, executor, run_callbacks(draft, bars), warnings)
    if as_json:
        print(json.dumps(results.to_json(), indent=2))
    else:
        show_results(results, RunFolder(store, results.name))
    if failed := [trial for trial in results.trials if trial.status == "failed"]:
        raise StageError(
            f"{len(failed)} of {len(results.trials)} trials failed. {failed[0].name}: "
            f"{failed[0].error} The log is {log}"
        )
    return None


def run_callbacks(draft: "Plan", display: "Callback") -> "Callback":
    """Assemble all that follows a run: its display, status, early results, report and MLflow."""
    from orchestrator.reporting.folder import ReportWriter
    from orchestrator.study.callbacks import CallbackList
    from orchestrator.study.early_results import EarlyResults
    from orchestrator.study.heartbeat import Heartbeat
    from orchestrator.tracking.callbacks import MlflowLogger

    publishers = CallbackList([ReportWriter(), MlflowLogger(draft)])
    return CallbackList([display, publishers, Heartbeat(draft), EarlyResults(publishers)])


def plan(
    file: File, overrides: Overrides = None, trust_code: TrustCode = False, as_json: AsJson = False
) -> None:
    """Check an experiment and list its trials. Says what is stored, and starts nothing."""
    from orchestrator.study.dry_run import check_backbones, try_components
    from orchestrator.study.load import load_study
    from orchestrator.study.plan import make_plan

    study = load_study(file, overrides or [])
    draft = make_plan(study, download=False, trust_code=trust_code, preview=True)
    _print_forecast(draft, [*check_backbones(draft), *try_components(draft)], as_json)


def _print_forecast(draft: "Plan", warnings: list[str], as_json: bool) -> None:
    from orchestrator.cli.summaries import show_forecast
    from orchestrator.study.forecast.summary import forecast

    if as_json:
        print(json.dumps(forecast(draft, warnings), indent=2))
    else:
        show_forecast(forecast(draft, warnings))


def report(folder: Results, as_json: AsJson = False) -> None:
    """Build a report, tables and figures again from stored results."""
    from orchestrator.evaluation.results.run_folder import RunFolder
    from orchestrator.reporting.folder import write_report

    path = write_report(RunFolder.at(folder))
    print(json.dumps({"report": path}) if as_json else path)
