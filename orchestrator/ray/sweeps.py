"""Run trainings as the trials of a Ray Tune sweep, on Ray Train if one has several workers."""

from collections.abc import Callable, Sequence
from typing import Any

import ray
from ray import tune
from ray.exceptions import RayTaskError

from orchestrator.errors import InputError, StageError
from orchestrator.machine.processes import freeze_imports
from orchestrator.ray.allocation import Allocation, reuses_workers
from orchestrator.ray.shared_storage import SharedStorageProbe
from orchestrator.stages.train_job import TrainJob

RETRIES = 2
WORKER_LOST = (
    "its worker was killed, most likely because the machine ran out of memory. Close other work or "
    "lower resources.concurrent_trials, and run the same command again."
)


def make_tuner(
    jobs: Sequence[TrainJob],
    allocations: Sequence[Allocation],
    probe: SharedStorageProbe,
    concurrent: int,
    post_trial: Callable[[], None],
    scratch: str,
) -> tune.Tuner:
    """Set a sweep up. Tune's own files go to `scratch`, since all that lasts is in the store."""
    # Ray Train starts new processes for each training, which then spend seconds on their imports.
    # A lone worker needs nothing of it, and runs in Tune's own process, which may be reused.
    in_process = all(allocation.count == 1 for allocation in allocations)
    if in_process:
        placement = tune.PlacementGroupFactory([allocations[0].resources])
    else:  # a trial only waits for its workers: it takes no processor, and outlives their nodes
        driver = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
        placement = tune.PlacementGroupFactory(
            [{"memory": 1 << 20}], bundle_label_selector=[driver]
        )
    trainable = tune.with_parameters(
        run_trial, jobs=jobs, allocations=allocations, probe=probe, in_process=in_process
    )
    longest = max(job.core_seconds for job in jobs)
    points = [{"index": index, "name": job.name, **job.settings} for index, job in enumerate(jobs)]
    return tune.Tuner(
        tune.with_resources(trainable, placement),
        param_space={"trial": tune.grid_search(points)},
        tune_config=tune.TuneConfig(
            max_concurrent_trials=concurrent,
            reuse_actors=not in_process or reuses_workers(allocations[0], longest),
            trial_dirname_creator=lambda trial: trial.trial_id,
        ),
        run_config=tune.RunConfig(
            storage_path=scratch,
            verbose=0,
            callbacks=[_PostTrial(post_trial)],
            failure_config=tune.FailureConfig(max_failures=RETRIES if in_process else 0),
        ),
    )


def run_trial(
    config: dict[str, Any],
    jobs: Sequence[TrainJob],
    allocations: Sequence[Allocation],
    probe: SharedStorageProbe,
    in_process: bool,
) -> dict[str, str]:
    """Train one job. An error that a retry could only repeat is returned, and not raised."""
    index = config["trial"]["index"]
    job, allocation = jobs[index], allocations[index]
    try:
        if in_process:
            from orchestrator.stages.worker import claim_resources, train_worker

            freeze_imports()
            claim_resources(allocation.threads, allocation.gpus)
            probe.check()
            train_worker(job, probe.store)
        else:
            from orchestrator.ray.train_workers import train_on_workers

            train_on_workers(job, probe, allocation)
    except (InputError, StageError) as error:
        return {"failure": str(error)}
    return {"failure": ""}


def trial_errors(results: tune.ResultGrid) -> dict[int, str]:
    """Describe the error of each trial that had one, by the index of its job."""
    errors = {}
    for result in results:
        if result.config and (error := _error(result)):
            errors[result.config["trial"]["index"]] = error
    return errors


def _error(result: tune.Result) -> str | None:
    if failure := (result.metrics or {}).get("failure"):
        return failure
    if isinstance(result.error, RayTaskError):  # the trial's code raised
        return f"{type(result.error.cause).__name__}: {result.error.cause}".splitlines()[0]
    return WORKER_LOST if result.error else None


class _PostTrial(tune.Callback):
    """Calls an action in the driver whenever a trial completes. Tune waits for it."""

    def __init__(self, action: Callable[[], None]) -> None:
        self.action = action

    def on_trial_complete(self, *_: Any, **__: Any) -> None:
        self.action()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return tune.Callback, ()  # Tune pickles its settings, for a restore that the store replaces
