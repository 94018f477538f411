"""Schedule a study's seeds: all at once or, with `sweep.seeds: auto`, until it is decided."""

from collections.abc import Iterator

from orchestrator.evaluation.auto_seeds import SeedCounts, first_seed_counts, next_seed_counts
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.trial_groups import arm
from orchestrator.study.collecting.collect import collect
from orchestrator.study.plan import Plan


class SeedSchedule:
    """Yields a plan for each set of seeds. Call `record` with its results to get another."""

    def __init__(self, full_plan: Plan) -> None:
        self.full_plan = full_plan
        self._arms = {trial.name: arm(trial.role, trial.params()) for trial in full_plan.trials}
        self._is_auto = full_plan.study.design.auto_seeds
        primary_metric = full_plan.experiment.evaluate.primary_metric
        self._counts: SeedCounts = first_seed_counts(set(self._arms.values()), primary_metric)
        self._has_next = True

    def __iter__(self) -> Iterator[Plan]:
        while self._has_next:
            self._has_next = False
            if self._is_auto:
                yield self.full_plan.with_seeds(lambda trial: self._counts[self._arms[trial.name]])
            else:
                yield self.full_plan

    def record(self, results: Results) -> None:
        if self._is_auto and (counts := next_seed_counts(self._counts, results)):
            self._counts, self._has_next = counts, True


def first_plan(full_plan: Plan) -> Plan:
    return next(iter(SeedSchedule(full_plan)))


def next_plan(full_plan: Plan) -> Plan:
    """Find the set of seeds that a run would begin to work on, from the stored scores."""
    if not full_plan.study.design.auto_seeds:
        return full_plan
    schedule = SeedSchedule(full_plan)
    for plan in schedule:
        if all(stage.done(plan.store) for stage in plan.stages()):
            schedule.record(collect(plan, {}))
    return plan
