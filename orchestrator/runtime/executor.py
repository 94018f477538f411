"""The pipeline's executor on Ray. Ray starts only when there is something to compute."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from orchestrator.config.schema import Pool, Resources
from orchestrator.errors import InputError
from orchestrator.planning.shares import Node, Share, pool_share, worker_share
from orchestrator.runtime import cluster
from orchestrator.stages.score import Score
from orchestrator.stages.stage import Job, Phase
from orchestrator.stages.train import Train
from orchestrator.storage.store import Store


class RayExecutor:
    def __init__(self, store: Store, resources: Resources) -> None:
        self.store, self.resources = store, resources
        self._connection: ExitStack | None = None

    def run(self, phase: Phase, jobs: Sequence[Job]) -> Iterator[tuple[Job, Exception | None]]:
        nodes, stage = self._nodes(), jobs[0].stages[0]
        from orchestrator.runtime.pools import run_jobs

        neural = phase == "decode" or (isinstance(stage, Score) and "bertscore" in stage.metrics)
        share = pool_share(getattr(self.resources, phase, Pool()), len(jobs), nodes, neural=neural)
        _check(share, nodes, phase)
        # Only the driver's machine is sure to see the user's files.
        return run_jobs(jobs, self.store, share, beside_driver=phase == "read")

    def train(self, trainings: Sequence[Train]) -> dict[str, str]:
        nodes, need = self._nodes(), self.resources.train
        from orchestrator.runtime.sweeps import run_trainings

        widest = worker_share(
            need, max(training.settings.workers for training in trainings), 1, nodes
        )
        _check(widest, nodes, "train")
        concurrent = self.resources.concurrent_trials or max(
            widest.room_on(nodes) // widest.count, 1
        )
        concurrent = min(concurrent, len(trainings))
        shares = [
            worker_share(need, training.settings.workers, concurrent, nodes)
            for training in trainings
        ]
        return run_trainings(trainings, shares, self.store, concurrent)

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _nodes(self) -> list[Node]:
        if self._connection is None:
            self._connection = ExitStack()
            self._connection.enter_context(cluster.connected())
        return cluster.nodes()


def _check(share: Share, nodes: list[Node], phase: Phase) -> None:
    if cluster.is_local() and share.room_on(nodes) < share.count:
        have = Share(1, nodes[0].cpus, nodes[0].gpus, round(nodes[0].memory, -9))
        raise InputError(
            f"resources.{phase}: the stage needs {share}, and this machine is {have}. Ask for less."
        )
