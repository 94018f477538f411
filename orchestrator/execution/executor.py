"""What the pipeline asks of the place where it runs, and of whoever watches."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from orchestrator.stages.phases import Phase
from orchestrator.stages.stage import Job
from orchestrator.stages.training import TrainStage


class Executor(Protocol):
    is_local: bool  # whether all work happens on this machine

    def run(self, phase: Phase, jobs: Sequence[Job]) -> Iterator[tuple[Job, Exception | None]]:
        """Run the jobs, and yield each as it ends, with what went wrong, if anything."""

    def train(self, trainings: Sequence[TrainStage]) -> dict[str, str]:
        """Run the trainings, and return why each that crashed did so, by its key."""


class ProgressCallback(Protocol):
    def __call__(self, phase: Phase, done: float, total: float, note: str) -> None: ...
