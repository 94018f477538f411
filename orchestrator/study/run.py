"""A plan from start to finish."""

import logging
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from orchestrator.config.secrets import redacted
from orchestrator.errors import InputError, StageError
from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.evaluation.results.schema import Results
from orchestrator.stages.annotate import Annotate
from orchestrator.stages.parse_frames import ParseFrames
from orchestrator.stages.phases import Phase
from orchestrator.store.cache_store import Store
from orchestrator.study.collecting.collect import collect
from orchestrator.study.executor import Executor, ProgressCallback
from orchestrator.study.heartbeat import beating
from orchestrator.study.moved_inputs import own_inputs
from orchestrator.study.plan import Plan
from orchestrator.study.publishing.publish import publish
from orchestrator.study.runner import StageRunner, stage_runner
from orchestrator.study.searches import Search, searches, tuned
from orchestrator.study.seeds import current_look, last_look
from orchestrator.study.tuning import run_searches
from orchestrator.tracking import mirror as tracking
from orchestrator.tracking.tracker import MlflowTracker

SLOW_SECONDS = 10.0  # publishing that takes longer gets a tenth of the time at most


def run_plan(
    plan: Plan, executor: Executor, display: ProgressCallback, doubts: Sequence[str] = ()
) -> Results:
    store, experiment = plan.store, plan.experiment
    tracking.catch_up(store)  # before this run's results can take the place of those
    with (
        beating(plan, display) as heart,
        closing(MlflowTracker(store, experiment.name, experiment.tracking_uri)) as tracker,
        stage_runner(store, experiment.name, executor, heart) as runner,
    ):
        for stage in plan.stages():
            if isinstance(stage, ParseFrames):  # now, for the folder may change before the end
                stage.keep_model(store)
        plan, warnings = _read(plan, runner, doubts)
        plan, found = _tune(_parse(plan, runner), runner)
        whole = plan

        def results_of(part: Plan) -> Results:
            heart.plan = part
            runner.on_training = partial(tracker.follow, partial(tracking.follow, part))
            runner.on_trial_end = _EarlyResults(_with_published(part, whole), warnings, tracker)
            return collect(part, runner.run(part.stages(), trials=part.trials))

        plan, results = last_look(whole, results_of)
        assert results
        results.warnings += warnings
        update = publish(plan, results)
        if all(trial.status != "failed" for trial in results.trials):
            runner.claim_only(plan.stages(), [search.folder for search in found])
        tracker.conclude(partial(tracking.send, update, results))
        heart.results = results
    return results


def _with_published(part: Plan, whole: Plan) -> Plan:
    """Add the later seeds that an earlier run has published, which may yet stay."""
    if part is whole or not (
        earlier := RunFolder(whole.store, whole.experiment.name).stored_results()
    ):
        return part
    names, keys = {own.name for own in earlier.trials}, {own.key for own in part.trials}
    kept = [
        t for t in whole.trials if t.key in keys or (t.name in names and t.is_done(whole.store))
    ]
    return replace(whole, trials=kept)


class _EarlyResults:
    """Publishes the trials that have finished, while others remain."""

    def __init__(self, plan: Plan, warnings: list[str], tracker: MlflowTracker) -> None:
        self.plan, self.warnings, self.tracker = plan, warnings, tracker
        self.finished: set[str] = set()
        self.due = 0.0

    def __call__(self) -> None:
        plan, store, started = self.plan, self.plan.store, time.monotonic()
        # Publishing could move an input to history while trainings still read it.
        if started < self.due or own_inputs(plan.study):
            return
        finished = [own for own in plan.trials if own.key in self.finished or own.is_done(store)]
        if not len(self.finished) < len(finished) < len(plan.trials):
            return
        self.finished = {trial.key for trial in finished}
        baselines = {
            name: own
            for name, own in plan.baselines.items()
            if all(s.done(store) for s in own.values())
        }
        part = replace(plan, trials=finished, baselines=baselines)
        try:
            results = collect(part, {}, whole=plan)
            results.warnings += self.warnings
            update = publish(part, results)
            self.tracker.update(partial(tracking.send_early, plan, update, results))
        except (OSError, StageError) as error:  # the trainings go on, and the end tries again
            logging.getLogger("bassline").warning(f"The results so far are not written: {error}")
        if (took := time.monotonic() - started) > SLOW_SECONDS:
            self.due = time.monotonic() + 10 * took


def run_until(plan: Plan, executor: Executor, display: ProgressCallback, until: Phase) -> None:
    """Fill the cache, and publish nothing."""
    with (
        beating(plan, display) as heart,
        stage_runner(plan.store, plan.experiment.name, executor, heart) as runner,
    ):
        plan, _ = _read(plan, runner)
        if until != "read":
            plan = _parse(plan, runner)
            plan = plan if until in ("annotate", "encode") else _tune(plan, runner)[0]
            plan = heart.plan = current_look(plan)
            runner.run(plan.stages(), until, plan.trials)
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
    warnings = [redacted(warning) for warning in plan.warnings()]
    for warning in *warnings, *doubts:
        logging.getLogger("bassline").warning(warning)
    return plan, warnings


def _parse(plan: Plan, runner: StageRunner) -> Plan:
    """Parse the splits, and return the plan whose keys hold the gaps that remain."""
    parses = [stage for stage in plan.stages() if isinstance(stage, Annotate)]
    runner.run(parses, "annotate")
    runner.fill_gaps(parses)
    return plan.as_stored()


def _tune(plan: Plan, runner: StageRunner) -> tuple[Plan, list[Search]]:
    if not (found := searches(plan)):
        return plan, []
    runner.lease.add(search.folder for search in found)
    run_searches(found, runner)
    return _parse(tuned(plan, found), runner), found
