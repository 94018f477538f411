"""Write a running study's state to the store every few seconds, for `bassline status`."""

import json
import time
from contextlib import ExitStack, suppress
from typing import Self

from nets.training.schedule import step_count
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.results.status import (
    BEAT_SECONDS,
    TrialStatus,
    status_file,
    this_process,
)
from orchestrator.machine.timers import every
from orchestrator.store.formats import STATUS
from orchestrator.study.callbacks import Callback, Progress
from orchestrator.study.plan import Plan
from orchestrator.study.seeds import first_plan
from orchestrator.study.trials import Trial


class Heartbeat(Callback):
    def __init__(self, plan: Plan) -> None:
        self.plan, self.progress = first_plan(plan), "starting"
        self.results: Results | None = None  # the final ones
        self._done: dict[str, TrialStatus] = {}
        self._is_training = False  # until then, a record of progress is a previous run's
        self._timer = ExitStack()

    def __enter__(self) -> Self:
        self._timer.enter_context(every(BEAT_SECONDS, lambda: self._write("running")))
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self._timer.close()
        finally:
            self._write("finished" if self.results else "stopped")

    def on_progress(self, progress: Progress) -> None:
        self.progress = f"{progress.phase}: {progress.text}"
        self._is_training |= progress.phase == "train"

    def pre_execute(self, plan: Plan, full_plan: Plan) -> None:
        self.plan = plan

    def post_publish(self, plan: Plan, results: Results) -> None:
        if results.complete:
            self.results = results

    def _write(self, state: str) -> None:
        with suppress(OSError):  # a full disk is reported by the work that it stops
            trials = [self._status(trial) for trial in self.plan.all_trials]
            if self.results:
                for trial, result in zip(trials, self.results.all_trials, strict=True):
                    trial["status"] = result.status
            beat = {
                "state": state,
                "time": time.time(),
                "progress": self.progress,
                "trials": trials,
            }
            content = json.dumps(STATUS.stamped(beat | this_process()))
            self.plan.store.write(status_file(self.plan.experiment.name), content.encode())

    def _status(self, trial: Trial) -> TrialStatus:
        if trial.key in self._done:
            return self._done[trial.key]
        store, train = self.plan.store, trial.train
        record, status = train.record(store) or {}, "pending"
        if train.done(store):
            status = "done" if trial.is_done(store) else "scoring"
        elif train.stopped(store):
            status = "stopped"
        elif record and self._is_training:
            status = "failed" if "error" in record else "training"
        planned = None if train.settings.epochs else step_count(train.settings, 0)
        steps = record.get("steps", planned)
        row = TrialStatus(name=trial.name, status=status, step=record.get("step", 0), steps=steps)
        if status == "done":
            self._done[trial.key] = row
        return row
