"""Compute shards with Ray Data: a data set of jobs, mapped over a pool of actors."""

import os
import pickle
import sys
import traceback
from collections.abc import Iterator, Sequence
from typing import Any

import ray
import ray.data
from ray.exceptions import RayError

from orchestrator.config.secrets import redacted
from orchestrator.errors import InputError, StageError
from orchestrator.machine.gpus import claim_gpu
from orchestrator.machine.openmp import share_cores
from orchestrator.machine.processes import block_torch_import
from orchestrator.ray.allocation import Allocation
from orchestrator.ray.shared_storage import SharedStorageProbe
from orchestrator.stages.stage import Job

RETRIES = 2


class Actor:
    """Runs jobs, and returns each one's error, so that one bad shard ends no pool."""

    def __init__(
        self, jobs: Sequence[Job], probe: SharedStorageProbe, allocation: Allocation
    ) -> None:
        self.jobs, self.probe, threads = jobs, probe, allocation.threads
        self.gpus = allocation.gpus if jobs[0].stages[0].neural else 0
        os.environ["OMP_NUM_THREADS"] = str(threads)
        os.environ["TOKENIZERS_PARALLELISM"] = "false"
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(threads)
        if any(stage.needs_torch for job in jobs for stage in job.stages):
            share_cores(threads)
        else:
            block_torch_import()

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        errors = [pickle.dumps(self._attempt(self.jobs[index])) for index in batch["item"]]
        return {"job": batch["item"], "error": errors}

    def _attempt(self, job: Job) -> Exception | None:
        try:
            self.probe.check()
            claim_gpu(self.gpus)
            job.run(self.probe.store)
        except (InputError, StageError) as error:
            return error
        except Exception as error:  # noqa: BLE001  (it fails the trials that need this shard)
            print(redacted(traceback.format_exc()), file=sys.stderr)
            return StageError(f"shard {job.shard}: {type(error).__name__}: {error}")
        return None


def run_jobs(
    jobs: Sequence[Job], probe: SharedStorageProbe, allocation: Allocation, *, beside_driver: bool
) -> Iterator[tuple[Job, Exception | None]]:
    """Run jobs in a pool, and replace one that breaks for as long as that gets shards done.

    Ray's own retries are not enough: they are spent before it notices that a node has gone.
    """
    waiting, failed_pools = dict(enumerate(jobs)), 0
    while waiting:
        indices = list(waiting)
        try:
            for index, outcome in _pool(list(waiting.values()), probe, allocation, beside_driver):
                failed_pools = 0
                yield waiting.pop(indices[index]), outcome
        except RayError as error:
            if (failed_pools := failed_pools + 1) > RETRIES:
                lost = StageError(f"its actors kept dying: {str(error).splitlines()[0]}")
                yield from ((waiting.pop(number), lost) for number in list(waiting))


def _pool(
    jobs: Sequence[Job], probe: SharedStorageProbe, allocation: Allocation, beside_driver: bool
) -> Iterator[tuple[int, Exception | None]]:
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.wait_for_min_actors_s = -1  # work begins with the first actor that is up
    node = {"ray.io/node-id": ray.get_runtime_context().get_node_id()} if beside_driver else None
    dataset = ray.data.from_items(list(range(len(jobs))), override_num_blocks=len(jobs))
    outcomes = dataset.map_batches(
        Actor,
        fn_constructor_args=(jobs, probe, allocation),
        batch_size=1,
        compute=ray.data.ActorPoolStrategy(
            min_size=1,
            initial_size=allocation.count,
            max_size=allocation.count,
            max_tasks_in_flight_per_actor=1,
        ),
        num_cpus=allocation.cpus,
        num_gpus=allocation.gpus,
        memory=allocation.memory or None,
        max_restarts=RETRIES,
        max_task_retries=RETRIES,
        label_selector=node,
    )
    for batch in outcomes.iter_batches(batch_size=None, prefetch_batches=0):
        yield from zip(batch["job"], map(pickle.loads, batch["error"]), strict=True)
