"""Trainings through Ray Tune, and through Ray Train where one has several workers."""

import sys
import tempfile
from collections.abc import Callable, Sequence
from typing import Any

import ray
from ray import tune
from ray.exceptions import OutOfMemoryError
from ray.tune.schedulers import ASHAScheduler

from orchestrator.config.schema import AshaSettings
from orchestrator.errors import InputError, StageError
from orchestrator.machine.gpus import claim_gpu
from orchestrator.ray.allocation import Allocation, reuses_workers
from orchestrator.ray.shared_storage import SharedStorageProbe
from orchestrator.stages.train_job import TrainJob, TrainStage
from orchestrator.store.cache_store import Store

RETRIES = 2
_NO_MEMORY = (
    "the machine ran out of memory. Close other work or lower resources.concurrent_trials, and "
    "run the same command again."
)


class CheckpointingAsha(ASHAScheduler):
    """Asks a training to stop, through the store, where Tune would kill it.

    It then saves a checkpoint and frees its workers. A killed one would keep its placement group.
    """

    def __init__(
        self, settings: AshaSettings, trainings: Sequence[TrainStage], store: Store
    ) -> None:
        super().__init__(
            time_attr="step",
            metric="validation_loss",
            mode="min",
            max_t=sys.maxsize,
            grace_period=settings.grace_steps,
            reduction_factor=settings.reduction_factor,
        )
        self.notices, self.store = [training.stop_marker for training in trainings], store

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        if super().on_trial_result(tune_controller, trial, result) == self.STOP:
            self.store.write(self.notices[trial.config["trial"]["index"]], b"")
        return self.CONTINUE


class _OnEnd(tune.Callback):
    """Tune waits for it, so a trial's results are out before the next in its place has begun."""

    def __init__(self, action: Callable[[], None]) -> None:
        self.action = action

    def on_trial_complete(self, *_: Any, **__: Any) -> None:
        self.action()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return tune.Callback, ()  # Tune pickles its settings, for a restore that the store replaces


def run_trainings(
    jobs: Sequence[TrainJob],
    allocations: Sequence[Allocation],
    probe: SharedStorageProbe,
    concurrent: int,
    on_end: Callable[[], None],
) -> dict[str, str]:
    stages = [job.stage for job in jobs]
    # Ray Train starts new processes for each training, which then spend seconds on their imports.
    # A lone worker needs nothing of it, and runs in Tune's own process, which may be used again.
    alone = all(own.count == 1 for own in allocations)
    if alone:
        place = tune.PlacementGroupFactory([allocations[0].resources])
    else:  # a trial only waits for its workers: it takes no processor, and outlives their nodes
        here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
        place = tune.PlacementGroupFactory([{"memory": 1 << 20}], bundle_label_selector=[here])
    trial = tune.with_parameters(
        _trial, jobs=jobs, allocations=allocations, probe=probe, alone=alone
    )
    longest = max(job.core_seconds for job in jobs)
    points = [{"index": index, "name": job.name, **job.settings} for index, job in enumerate(jobs)]
    # Ray's own run folders are scratch space: all that lasts goes through the store.
    with tempfile.TemporaryDirectory() as scratch:
        tuner = tune.Tuner(
            tune.with_resources(trial, place),
            param_space={"trial": tune.grid_search(points)},
            tune_config=tune.TuneConfig(
                max_concurrent_trials=concurrent,
                reuse_actors=not alone or reuses_workers(allocations[0], longest),
                scheduler=stages[0].asha and CheckpointingAsha(stages[0].asha, stages, probe.store),
                trial_dirname_creator=lambda own: own.trial_id,
            ),
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                callbacks=[_OnEnd(on_end)],
                failure_config=tune.FailureConfig(max_failures=RETRIES if alone else 0),
            ),
        )
        try:
            results = tuner.fit()
        except OutOfMemoryError:  # Tune does not always count this as one trial's failure
            return {stage.key: _NO_MEMORY for stage in stages}
    errors = {own.config["trial"]["index"]: _error(own) for own in results if own.config}
    return {stages[index].key: error for index, error in errors.items() if error}


def _error(result: Any) -> str | None:
    if error := (result.metrics or {}).get("failure"):
        return error
    if "low on memory" in str(result.error):
        return _NO_MEMORY
    return str(result.error).strip().splitlines()[-1] if result.error else None


def _trial(
    config: dict[str, Any],
    jobs: Sequence[TrainJob],
    allocations: Sequence[Allocation],
    probe: SharedStorageProbe,
    alone: bool,
) -> dict[str, str]:
    """Train. An error that another try could only repeat is returned, and not raised."""
    index = config["trial"]["index"]
    job, allocation = jobs[index], allocations[index]
    try:
        if alone:
            _train_here(job, probe, allocation)
        else:
            from orchestrator.ray.train_workers import run_training

            run_training(job, probe, allocation)
    except (InputError, StageError) as error:
        return {"failure": str(error)}
    return {"failure": ""}


def _train_here(job: TrainJob, probe: SharedStorageProbe, allocation: Allocation) -> None:
    import torch

    from nets.devices import best_device
    from orchestrator.stages.worker import train_worker

    def report(step: int, loss: float) -> None:
        if job.stage.asha:
            tune.report({"step": step, "validation_loss": loss})

    torch.set_num_threads(allocation.threads)
    claim_gpu(allocation.gpus)
    probe.check()
    train_worker(job, probe.store, best_device(), report)
