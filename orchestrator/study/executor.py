"""What the pipeline asks of the place where it runs, and of whoever watches."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from orchestrator.stages.phases import Phase
from orchestrator.stages.stage import Job
from orchestrator.stages.train_job import TrainJob


class Executor(Protocol):
    is_local: bool  # whether all work happens on this machine

    def run(self, phase: Phase, jobs: Sequence[Job]) -> Iterator[tuple[Job, Exception | None]]:
        """Run the jobs, and yield each as it ends, with what went wrong, if anything."""

    def train(self, jobs: Sequence[TrainJob], on_end: Callable[[], None]) -> dict[str, str]:
        """Run the trainings in order, and return why each that crashed did so, by its key.

        `on_end` is called after each. Evaluation may be left undone, for `run` to be asked for.
        """


class ProgressCallback(Protocol):
    def __call__(self, phase: Phase, done: float, total: float, note: str) -> None:
        """Show how far a phase is. What stands before a colon in `note` is its subject."""
