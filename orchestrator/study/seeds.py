"""The plans that a study goes through, as `sweep.seeds: auto` adds seeds to it."""

from collections.abc import Callable

from orchestrator.evaluation.arms import arm
from orchestrator.evaluation.auto_seeds import first_look, next_look
from orchestrator.evaluation.results.schema import Results
from orchestrator.study.collecting.collect import collect
from orchestrator.study.plan import Plan
from orchestrator.study.trials import Trial


def last_look(
    plan: Plan, results_of: Callable[[Plan], Results | None]
) -> tuple[Plan, Results | None]:
    """Add seeds until the study is settled, or `results_of` has no results to give."""
    if not plan.study.design.auto_seeds:
        return plan, results_of(plan)
    arms = {trial.name: arm(trial.role, trial.params()) for trial in plan.trials}
    look = first_look(set(arms.values()))

    def seeds(trial: Trial) -> int:
        return look[arms[trial.name]]

    while (results := results_of(part := plan.with_seeds(seeds))) and (
        following := next_look(look, results)
    ):
        look = following
    return part, results


def current_look(plan: Plan) -> Plan:
    """Find the plan that a run would begin to work on, from the scores that are stored."""

    def stored(part: Plan) -> Results | None:
        is_done = all(stage.done(part.store) for stage in part.stages())
        return collect(part, {}) if is_done else None

    return last_look(plan, stored)[0] if plan.study.design.auto_seeds else plan


def first_plan(plan: Plan) -> Plan:
    return last_look(plan, lambda _: None)[0]
