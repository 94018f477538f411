"""What a plan will cost: what is stored already, what it needs, and roughly how long it takes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from orchestrator.machine.gpus import CPU
from orchestrator.stages.phases import PHASES
from orchestrator.stages.stage import PoolStage, Stage, devices_by_phase, stage_request
from orchestrator.stages.train import Train
from orchestrator.study.forecast.estimate import estimate, trainings_at_once
from orchestrator.study.plan import Plan
from orchestrator.study.searches import searches, tuned
from orchestrator.study.vocabulary import lacking, unknown_tokens

_POOLS = ("annotate", "encode", "decode", "score")


def forecast(
    plan: Plan, warnings: Sequence[str] = (), look: Callable[[Plan], Plan] = lambda plan: plan
) -> dict[str, Any]:
    """`look` picks the trials that are sure to run, of all that `sweep.seeds: auto` may come to."""
    found = searches(plan := plan.as_stored(preview=True))
    plan = look(whole := tuned(plan, found))
    store, stages, resources = plan.store, plan.stages(), plan.experiment.resources
    done = {stage.key for stage in stages if stage.done(store)}
    trainings = [stage for stage in stages if isinstance(stage, Train) and stage.key not in done]
    workers: list[Any] = [trial.train.settings.workers for trial in plan.trials]
    needs = {name: vars(getattr(resources, name)) for name in _POOLS}
    needs["train"] = vars(resources.train) | {"workers": None if None in workers else max(workers)}
    unknown = unknown_tokens(plan)
    return {
        "name": plan.experiment.name,
        "storage": store.shown(""),
        "trials": [
            {
                "name": trial.name,
                "params": trial.params(),
                "cached": all(score.key in done for score in trial.scores.values())
                and trial.train.key in done,
                "trained": trial.train.key in done,
            }
            for trial in plan.trials
        ],
        "stages": {
            phase: {"total": len(own), "cached": len(own & done)}
            for phase in PHASES
            if (own := {stage.key for stage in stages if stage.phase == phase})
        },
        "resources": needs | {"concurrent_trials": resources.concurrent_trials},
        "devices": {
            "stored": devices_by_phase([s for s in stages if s.key in done], store),
            "left": _planned_devices([s for s in stages if s.key not in done], plan),
        },
        "training_seconds": _training_seconds(plan, trainings),
        "estimate": estimate(plan, found),
        "auto_seeds": {"trials": more} | estimate(whole, found)
        if trainings and (more := len(whole.trials) - len(plan.trials))
        else None,
        "searches": [
            {"variants": own.variants, "trials": own.size, "ended": len(own.stored(store))}
            for own in found
        ],
        "unknown_tokens": unknown,
        "warnings": [*warnings, *plan.warnings()]
        + [text for own in unknown for text in lacking(own["backbone"], own)],
    }


def _planned_devices(left: Sequence[Stage], plan: Plan) -> dict[str, list[str]]:
    """Tell what each phase will run on: `CPU`, `GPU`, or `auto` for a GPU if there is one."""
    resources, stages = plan.experiment.resources, plan.stages()
    devices = defaultdict[str, set[str]](set)
    for stage in left:
        gpus = resources.train.gpus
        if isinstance(stage, PoolStage):
            gpus = 0 if stage.phase == "read" else stage_request(stage, resources, stages).gpus
        devices[stage.phase].add("auto" if gpus is None else "GPU" if gpus else CPU)
    return {phase: sorted(devices[phase]) for phase in PHASES if phase in devices}


def _training_seconds(plan: Plan, trainings: list[Train]) -> float | None:
    """Estimate from the pace, in source tokens, of the store's trainings of the same backbone."""
    store, folder = plan.store, f"cache/{Train.product}"
    entries = [store.entry(f"{folder}/{key}") for key in store.children(folder)]
    trained = [entry.facts for entry in entries if entry and entry.facts["step"]]
    total = 0.0
    for train in trainings:
        backbone, read = train.data.cut.backbone, train.data.read
        earlier = [facts for facts in trained if facts["backbone"] == backbone.key]
        counted = bool(store.entry(read.index))
        if not earlier or (train.settings.epochs and not counted):
            return None
        tokens = sum(facts["step"] * facts["step_tokens"] for facts in earlier)
        pace = sum(facts["seconds"] for facts in earlier) / tokens
        examples = train.example_count(store) if counted else 0
        steps = train.completed_settings(examples).steps
        total += pace * (steps or 0) * train.step_tokens(store)
    return total / trainings_at_once(plan, trainings)
