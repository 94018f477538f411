"""Publish the trials that have finished, while the others train."""

import logging
import time
from dataclasses import replace

from orchestrator.errors import StageError
from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.study.callbacks import Callback
from orchestrator.study.collecting.collect import collect
from orchestrator.study.moved_inputs import inputs_in_results
from orchestrator.study.plan import Plan
from orchestrator.study.publishing.publish import publish

SLOW_SECONDS = 10.0  # publishing that takes longer gets a tenth of the time at most


class EarlyResults(Callback):
    def __init__(self, publishers: Callback) -> None:
        """`publishers` get the hooks of each early publication, as they do those of the last."""
        self.publishers = publishers
        self.plan: Plan | None = None  # there is none during tuning
        self.finished: set[str] = set()
        self.due = 0.0

    def pre_execute(self, plan: Plan, full_plan: Plan) -> None:
        self.plan, self.finished = _with_published_seeds(plan, full_plan), set()

    def post_trial(self) -> None:
        plan, started = self.plan, time.monotonic()
        # Publishing could move an input to history while trainings still read it.
        if not plan or started < self.due or inputs_in_results(plan.study):
            return
        finished = [t for t in plan.trials if t.key in self.finished or t.is_done(plan.store)]
        if not len(self.finished) < len(finished) < len(plan.trials):
            return
        self.finished = {trial.key for trial in finished}
        baselines = {
            name: scores
            for name, scores in plan.baselines.items()
            if all(score.done(plan.store) for score in scores.values())
        }
        part = replace(plan, trials=finished, baselines=baselines)
        try:
            publish(part, collect(part, {}, full_plan=plan), self.publishers)
        except (OSError, StageError) as error:  # the trainings go on, and the end tries again
            logging.getLogger("bassline").warning(f"The results so far are not written: {error}")
        if (seconds := time.monotonic() - started) > SLOW_SECONDS:
            self.due = time.monotonic() + 10 * seconds


def _with_published_seeds(plan: Plan, full_plan: Plan) -> Plan:
    """Add the later seeds that a previous run has published, since this run may come to them."""
    if plan is full_plan:
        return plan
    if not (published := RunFolder(plan.store, plan.experiment.name).stored_results()):
        return plan
    names, current = {t.name for t in published.trials}, {t.name: t for t in plan.trials}
    trials = [
        current.get(trial.name, trial)
        for trial in full_plan.trials
        if trial.name in current or (trial.name in names and trial.is_done(plan.store))
    ]
    return replace(plan, trials=trials)
