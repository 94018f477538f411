"""The pipeline's executor on Ray. Ray starts only when there is something to compute."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from orchestrator.config.schema import Resources
from orchestrator.errors import InputError
from orchestrator.execution.allocation import (
    GB,
    Allocation,
    Node,
    described,
    stage_allocation,
    trials_in_memory,
    worker_allocation,
    worker_count,
    workers_evaluate,
)
from orchestrator.execution.ray import cluster, sharing
from orchestrator.execution.ray.doctor import check_quickly
from orchestrator.execution.repeating import every
from orchestrator.stages.phases import Phase
from orchestrator.stages.stage import Job, PoolStage, Stage
from orchestrator.stages.training import TrainJob, TrainStage
from orchestrator.storage.store import Store


class RayExecutor:
    def __init__(self, store: Store, resources: Resources, stages: Sequence[Stage]) -> None:
        """Take all `stages` that may be asked of it, so that it can refuse before it begins."""
        self.store, self.resources, self.stages = store, resources, stages
        self.is_local = cluster.is_local()
        self._held = ExitStack()
        self._probe: sharing.SharedStorageProbe | None = None

    def run(self, phase: Phase, jobs: Sequence[Job]) -> Iterator[tuple[Job, Exception | None]]:
        probe, nodes = self._connected()
        from orchestrator.execution.ray.pools import run_jobs

        by_need = defaultdict[tuple[bool, float], list[Job]](list)
        for job in jobs:
            by_need[job.stages[0].neural, job.stages[0].extra_memory].append(job)
        for own in by_need.values():
            count = 1 if any(job.alone for job in own) else len(own)
            sized = stage_allocation(own[0].stages[0], count, self.resources, self.stages, nodes)
            # Only the driver's machine is sure to see the user's files.
            yield from run_jobs(own, probe, sized, beside_driver=phase == "read")

    def train(self, jobs: Sequence[TrainJob], on_end: Callable[[], None]) -> dict[str, str]:
        probe, nodes = self._connected()
        from orchestrator.execution.ray.sweeps import run_trainings

        widest = max((self._workers(job.stage, 1, nodes) for job in jobs), key=lambda s: s.count)
        fitting = max(widest.room_on(nodes) // widest.count, 1)
        concurrent = min(self.resources.concurrent_trials or fitting, len(jobs))
        memory = widest.memory or max(job.memory for job in jobs)
        if memory and (room := trials_in_memory(memory, widest.count, nodes)) < concurrent:
            logging.getLogger("bassline").warning(
                f"Each worker needs about {memory / GB:.1f} GB, so trials run {room} at a time and "
                f"not {concurrent}. resources.train.memory_gb overrules that estimate."
            )
            concurrent = room
        allocations = [self._workers(job.stage, concurrent, nodes) for job in jobs]
        if not workers_evaluate(self.resources, allocations, concurrent, nodes):
            jobs = [replace(job, evaluation=()) for job in jobs]
        return run_trainings(jobs, allocations, probe, concurrent, on_end)

    def close(self) -> None:
        self._held.close()

    def _connected(self) -> tuple[sharing.SharedStorageProbe, list[Node]]:
        if self._probe is None:
            self._held.enter_context(cluster.connected())
        from orchestrator.execution.ray import capacity

        nodes = capacity.nodes()
        if self._probe is None:
            self._check_needs(nodes)
            self._probe = self._held.enter_context(sharing.storage_probe(self.store))
            sharing.check_nodes(self._probe)
            self._held.enter_context(every(capacity.POLL_SECONDS, capacity.PendingRequestLogger()))
        return self._probe, nodes

    def _workers(self, training: TrainStage, concurrent: int, nodes: list[Node]) -> Allocation:
        count = worker_count(training.settings.workers, training.settings.batch_size, nodes)
        return worker_allocation(self.resources.train, count, concurrent, nodes)

    def _check_needs(self, nodes: list[Node]) -> None:
        left, gpus = [stage for stage in self.stages if not stage.done(self.store)], False
        for stage in left:
            if isinstance(stage, TrainStage):
                allocation = self._workers(stage, 1, nodes)
            else:  # a pool makes do with fewer actors than it asks for
                assert isinstance(stage, PoolStage)
                allocation = stage_allocation(stage, 1, self.resources, self.stages, nodes)
            gpus = gpus or allocation.gpus > 0
            if allocation.room_on(nodes) < allocation.count:
                place = "this machine is" if self.is_local else "the cluster at its largest is"
                raise InputError(
                    f"resources.{stage.phase}: the stage needs {allocation}, and {place} "
                    f"{described(nodes)}. Ask for less, or add to the cluster."
                )
        check_quickly(left, self.resources, gpus=gpus)
