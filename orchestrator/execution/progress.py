"""Saying which trial is training, how far it is, and how long all will take."""

import time
from collections.abc import Sequence

from orchestrator.analysis.names import duration
from orchestrator.execution.executor import ProgressCallback
from orchestrator.stages.training import TrainJob
from orchestrator.storage.store import Store


class TrainingProgress:
    def __init__(self, store: Store, jobs: Sequence[TrainJob], display: ProgressCallback) -> None:
        self.store, self.jobs, self.display = store, jobs, display
        self.ended: set[int] = set()
        self.started, self.resumed = time.monotonic(), dict[int, float]()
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
                gained = done - sum(self.resumed.values())
                if number < len(self.jobs) - 1 and gained > 0.05:
                    whole = (time.monotonic() - self.started) / gained * (len(self.jobs) - done)
                    self.note += f", {duration(max(whole, left))} for all"
            self.note += f", and {len(running) - 1} more training" * (len(running) > 1)
        self.display("train", done, len(self.jobs) * 1.001, self.note)

    def _subject(self, number: int) -> str:
        return f"{self.jobs[number].name} ({number + 1}/{len(self.jobs)})"
