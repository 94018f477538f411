"""Run a study: prepare the data, tune, plan, execute and publish."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from orchestrator.errors import InputError, StageError
from orchestrator.evaluation.results.schema import Results
from orchestrator.migrations.shards import migrate_shards
from orchestrator.stages.definitions import EncodeDefinitions
from orchestrator.stages.parse_frames import ParseFrames
from orchestrator.stages.phases import Phase
from orchestrator.stages.stage import with_inputs
from orchestrator.store.cache_store import Store
from orchestrator.study.callbacks import Callback
from orchestrator.study.collecting.collect import collect
from orchestrator.study.data_view import DataView
from orchestrator.study.doublings import Doublings, arm_doublings, base_doublings, record_loss
from orchestrator.study.plan import Plan
from orchestrator.study.publishing.publish import publish
from orchestrator.study.resolved_study import ResolvedStudy
from orchestrator.study.runner import Executor, StageRunner
from orchestrator.study.searches import Best, tuned_runs
from orchestrator.study.seeds import SeedSchedule, next_plan
from orchestrator.study.tuning import tune


def run_study(
    draft: Plan, executor: Executor, callbacks: Callback, warnings: Sequence[str] = ()
) -> Results:
    """Compute whatever the store lacks, and publish the results.

    `draft` is the plan that was checked before the run, from what the store held then. `warnings`
    are those checks' findings, which are shown together with the data's.
    """
    with callbacks, StageRunner(draft.store, draft.experiment.name, executor, callbacks) as runner:
        data = prepare(draft, runner, warnings)
        best = settle_training(draft.study, data, runner)
        schedule = SeedSchedule(draft.updated(data, best))
        for plan in schedule:
            callbacks.pre_execute(plan, schedule.full_plan)
            runner.execute(plan.stages(), plan.trials)
            results = collect(plan, runner.failures)
            schedule.record(results)
        publish(plan, results, callbacks)
        if all(trial.status != "failed" for trial in results.trials):
            runner.release_unused(plan.folders())
    return results


def run_until(draft: Plan, executor: Executor, callbacks: Callback, until: Phase) -> None:
    """Fill the cache up to a phase, for the next set of seeds, and publish nothing."""
    with callbacks, StageRunner(draft.store, draft.experiment.name, executor, callbacks) as runner:
        data = prepare(draft, runner, parse=until != "read")
        if until != "read":
            trains = until not in ("annotate", "encode")
            best = settle_training(draft.study, data, runner) if trains else draft.best
            plan = next_plan(full_plan := draft.updated(data, best))
            callbacks.pre_execute(plan, full_plan)
            runner.execute(plan.stages(), plan.trials, until)
    if errors := [why for status, why in runner.failures.values() if status == "failed"]:
        raise StageError(errors[0])


def prepare(
    draft: Plan, runner: StageRunner, warnings: Sequence[str] = (), *, parse: bool = True
) -> DataView:
    """Read the splits, find their overlap, parse them, and retry the blocks that failed.

    Whatever is wrong with the user's files shows before any time goes into parsing.
    """
    stages = draft.stages()
    for stage in stages:
        if isinstance(stage, ParseFrames | EncodeDefinitions):
            stage.copy_model(draft.store)
    runner.execute(stages, until="read")
    migrate_shards(stages, draft.store)  # those whose split was missing when the draft was made
    data = DataView(draft.study)
    data.warnings = data.find_warnings(draft.named_runs())
    runner.run_in_driver(stages)
    for warning in *data.warnings, *warnings:
        logging.getLogger("bassline").warning(warning)
    if parse:
        runner.parse(data.parsing_stages(run for _, run in draft.study.runs))
    return data


def settle_training(study: ResolvedStudy, data: DataView, runner: StageRunner) -> Best:
    """Choose on validation data what is left open: the base's steps, tuned settings, the steps."""
    _double_until_flat(lambda: base_doublings(study, data), runner)
    best = tune(study, data, runner)
    _double_until_flat(lambda: arm_doublings(study, data, tuned_runs(study, best)), runner)
    return best


def _double_until_flat(stored: Callable[[], Doublings | None], runner: StageRunner) -> None:
    while (doublings := stored()) and (trials := doublings.pending):
        runner.execute(with_inputs(trial.train for trial in trials), trials)
        for trial in trials:
            # A crash says more of the machine than of the model, so it decides nothing.
            has_diverged = "error" in (trial.train.record(runner.store) or {})
            if (failure := runner.failures.get(trial.train.key)) and not has_diverged:
                raise StageError(f"{trial.name}: {failure[1]}")
        runner.lease.add(record_loss(train, runner.store) for train in {t.train for t in trials})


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
