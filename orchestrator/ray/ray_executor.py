"""Run a study's jobs on Ray, which starts only when there is something to compute."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from orchestrator.config.schema import Resources
from orchestrator.machine.timers import every, in_background
from orchestrator.ray import cluster, shared_storage
from orchestrator.ray.allocation import workers_evaluate
from orchestrator.ray.node_doctor import check_installations
from orchestrator.stages.phases import Phase
from orchestrator.stages.stage import Job, Stage
from orchestrator.stages.train_job import TrainJob
from orchestrator.store.cache_store import Store

if TYPE_CHECKING:
    from orchestrator.ray.sizing import Sizer


class RayExecutor:
    def __init__(self, store: Store, resources: Resources, stages: Sequence[Stage]) -> None:
        """Take all `stages` that may be asked of it, so that it can refuse before it begins."""
        self.store, self.resources, self.stages = store, resources, stages
        self.is_local = cluster.is_local()
        self._held = ExitStack()

    def run(self, phase: Phase, jobs: Sequence[Job]) -> Iterator[tuple[Job, Exception | None]]:
        probe, sizer = self._connection
        from orchestrator.ray.pools import run_jobs

        by_need = defaultdict[tuple[bool, float], list[Job]](list)
        for job in jobs:
            by_need[job.stages[0].neural, job.stages[0].extra_memory].append(job)
        for pool_jobs in by_need.values():
            count = 1 if any(job.alone for job in pool_jobs) else len(pool_jobs)
            allocation = sizer.pool(pool_jobs[0].stages[0], count)
            # Only the driver's machine is sure to see the user's files.
            yield from run_jobs(pool_jobs, probe, allocation, beside_driver=phase == "read")

    def train(self, jobs: Sequence[TrainJob], post_trial: Callable[[], None]) -> dict[str, str]:
        probe, sizer = self._connection
        from ray.exceptions import OutOfMemoryError

        from orchestrator.ray.sweeps import WORKER_LOST, make_tuner, trial_errors

        allocations, concurrent, nodes = sizer.trainings(jobs)
        if not workers_evaluate(self.resources, allocations, concurrent, nodes):
            jobs = [replace(job, evaluation=()) for job in jobs]
        # Publishing a trial copies its weights, for which the next trial need not wait.
        with tempfile.TemporaryDirectory() as scratch, in_background(post_trial) as publish:
            try:
                results = make_tuner(jobs, allocations, probe, concurrent, publish, scratch).fit()
            except OutOfMemoryError:  # Tune does not always count this as one trial's failure
                return {job.stage.key: WORKER_LOST for job in jobs}
            return {jobs[index].stage.key: error for index, error in trial_errors(results).items()}

    def close(self) -> None:
        self._held.close()

    @cached_property
    def _connection(self) -> tuple[shared_storage.SharedStorageProbe, "Sizer"]:
        """Start or join Ray, and refuse what the cluster can never do."""
        self._held.enter_context(cluster.connected())
        from orchestrator.ray import capacity
        from orchestrator.ray.sizing import Sizer

        sizer = Sizer(capacity.Capacity(is_local=self.is_local), self.resources, self.stages)
        remaining = [stage for stage in self.stages if not stage.done(self.store)]
        needs = [sizer.checked_need(stage) for stage in remaining]
        check_installations(remaining, self.resources, gpus=any(need.gpus for need in needs))
        probe = self._held.enter_context(shared_storage.storage_probe(self.store))
        shared_storage.check_nodes(probe)
        self._held.enter_context(every(capacity.POLL_SECONDS, capacity.PendingRequestLogger()))
        return probe, sizer
