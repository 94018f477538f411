"""A plan from start to finish."""

import logging
from contextlib import closing
from functools import partial
from pathlib import Path

from orchestrator.errors import InputError, StageError
from orchestrator.pipeline import tracking
from orchestrator.pipeline.collect import collect
from orchestrator.pipeline.ledger import embedded_folder
from orchestrator.pipeline.mirror import Mirror
from orchestrator.pipeline.ports import Display, Executor
from orchestrator.pipeline.publish import publish
from orchestrator.pipeline.stages import StageRunner
from orchestrator.planning.plan import Plan
from orchestrator.results import Results
from orchestrator.stages.overlap import data_warnings
from orchestrator.stages.phases import Phase
from orchestrator.storage.store import Store


def run_plan(plan: Plan, executor: Executor, display: Display) -> Results:
    store, experiment = plan.store, plan.experiment
    with closing(Mirror(store, experiment.name, experiment.tracking_uri)) as mirror:
        follow = partial(mirror.follow, partial(tracking.follow, plan))
        runner = StageRunner(store, experiment.name, plan.stages(), executor, display, follow)
        warnings = _read(plan, runner)
        setbacks = runner.run("score")
        results = collect(plan, setbacks)
        results.warnings += warnings
        publish(plan, results, setbacks)
        mirror.conclude(partial(tracking.conclude, plan, results))
    return results


def run_until(plan: Plan, executor: Executor, display: Display, until: Phase) -> None:
    """Fills the cache, and publishes nothing."""
    runner = StageRunner(plan.store, plan.experiment.name, plan.stages(), executor, display)
    _read(plan, runner)
    if failures := [why for status, why in runner.run(until).values() if status == "failed"]:
        raise StageError(failures[0])


def log_file(store: Store, name: str) -> Path:
    """Also the first write to the storage, so that one that cannot be written is told at once."""
    folder = embedded_folder(store) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "run.log").touch()
        store.check_writable()
    except OSError as error:
        raise InputError(f"cannot write to {store.shown('')}: {error.strerror or error}") from None
    return folder / "run.log"


def _read(plan: Plan, runner: StageRunner) -> list[str]:
    """What is amiss in the corpus is told before any time goes into training."""
    if runner.run("read"):
        return []
    warnings = data_warnings(plan.reads, plan.store)
    for warning in warnings:
        logging.getLogger("bassline").warning(warning)
    return warnings
