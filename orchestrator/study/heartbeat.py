"""The record that a running experiment keeps of itself, for `bassline status`."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from nets.training.schedule import step_count
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.results.status import BEAT_SECONDS, status_file, this_process
from orchestrator.machine.timers import every
from orchestrator.stages.phases import Phase
from orchestrator.store.formats import STATUS
from orchestrator.study.executor import ProgressCallback
from orchestrator.study.plan import Plan
from orchestrator.study.seeds import first_plan
from orchestrator.study.trials import Trial


class Heartbeat:
    """It stands in for the display, and so hears of all progress."""

    def __init__(self, plan: Plan, display: ProgressCallback) -> None:
        self.plan, self.display, self.progress = first_plan(plan), display, "starting"
        self.results: Results | None = None
        self._done: dict[str, dict[str, Any]] = {}
        self._training = False  # until then, a record of progress is an earlier run's

    def __call__(self, phase: Phase, done: float, total: float, note: str) -> None:
        self.progress, self._training = f"{phase}: {note}", self._training or phase == "train"
        self.display(phase, done, total, note)

    def write(self, state: str = "running") -> None:
        with suppress(OSError):  # a full disk is told by the work that it stops
            trials = [self._trial(trial) for trial in self.plan.trials]
            for row, result in zip(
                trials, self.results.trials if self.results else (), strict=False
            ):
                row["status"] = result.status
            beat = {
                "state": state,
                "time": time.time(),
                "progress": self.progress,
                "trials": trials,
            }
            content = json.dumps(STATUS.stamped(beat | this_process()))
            self.plan.store.write(status_file(self.plan.experiment.name), content.encode())

    def _trial(self, trial: Trial) -> dict[str, Any]:
        if trial.key in self._done:
            return self._done[trial.key]
        store, train = self.plan.store, trial.train
        record, status = train.record(store) or {}, "pending"
        if train.done(store):
            status = "done" if trial.is_done(store) else "scoring"
        elif train.stopped(store):
            status = "stopped"
        elif record and self._training:
            status = "failed" if "error" in record else "training"
        planned = None if train.settings.epochs else step_count(train.settings, 0)
        row = {
            "name": trial.name,
            "status": status,
            "step": record.get("step", 0),
            "steps": record.get("steps", planned),
        }
        return self._done.setdefault(trial.key, row) if status == "done" else row


@contextmanager
def beating(plan: Plan, display: ProgressCallback) -> Iterator[Heartbeat]:
    heart = Heartbeat(plan, display)
    try:
        with every(BEAT_SECONDS, heart.write):
            yield heart
    finally:
        heart.write("finished" if heart.results else "stopped")
