"""Saying which trial is training, how far it is, and how long all will take."""

import time
from collections.abc import Sequence

from orchestrator.evaluation.labels import duration
from orchestrator.stages.train_job import TrainJob
from orchestrator.store.cache_store import Store
from orchestrator.study.executor import ProgressCallback

SETTLING_SECONDS = 20  # the first steps are the slowest, since they ask for all the memory


class TrainingProgress:
    def __init__(self, store: Store, jobs: Sequence[TrainJob], display: ProgressCallback) -> None:
        self.store, self.jobs, self.display = store, jobs, display
        self.ended: set[int] = set()
        self.resumed = dict[int, float]()
        self.first_step: tuple[float, float] | None = None  # its time, and the trials done by then
        self.note = "starting"

    def show(self) -> None:
        store, running = self.store, {}
        for number, job in enumerate(self.jobs):
            if number not in self.ended and (record := job.stage.record(store)):
                self.resumed.setdefault(
                    number, (record["first_step"] - 1) / max(record["steps"], 1)
                )
                if "error" in record or job.stage.done(store) or job.stage.stopped(store):
                    self.ended.add(number)
                    goes_on = ", decoding and scoring" * bool(
                        job.evaluation and job.stage.done(store)
                    )
                    self.note = f"{self._subject(number)}: ended at step {record['step']}{goes_on}"
                else:
                    running[number] = record
        done = len(self.ended) + sum(own["step"] / max(own["steps"], 1) for own in running.values())
        for number, record in list(running.items())[:1]:
            step, steps = record["step"], record["steps"]
            self.note = f"{self._subject(number)}: step {step}/{steps}"
            if losses := record["curves"].get("loss"):
                left = record["seconds"] / step * (steps - step)
                self.note += f", loss {losses[-1][1]:.2f}, {duration(left)} left"
                if number < len(self.jobs) - 1 and (whole := self._seconds_left(done)):
                    self.note += f", {duration(max(whole, left))} for all"
            self.note += f", and {len(running) - 1} more training" * (len(running) > 1)
        self.display("train", done, len(self.jobs) * 1.001, self.note)

    def _seconds_left(self, done: float) -> float | None:
        """Project the pace since the first step, before which the workers were only starting."""
        now, fresh = time.monotonic(), done - sum(self.resumed.values())
        started, before = self.first_step = self.first_step or (now, fresh)
        if now - started < SETTLING_SECONDS or fresh - before <= 0.05:
            return None
        return (now - started) / (fresh - before) * (len(self.jobs) - done)

    def _subject(self, number: int) -> str:
        return f"{self.jobs[number].name} ({number + 1}/{len(self.jobs)})"
