"""A plan from start to finish."""

import logging
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from orchestrator.errors import InputError, StageError
from orchestrator.execution.collect import collect
from orchestrator.execution.executor import Executor, ProgressCallback
from orchestrator.execution.publish import publish
from orchestrator.execution.runner import StageRunner
from orchestrator.planning.plan import Plan
from orchestrator.results.schema import Results
from orchestrator.stages.annotate import Annotate
from orchestrator.stages.frames import ParseFrames
from orchestrator.stages.phases import Phase
from orchestrator.storage.store import Store
from orchestrator.tracking import trials as tracking
from orchestrator.tracking.tracker import MlflowTracker


def run_plan(
    plan: Plan, executor: Executor, display: ProgressCallback, doubts: Sequence[str] = ()
) -> Results:
    store, experiment = plan.store, plan.experiment
    runner = StageRunner(store, experiment.name, executor, display)
    for stage in plan.stages():
        if isinstance(stage, ParseFrames):  # now, for the folder may change before the end
            stage.keep_model(store)
    plan, warnings = _read(plan, runner, doubts)
    plan = _parse(plan, runner)
    with closing(MlflowTracker(store, experiment.name, experiment.tracking_uri)) as tracker:
        runner.on_training = partial(tracker.follow, partial(tracking.follow, plan))
        results = collect(plan, runner.run(plan.stages()))
        results.warnings += warnings
        publish(plan, results)
        if all(trial.status != "failed" for trial in results.trials):
            runner.claim_only(plan.stages())
        tracker.conclude(partial(tracking.conclude, plan, results))
    return results


def run_until(plan: Plan, executor: Executor, display: ProgressCallback, until: Phase) -> None:
    """Fill the cache, and publish nothing."""
    runner = StageRunner(plan.store, plan.experiment.name, executor, display)
    plan, _ = _read(plan, runner)
    if until != "read":
        runner.run(_parse(plan, runner).stages(), until)
    if errors := [why for status, why in runner.failures.values() if status == "failed"]:
        raise StageError(errors[0])


def log_file(store: Store, name: str) -> Path:
    """Create the log. As the first write, this shows at once if the storage is not writable."""
    folder = store.local_folder / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "run.log").touch()
        store.check_writable()
    except OSError as error:
        raise InputError(f"cannot write to {store.shown('')}: {error.strerror or error}") from None
    return folder / "run.log"


def _read(plan: Plan, runner: StageRunner, doubts: Sequence[str] = ()) -> tuple[Plan, list[str]]:
    """Read the splits, and say what is amiss in them before any time goes into training."""
    plan = plan.as_stored()
    # What is read can change the plan: first the whole splits, and then training without overlap.
    while any(s.phase == "read" and s.key not in runner.attempted for s in plan.stages()):
        stored = all(s.done(plan.store) for s in plan.stages() if s.phase == "read")
        runner.run(plan.stages(), "read")
        plan = plan if stored else plan.as_stored()
    runner.read_in_driver(plan.stages())
    warnings = plan.warnings()
    for warning in *warnings, *doubts:
        logging.getLogger("bassline").warning(warning)
    return plan, warnings


def _parse(plan: Plan, runner: StageRunner) -> Plan:
    """Parse the splits, and return the plan whose keys hold the gaps that remain."""
    parses = [stage for stage in plan.stages() if isinstance(stage, Annotate)]
    runner.run(parses, "annotate")
    runner.fill_gaps(parses)
    return plan.as_stored()
