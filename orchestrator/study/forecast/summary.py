"""Build what `bassline plan` shows: what is stored, what is left, and what that will take."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypedDict

from orchestrator.machine.gpus import CPU
from orchestrator.stages.definitions import EncodeDefinitions
from orchestrator.stages.phases import PHASES
from orchestrator.stages.stage import PoolStage, Stage, devices_by_phase, stage_request
from orchestrator.study.attribute_checks import unread_attributes
from orchestrator.study.forecast.estimate import Estimate, estimate
from orchestrator.study.plan import Plan
from orchestrator.study.searches import find_searches
from orchestrator.study.seeds import next_plan
from orchestrator.study.vocabulary import unknown_tokens, vocabulary_warnings

_POOLS = ("annotate", "encode", "decode", "score")


class PlannedTrial(TypedDict):
    name: str
    params: dict[str, Any]
    cached: bool
    trained: bool


class PlannedSearch(TypedDict):
    variants: list[str]
    trials: int
    ended: int


class PhaseCounts(TypedDict):
    total: int
    cached: int


class Devices(TypedDict):
    """By phase, what the stored stages ran on, and what the others will."""

    stored: dict[str, list[str]]
    left: dict[str, list[str]]


class AllSeedsEstimate(Estimate):
    trials: int  # those that `sweep.seeds: auto` may still add


class Forecast(TypedDict):
    name: str
    storage: str
    trials: list[PlannedTrial]
    stages: dict[str, PhaseCounts]
    resources: dict[str, Any]
    devices: Devices
    training_seconds: float | None
    estimate: Estimate
    auto_seeds: AllSeedsEstimate | None
    searches: list[PlannedSearch]
    unknown_tokens: Sequence[Any]
    unread_attributes: dict[str, list[str]]  # by variant
    warnings: list[str]


def forecast(full_plan: Plan, warnings: Sequence[str] = ()) -> Forecast:
    """Describe the next set of seeds, which is sure to run, and estimate the most that may."""
    plan, searches = next_plan(full_plan), find_searches(full_plan.study, full_plan.data)
    store = plan.store
    stages = [stage for stage in plan.stages() if not isinstance(stage, EncodeDefinitions)]
    done = {stage.key for stage in stages if stage.done(store)}
    remaining = [stage for stage in stages if stage.key not in done]
    next_estimate, all_seeds, unknown = estimate(plan, searches), None, unknown_tokens(plan)
    later_trials = len(full_plan.trials) - len(plan.trials)
    if later_trials and any(stage.phase == "train" for stage in remaining):
        all_seeds = AllSeedsEstimate(trials=later_trials, **estimate(full_plan, searches))
    return Forecast(
        name=plan.experiment.name,
        storage=store.shown(""),
        trials=[
            PlannedTrial(
                name=trial.name,
                params=trial.params(),
                cached=all(stage.key in done for stage in (trial.train, *trial.scores.values())),
                trained=trial.train.key in done,
            )
            for trial in plan.all_trials
        ],
        stages={
            phase: PhaseCounts(total=len(keys), cached=len(keys & done))
            for phase in PHASES
            if (keys := {stage.key for stage in stages if stage.phase == phase})
        },
        resources=_resources(plan),
        devices=Devices(
            stored=devices_by_phase([stage for stage in stages if stage.key in done], store),
            left=_planned_devices(remaining, plan),
        ),
        training_seconds=next_estimate["training_seconds"],
        estimate=next_estimate,
        auto_seeds=all_seeds,
        searches=[
            PlannedSearch(variants=search.variants, trials=search.size, ended=len(search.stored()))
            for search in searches
        ],
        unknown_tokens=unknown,
        unread_attributes=unread_attributes(plan),
        warnings=[
            *warnings,
            *plan.data.find_warnings(plan.named_runs()),
            *(
                text
                for shares in unknown
                for text in vocabulary_warnings(shares["backbone"], shares)
            ),
        ],
    )


def _resources(plan: Plan) -> dict[str, Any]:
    resources = plan.experiment.resources
    workers: list[Any] = [trial.train.settings.workers for trial in plan.trials]
    needs = {name: vars(getattr(resources, name)) for name in _POOLS}
    needs["train"] = vars(resources.train) | {"workers": None if None in workers else max(workers)}
    return needs | {"concurrent_trials": resources.concurrent_trials}


def _planned_devices(remaining: Sequence[Stage], plan: Plan) -> dict[str, list[str]]:
    """Tell what each phase will run on: `CPU`, `GPU`, or `auto` for a GPU if there is one."""
    resources, stages = plan.experiment.resources, plan.stages()
    devices = defaultdict[str, set[str]](set)
    for stage in remaining:
        gpus = resources.train.gpus
        if isinstance(stage, PoolStage):
            gpus = 0 if stage.phase == "read" else stage_request(stage, resources, stages).gpus
        devices[stage.phase].add("auto" if gpus is None else "GPU" if gpus else CPU)
    return {phase: sorted(devices[phase]) for phase in PHASES if phase in devices}
