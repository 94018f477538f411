"""One training on Ray Train."""

import tempfile
import time
import uuid
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import ray.train
import torch
from ray.train.torch import TorchConfig, TorchTrainer, get_device
from ray.train.torch.config import _TorchBackend
from ray.train.v2._internal.callbacks.datasets import DatasetsCallback
from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback
from ray.train.v2._internal.execution.callback import WorkerGroupCallback
from ray.tune.integration.ray_train import TuneReportCallback

from orchestrator.errors import StageError
from orchestrator.execution.allocation import Allocation
from orchestrator.execution.ray.capacity import nodes
from orchestrator.execution.ray.sharing import SharedStorageProbe
from orchestrator.resources.processes import ALLOCATOR
from orchestrator.stages.training import TrainStage

RETRIES = 2
RESTART_SECONDS = 3.0


def run_training(stage: TrainStage, probe: SharedStorageProbe, allocation: Allocation) -> None:
    def work() -> None:
        from orchestrator.stages.worker import TrainWorker

        torch.set_num_threads(allocation.threads)
        probe.check()
        TrainWorker(stage, probe.store, get_device()).run(
            lambda step, loss: ray.train.report({"step": step, "validation_loss": loss})
        )

    resources = {"CPU": allocation.cpus, "GPU": allocation.gpus, "memory": allocation.memory}
    with tempfile.TemporaryDirectory() as scratch:
        trainer = LeanTrainer(
            work,
            torch_config=FileRendezvousConfig(folder=scratch)
            if len(nodes()) == 1
            else TorchConfig(),
            scaling_config=ray.train.ScalingConfig(
                num_workers=allocation.count,
                use_gpu=allocation.gpus > 0,
                resources_per_worker={name: amount for name, amount in resources.items() if amount},
            ),
            run_config=ray.train.RunConfig(
                name=stage.key,
                storage_path=scratch,
                failure_config=ray.train.FailureConfig(max_failures=RETRIES),
                callbacks=[TuneReportCallback()] if stage.asha else [],
                worker_runtime_env={"env_vars": ALLOCATOR},
            ),
        )
        try:
            trainer.fit()
        except ray.train.TrainingFailedError as error:
            cause = next(iter(getattr(error, "worker_failures", {}).values()), error)
            raise StageError(" ".join(f"{type(cause).__name__}: {cause}".split())[:500]) from None


class LeanTrainer(TorchTrainer):
    """Without two helper actors, which take seconds to start and would have nothing to do.

    Workers read their shards themselves, and a placement group already ends with its owner.
    """

    def _create_default_callbacks(self) -> list[Any]:
        idle = (DatasetsCallback, PlacementGroupCleanerCallback)
        kept = [c for c in super()._create_default_callbacks() if not isinstance(c, idle)]
        return [*kept, _NoDatasets(), _PauseBeforeRestart()]


class _NoDatasets(WorkerGroupCallback):
    def before_init_train_context(self, workers: list[Any]) -> dict[str, list[None]]:
        return {"dataset_shard_provider": [None] * len(workers)}


class _PauseBeforeRestart(WorkerGroupCallback):
    """Lets Ray end the controller first, if the workers died because the driver was killed.

    Ray never frees a placement group that is asked for just after its job has ended.
    """

    started = False

    def before_worker_group_start(self, worker_group_context: Any) -> None:
        if self.started:
            time.sleep(RESTART_SECONDS)
        self.started = True


@dataclass
class FileRendezvousConfig(TorchConfig):
    """Workers meet through a file, because torch's rendezvous port listens on every interface."""

    folder: str = ""

    @property
    def backend_cls(self) -> type:
        return _FileBackend


class _FileBackend(_TorchBackend):
    def on_start(self, worker_group: Any, backend_config: FileRendezvousConfig) -> None:
        backend = "nccl" if worker_group.get_resources_per_worker().get("GPU") else "gloo"
        meeting, size = f"file://{backend_config.folder}/{uuid.uuid4().hex}", len(worker_group)
        timeout = timedelta(seconds=backend_config.timeout_s)

        def join(rank: int) -> None:
            torch.distributed.init_process_group(backend, meeting, timeout, size, rank)

        ray.get([worker_group.execute_single_async(rank, join, rank) for rank in range(size)])
