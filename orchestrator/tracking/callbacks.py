"""The callbacks that log a study, or the frame tagger's training, to MLflow."""

from functools import partial
from typing import Any, Self

from orchestrator.evaluation.results.schema import Results
from orchestrator.store.cache_store import Store
from orchestrator.study.callbacks import Callback
from orchestrator.study.frame_tagger import TrainTagger
from orchestrator.study.plan import Plan
from orchestrator.tracking import mirror
from orchestrator.tracking.outbox import Update
from orchestrator.tracking.runs import MlflowExperiment, Outcome, Run
from orchestrator.tracking.tracker import MlflowTracker


class MlflowLogger(Callback):
    """Sends the curves while models train, and the results whenever they are published."""

    def __init__(self, plan: Plan) -> None:
        self.tracker = MlflowTracker(plan.store, plan.experiment.name, plan.experiment.tracking_uri)
        self.store = plan.store
        self.plan: Plan | None = None  # there is none during tuning
        self.update: Update | None = None

    def __enter__(self) -> Self:
        mirror.catch_up(self.store)  # before this run's results can replace the unsent ones
        return self

    def __exit__(self, *exception: object) -> None:
        self.tracker.close()

    def pre_execute(self, plan: Plan, full_plan: Plan) -> None:
        self.plan = plan

    def during_training(self) -> None:
        if self.plan:
            self.tracker.follow(partial(mirror.follow, self.plan))

    def pre_publish(self, plan: Plan, results: Results) -> None:
        self.update = mirror.update_of(plan, results)
        if results.complete and not plan.experiment.tracking_uri:
            self.update.save(plan.store)

    def post_publish(self, plan: Plan, results: Results) -> None:
        assert self.update and self.plan
        if results.complete:
            self.tracker.conclude(partial(mirror.send, self.update, results))
        else:
            self.tracker.update(partial(mirror.send_early, self.plan, self.update, results))


class TaggerLogger(Callback):
    """Sends the tagger's curves while it trains. Call `conclude` with how it ended."""

    def __init__(self, stage: TrainTagger, store: Store, name: str, server: str | None) -> None:
        self.stage, self.store, self.name = stage, store, name
        self.tracker = MlflowTracker(store, name, server)

    def __exit__(self, *exception: object) -> None:
        self.tracker.close()

    def during_training(self) -> None:
        self.tracker.follow(lambda runs: self._send_curves(runs).open())

    def conclude(self, metrics: dict[str, Any], error: str | None) -> None:
        def send(runs: MlflowExperiment) -> None:
            self._send_curves(runs).end(
                Outcome("failed" if error else "done", metrics, error=error)
            )
            for run in () if error else runs.others():
                if run.is_latest:
                    run.retire(f"earlier {run.id[:6]}")

        self.tracker.conclude(send)

    def _send_curves(self, runs: MlflowExperiment) -> Run:
        run = runs.run(self.stage.key, self.name, {}, self.stage.params())
        run.extend((self.stage.record(self.store) or {}).get("curves", {}))
        return run
