"""The pipeline's executor on Ray. Ray starts only when there is something to compute."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from orchestrator.config.schema import Pool, Resources
from orchestrator.errors import InputError
from orchestrator.execution.allocation import (
    Node,
    Share,
    described,
    pool_share,
    worker_count,
    worker_share,
)
from orchestrator.execution.ray import cluster, sharing
from orchestrator.execution.repeating import every
from orchestrator.stages.phases import Phase
from orchestrator.stages.stage import Job, Stage
from orchestrator.stages.training import Training
from orchestrator.storage.store import Store


class RayExecutor:
    def __init__(self, store: Store, resources: Resources, stages: Sequence[Stage]) -> None:
        """`stages` are all that may be asked of it, so that it can refuse before it begins."""
        self.store, self.resources, self.stages = store, resources, stages
        self.is_local = cluster.is_local()
        self._held = ExitStack()
        self._beacon: sharing.Beacon | None = None

    def run(self, phase: Phase, jobs: Sequence[Job]) -> Iterator[tuple[Job, Exception | None]]:
        beacon, nodes = self._connected()
        from orchestrator.execution.ray.pools import run_jobs

        neural = any(stage.neural for job in jobs for stage in job.stages)
        # One actor reads all splits, since the training split is nearly all of the work.
        pool = getattr(self.resources, phase, Pool(actors=1))
        if any(job.alone for job in jobs):
            pool = replace(pool, actors=1)
        share = pool_share(pool, len(jobs), nodes, neural=neural)
        # Only the driver's machine is sure to see the user's files.
        return run_jobs(jobs, beacon, share, beside_driver=phase == "read")

    def train(self, trainings: Sequence[Training]) -> dict[str, str]:
        beacon, nodes = self._connected()
        from orchestrator.execution.ray.sweeps import run_trainings

        widest = max((self._workers(t, 1, nodes) for t in trainings), key=lambda s: s.count)
        fitting = max(widest.room_on(nodes) // widest.count, 1)
        concurrent = min(self.resources.concurrent_trials or fitting, len(trainings))
        shares = [self._workers(training, concurrent, nodes) for training in trainings]
        return run_trainings(trainings, shares, beacon, concurrent)

    def close(self) -> None:
        self._held.close()

    def _connected(self) -> tuple[sharing.Beacon, list[Node]]:
        if self._beacon is None:
            self._held.enter_context(cluster.connected())
        from orchestrator.execution.ray import capacity

        nodes = capacity.nodes()
        if self._beacon is None:
            self._refuse_the_impossible(nodes)
            self._beacon = self._held.enter_context(sharing.lit(self.store))
            sharing.check_nodes(self._beacon)
            self._held.enter_context(every(capacity.POLL_SECONDS, capacity.Waits()))
        return self._beacon, nodes

    def _workers(self, training: Training, concurrent: int, nodes: list[Node]) -> Share:
        count = worker_count(training.settings.workers, training.settings.batch_size, nodes)
        return worker_share(self.resources.train, count, concurrent, nodes)

    def _refuse_the_impossible(self, nodes: list[Node]) -> None:
        for stage in self.stages:
            if isinstance(stage, Training):
                share = self._workers(stage, 1, nodes)
            else:  # a pool makes do with fewer actors than it asks for
                pool = getattr(self.resources, stage.phase, Pool())
                share = pool_share(pool, 1, nodes, neural=False)
            if share.room_on(nodes) < share.count and not stage.done(self.store):
                place = "this machine is" if self.is_local else "the cluster at its largest is"
                raise InputError(
                    f"resources.{stage.phase}: the stage needs {share}, and {place} "
                    f"{described(nodes)}. Ask for less, or add to the cluster."
                )
