"""The hooks through which progress, early results, the report and MLflow follow a run."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Self

from orchestrator.evaluation.results.schema import Results
from orchestrator.stages.phases import Phase
from orchestrator.store.owned_folder import OwnedFolder
from orchestrator.study.plan import Plan


@dataclass(frozen=True)
class Progress:
    phase: Phase
    done: float
    total: float
    text: str  # for a person
    trial: str | None = None  # the one that is training, once it has a loss


class Callback:
    """Does nothing at each hook. A callback is also a context manager that lasts the whole run."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def on_progress(self, progress: Progress) -> None:
        """Called when a phase advances, from any thread."""

    def pre_execute(self, plan: Plan, full_plan: Plan) -> None:
        """Called before each set of seeds is run. `full_plan` has every seed that may follow."""

    def during_training(self) -> None:
        """Called every second while models train, from a background thread."""

    def post_trial(self) -> None:
        """Called when a training's workers have ended, from any thread but never twice at once."""

    def pre_publish(self, plan: Plan, results: Results) -> None:
        """Called with the folder of results locked, before these results are written to it."""

    def on_publish(self, folder: OwnedFolder) -> None:
        """Called with the folder still locked, to add files that derive from its results."""

    def post_publish(self, plan: Plan, results: Results) -> None:
        """Called once results are published.

        The three hooks of publishing see early results only in the callbacks that `EarlyResults`
        is given. `results.complete` is False for those.
        """


class CallbackList(Callback):
    """Calls several callbacks in order."""

    def __init__(self, callbacks: Sequence[Callback] = ()) -> None:
        self.callbacks, self._entered = callbacks, ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for callback in self.callbacks:
                stack.enter_context(callback)
            self._entered = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._entered.close()

    def on_progress(self, progress: Progress) -> None:
        for callback in self.callbacks:
            callback.on_progress(progress)

    def pre_execute(self, plan: Plan, full_plan: Plan) -> None:
        for callback in self.callbacks:
            callback.pre_execute(plan, full_plan)

    def during_training(self) -> None:
        for callback in self.callbacks:
            callback.during_training()

    def post_trial(self) -> None:
        for callback in self.callbacks:
            callback.post_trial()

    def pre_publish(self, plan: Plan, results: Results) -> None:
        for callback in self.callbacks:
            callback.pre_publish(plan, results)

    def on_publish(self, folder: OwnedFolder) -> None:
        for callback in self.callbacks:
            callback.on_publish(folder)

    def post_publish(self, plan: Plan, results: Results) -> None:
        for callback in self.callbacks:
            callback.post_publish(plan, results)
