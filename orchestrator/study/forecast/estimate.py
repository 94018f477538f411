"""A forecast of a plan's remaining work, and whether this machine has room for it."""

import shutil
from collections.abc import Sequence
from typing import Any

from orchestrator.errors import InputError
from orchestrator.machine.hardware import Machine, matrix_speed, total_memory
from orchestrator.stages.stage import with_inputs
from orchestrator.stages.train import Train
from orchestrator.study.forecast.parser_costs import parser_costs
from orchestrator.study.forecast.stage_costs import GB, GPU_SPEED, Costs
from orchestrator.study.forecast.workload import ModelSize
from orchestrator.study.plan import Plan
from orchestrator.study.searches import Search

DOUBT = 1.3  # work is refused only if it would not fit even at this much less
_START_SECONDS, _POOL_SECONDS = 20, 5
_RAY_BYTES, _REPORT_BYTES = 1.0 * GB, 3e6


def estimate(
    plan: Plan, searches: Sequence[Search] = (), *, may_time: bool = True
) -> dict[str, Any]:
    """Estimate what is left of a plan and of its searches, on this machine.

    Without `may_time`, no parser is started to time it.
    """
    store, pricing = plan.store, Costs(plan.store)
    work = [(stage, 1.0) for stage in plan.stages() if not stage.done(store)]
    for search in searches:
        trial, left = search.trial(search.first_point()), search.size - len(search.stored(store))
        own = with_inputs([trial.train, *trial.scores.values()])
        # ASHA stops about half of the candidates early, and the best is the first seed's model.
        work += [
            (stage, 0.6 * left) for stage in own if stage.phase in ("train", "decode") and left
        ]
    if not work:
        return {"seconds": 0, "memory_gb": 0, "disk_gb": 0, "peak_disk_gb": 0, "basis": []}
    costs = [(pricing.of(stage), times) for stage, times in work]
    trainings = [stage for stage, _ in work if isinstance(stage, Train)]
    together = trainings_at_once(plan, trainings)
    pools = {stage.phase for stage, _ in work} - (
        {"train", "decode", "score"} if trainings else set()
    )
    memory = max(
        cost.memory * (together if isinstance(stage, Train) else 1)
        for (stage, _), (cost, _) in zip(work, costs, strict=True)
    )
    parsing = list(parser_costs(plan, pricing, may_time=may_time))
    costs += [(cost, 1.0) for cost, _ in parsing]
    memory = max([memory, *(cost.memory for cost, _ in parsing)])
    starting = _START_SECONDS + _POOL_SECONDS * len(pools)
    seconds = starting + sum(cost.seconds * times for cost, times in costs)
    disk = _REPORT_BYTES + sum(cost.disk * times for cost, times in costs)
    return {
        "seconds": round(seconds),
        "memory_gb": round((_RAY_BYTES + memory) / GB, 2),
        "disk_gb": round(disk / GB, 3),
        "peak_disk_gb": round((disk + together * max(cost.scratch for cost, _ in costs)) / GB, 3),
        "basis": _basis(pricing, trainings) + [basis for _, basis in parsing if basis],
    }


def check_room(plan: Plan, found: dict[str, Any]) -> None:
    """Refuse a plan that this machine's memory or disk cannot hold."""
    store, memory, shared = plan.store, total_memory(), plan.study.shared
    costs = Costs(store)
    for trial in plan.trials if not plan.experiment.resources.train.memory_gb else ():
        workers = trial.train.settings.workers or 1
        if (
            not trial.train.done(store)
            and (need := _RAY_BYTES + workers * costs.worker_memory(trial.train)) > DOUBT * memory
        ):
            raise InputError(
                f"{shared.file}: {trial.name} needs about {need / GB:.0f} GB of memory, and this "
                f"machine has {memory / GB:.0f}. Use a smaller model.backbone or fewer "
                "train.workers; "
                "for long sources, lower data.max_source_tokens or train.micro_batch_tokens, or "
                "set "
                "train.recompute to true. To try it anyway, set resources.train.memory_gb."
            )
    if store.is_local and found["peak_disk_gb"] * GB > DOUBT * (
        free := shutil.disk_usage(store.path("")).free
    ):
        raise InputError(
            f"{shared.origin('storage')}: the work that is left needs about "
            f"{found['peak_disk_gb']:.1f} GB in {store.shown('')}, which has {free / GB:.1f} free. "
            "Free some with `bassline cache --prune`, choose another storage, or run fewer trials."
        )


def trainings_at_once(plan: Plan, trainings: list[Train]) -> int:
    if not trainings:
        return 1
    machine, resources = Machine.here(), plan.experiment.resources
    workers = max(own.settings.workers or 1 for own in trainings)
    slots = machine.gpus / (resources.train.gpus or 1) or machine.cores / (
        resources.train.cpus or machine.cores
    )
    memory = workers * max(map(Costs(plan.store).worker_memory, trainings))
    most = resources.concurrent_trials or slots // workers
    return int(max(min(most, len(trainings), (total_memory() - _RAY_BYTES) // memory), 1))


def _basis(costs: Costs, trainings: list[Train]) -> list[str]:
    machine, splits = costs.machine, [costs.sizes(own.data.read) for own in trainings]
    speed = f"{matrix_speed() / 1e9:.0f} GFLOP/s on {machine}, measured just now"
    if machine.gpus:
        speed = f"an assumed {GPU_SPEED / 1e12:.0f} TFLOP/s on each of {machine}, which is untested"
    unknown = {own.data.cut.backbone.name for own in trainings if ModelSize.of(own).is_assumed}
    return [
        f"the models' arithmetic at {speed}",
        "the lengths of Reuters' openings and headlines, as the corpus is not downloaded yet"
        if any(own.is_assumed for own in splits)
        else "the lengths of the corpus's first examples",
        *(
            f"the size of bart-base for {name}, which is not downloaded yet"
            for name in sorted(unknown)
        ),
    ]
