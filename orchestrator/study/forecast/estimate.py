"""Estimate the time, memory and disk of a plan's remaining work, and check that it has room."""

import shutil
from collections.abc import Sequence
from typing import TypedDict

from orchestrator.errors import InputError
from orchestrator.machine.hardware import Machine, matrix_speed, total_memory
from orchestrator.stages.stage import Stage, with_inputs
from orchestrator.stages.train import Train
from orchestrator.study.forecast.parser_costs import parser_costs
from orchestrator.study.forecast.stage_costs import GB, GPU_SPEED, Costs
from orchestrator.study.forecast.workload import ModelSize
from orchestrator.study.plan import Plan
from orchestrator.study.searches import Search

TOLERANCE = 1.3  # work is refused only if it needs this many times what there is
_START_SECONDS, _POOL_SECONDS = 20, 5
_RAY_BYTES, _REPORT_BYTES = 1.0 * GB, 3e6
# ASHA stops about half of a search's candidates early, and the best is the first seed's model.
_CANDIDATE_SHARE = 0.6
_MOST_OVERLAP = 3  # how many times quicker small trainings get done by sharing a GPU


class Estimate(TypedDict):
    seconds: int
    # The part of `seconds` that training steps take, if stored models give their pace.
    training_seconds: float | None
    memory_gb: float
    disk_gb: float
    peak_disk_gb: float
    basis: list[str]  # what the figures rest on, for a person


def estimate(plan: Plan, searches: Sequence[Search] = (), *, may_time: bool = True) -> Estimate:
    """Estimate what is left of a plan and of its searches, on this machine.

    Without `may_time`, no parser is started to time it, and no stored model is read for its pace.
    """
    if not (work := _remaining_work(plan, searches)):
        return Estimate(
            seconds=0, training_seconds=0, memory_gb=0, disk_gb=0, peak_disk_gb=0, basis=[]
        )
    pricing = Costs(plan.store)
    trainings = [(stage, times) for stage, times in work if isinstance(stage, Train)]
    concurrent = concurrent_trainings(plan, [train for train, _ in trainings])
    costs = [(pricing.of(stage), times) for stage, times in work]
    memories = [
        cost.memory * (concurrent if isinstance(stage, Train) else 1)
        for (stage, _), (cost, _) in zip(work, costs, strict=True)
    ]
    parsing = list(parser_costs(plan, pricing, may_time=may_time))
    costs += [(cost, 1.0) for cost, _ in parsing]
    costs += [(cost, 1.0) for cost in pricing.definitions([train for train, _ in trainings])]
    memories += [cost.memory for cost, _ in parsing]
    pools = {stage.phase for stage, _ in work}
    if trainings:  # whose workers decode and score
        pools -= {"train", "decode", "score"}
    seconds: float = _START_SECONDS + _POOL_SECONDS * len(pools)
    seconds += sum(cost.seconds * times for cost, times in costs)
    measured = _measured_step_seconds(pricing, trainings, concurrent) if may_time else None
    if measured is not None:
        seconds += measured - sum(pricing.step_seconds(t) * times for t, times in trainings)
    else:
        overlap = min(max(concurrent / (pricing.machine.gpus or 1), 1), _MOST_OVERLAP)
        seconds += sum(pricing.launch_seconds(t) * times for t, times in trainings) / overlap
    disk = _REPORT_BYTES + sum(cost.disk * times for cost, times in costs)
    scratch = concurrent * max(cost.scratch for cost, _ in costs)
    states = pricing.frozen_states([stage for stage, _ in work])
    seconds, scratch = seconds + states.seconds, scratch + states.scratch
    basis = _basis(pricing, [train for train, _ in trainings])
    if measured:
        basis.append("the pace of the models in this storage")
    if any(run.has_auto_steps for run in plan.study.configs) and trainings:
        basis.append("the steps that train.steps: auto has come to, which it may double again")
    return Estimate(
        seconds=round(seconds),
        training_seconds=measured,
        memory_gb=round((_RAY_BYTES + max(memories)) / GB, 2),
        disk_gb=round(disk / GB, 3),
        peak_disk_gb=round((disk + scratch) / GB, 3),
        basis=basis + [text for _, text in parsing if text],
    )


def check_room(plan: Plan, needs: Estimate) -> None:
    """Refuse a plan that this machine's memory or disk cannot hold."""
    store, memory, shared = plan.store, total_memory(), plan.study.shared
    costs = Costs(store)
    for trial in () if plan.experiment.resources.train.memory_gb else plan.all_trials:
        if trial.train.done(store):
            continue
        need = _RAY_BYTES + (trial.train.settings.workers or 1) * costs.worker_memory(trial.train)
        if need > TOLERANCE * memory:
            raise InputError(
                f"{shared.file}: {trial.name} needs about {need / GB:.0f} GB of memory, and this "
                f"machine has {memory / GB:.0f}. Use a smaller model.backbone or fewer "
                "train.workers; for long sources, lower data.max_source_tokens or "
                "train.micro_batch_tokens, or set train.recompute to true. To try it anyway, set "
                "resources.train.memory_gb."
            )
    if not store.is_local:
        return
    free = shutil.disk_usage(store.path("")).free
    if needs["peak_disk_gb"] * GB > TOLERANCE * free:
        raise InputError(
            f"{shared.origin('storage')}: the work that is left needs about "
            f"{needs['peak_disk_gb']:.1f} GB in {store.shown('')}, which has {free / GB:.1f} free. "
            "Free some with `bassline cache --prune`, choose another storage, or run fewer trials."
        )


def concurrent_trainings(plan: Plan, trainings: list[Train]) -> int:
    """Count the trainings that would run at once on this machine."""
    if not trainings:
        return 1
    machine, resources = Machine.here(), plan.experiment.resources
    workers = max(train.settings.workers or 1 for train in trainings)
    if machine.gpus:
        slots = machine.gpus / (resources.train.gpus or 1)
    else:
        slots = machine.cores / (resources.train.cpus or machine.cores)
    memory = workers * max(map(Costs(plan.store).worker_memory, trainings))
    most = resources.concurrent_trials or slots // workers
    return int(max(min(most, len(trainings), (total_memory() - _RAY_BYTES) // memory), 1))


def _remaining_work(plan: Plan, searches: Sequence[Search]) -> list[tuple[Stage, float]]:
    """List each stage that is left, with the number of times that work like it will run."""
    work = [(stage, 1.0) for stage in plan.stages() if not stage.done(plan.store)]
    for search in searches:
        if remaining := search.size - len(search.stored()):
            trial = search.first_trial()
            for stage in with_inputs([trial.train, *trial.scores.values()]):
                if stage.phase in ("train", "decode"):
                    work.append((stage, _CANDIDATE_SHARE * remaining))
    return work


def _measured_step_seconds(
    pricing: Costs, trainings: list[tuple[Train, float]], concurrent: int
) -> float | None:
    """Time the steps at the pace of the stored models, or return None if a backbone has none."""
    total = 0.0
    for train, times in trainings:
        if (seconds := pricing.measured_step_seconds(train)) is None:
            return None
        total += seconds * times
    return total / concurrent


def _basis(costs: Costs, trainings: list[Train]) -> list[str]:
    machine, splits = costs.machine, [costs.sizes(train.data.read) for train in trainings]
    speed = f"{matrix_speed() / 1e9:.0f} GFLOP/s on {machine}, measured just now"
    if machine.gpus:
        speed = f"an assumed {GPU_SPEED / 1e12:.0f} TFLOP/s on each of {machine}"
    lengths = "the lengths of the corpus's first examples"
    if any(split.is_assumed for split in splits):
        lengths = (
            "the lengths of Reuters' openings and headlines, as the corpus is not downloaded yet"
        )
    unknown = {t.data.truncation.backbone.name for t in trainings if ModelSize.of(t).is_assumed}
    sizes = [f"the size of bart-base for {name}, which is not downloaded yet" for name in unknown]
    return [f"the models' arithmetic at {speed}", lengths, *sorted(sizes)]
