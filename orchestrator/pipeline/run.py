"""A plan from start to finish."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from orchestrator.config.shown import redacted
from orchestrator.errors import InputError, StageError
from orchestrator.pipeline.collect import collect
from orchestrator.pipeline.ports import Display, Executor
from orchestrator.pipeline.publish import publish
from orchestrator.pipeline.stages import StageRunner
from orchestrator.pipeline.tracking import Tracker, embedded_folder, tracking_errors
from orchestrator.planning.plan import Plan
from orchestrator.results import Results
from orchestrator.stages.stage import Phase

FOLLOW_SECONDS = 10.0


def run_plan(plan: Plan, executor: Executor, display: Display) -> Results:
    with closing(_Mirror(plan)) as mirror:
        setbacks = StageRunner(plan.store, executor, display, mirror.follow).run(
            plan.stages(), "score"
        )
        results = collect(plan, setbacks)
        publish(plan, results, setbacks)
        mirror.attempt(lambda tracker: tracker.conclude(results))
        if mirror.trouble:
            logging.getLogger("bassline").warning(
                f"MLflow is not up to date: {mirror.trouble} The results are stored; run the same "
                "command again to send them."
            )
    return results


def run_until(plan: Plan, executor: Executor, display: Display, until: Phase) -> None:
    """Fills the cache, and publishes nothing."""
    setbacks = StageRunner(plan.store, executor, display, lambda: None).run(plan.stages(), until)
    if failures := [why for status, why in setbacks.values() if status == "failed"]:
        raise StageError(failures[0])


def log_file(plan: Plan) -> Path:
    """Also the first write to the storage, so that one that cannot be written is told at once."""
    folder = embedded_folder(plan.store) / plan.experiment.name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "run.log").touch()
    except OSError as error:
        origin = plan.study.shared.origin("storage")
        raise InputError(
            f"{origin}: storage: cannot write to {folder}: {error.strerror}."
        ) from None
    return folder / "run.log"


class _Mirror:
    """MLflow being out of reach must not cost a training."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.followed = plan, time.monotonic()
        self.tracker: Tracker | None = None
        self.trouble: str | None = None

    def follow(self) -> None:
        if time.monotonic() - self.followed > FOLLOW_SECONDS:
            self.attempt(Tracker.follow)
            self.followed = time.monotonic()

    def attempt(self, action: Callable[[Tracker], None]) -> None:
        try:
            self.tracker = self.tracker or Tracker(self.plan)
            action(self.tracker)
            self.trouble = None
        except tracking_errors() as error:
            self.trouble = redacted(f"{str(error).splitlines()[0][:300].rstrip('.')}.")

    def close(self) -> None:
        if self.tracker:
            self.attempt(Tracker.close)
