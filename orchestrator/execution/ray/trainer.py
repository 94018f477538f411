"""One training on Ray Train."""

import tempfile
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

import ray.train
import torch
from ray.train.torch import TorchConfig, TorchTrainer
from ray.train.torch.config import _TorchBackend
from ray.tune.integration.ray_train import TuneReportCallback

from nets.devices import best_device
from orchestrator.errors import StageError
from orchestrator.execution.allocation import Allocation
from orchestrator.execution.ray.capacity import nodes
from orchestrator.execution.ray.sharing import SharedStorageProbe
from orchestrator.resources.gpus import claim_gpu
from orchestrator.stages.training import TrainJob

RETRIES = 2
RESTART_SECONDS = 3.0


def run_training(job: TrainJob, probe: SharedStorageProbe, allocation: Allocation) -> None:
    stage = job.stage

    def report(step: int, loss: float) -> None:
        ray.train.report({"step": step, "validation_loss": loss})

    def work() -> None:
        from orchestrator.stages.worker import train_worker

        probe.check()
        train_worker(job, probe.store, best_device(), report)

    try:
        on_workers(work, allocation, stage.key, [TuneReportCallback()] if stage.asha else [])
    except WorkerError as error:
        raise StageError(str(error)) from None


class WorkerError(Exception):
    """What ended the first worker that failed."""


def on_workers(
    work: Callable[[], None],
    allocation: Allocation,
    name: str,
    callbacks: Sequence[Any] = (),
    *,
    retries: int = RETRIES,
    timeout: int = TorchConfig.timeout_s,
) -> None:
    """Call `work` in each of a group of workers, which wait `timeout` seconds for each other."""

    def begin() -> None:
        torch.set_num_threads(allocation.threads)
        claim_gpu(allocation.gpus)
        work()

    with tempfile.TemporaryDirectory() as scratch:
        meeting = (
            partial(FileRendezvousConfig, folder=scratch) if len(nodes()) == 1 else TorchConfig
        )
        trainer = TorchTrainer(
            begin,
            torch_config=meeting(timeout_s=timeout),
            scaling_config=ray.train.ScalingConfig(
                num_workers=allocation.count,
                use_gpu=allocation.gpus > 0,
                resources_per_worker=allocation.resources,
            ),
            run_config=ray.train.RunConfig(
                name=name,
                storage_path=scratch,
                failure_config=ray.train.FailureConfig(max_failures=retries),
                callbacks=[_PauseBeforeRestart(), *callbacks],
            ),
        )
        try:
            trainer.fit()
        except ray.train.TrainingFailedError as error:
            cause = next(iter(getattr(error, "worker_failures", {}).values()), error)
            kind = "" if isinstance(cause, StageError) else f"{type(cause).__name__}: "
            raise WorkerError(" ".join(f"{kind}{cause}".split())[:1000]) from None


class _PauseBeforeRestart(ray.train.UserCallback):
    """Lets Ray end the controller first, if the workers died because the driver was killed.

    Ray never frees a placement group that is asked for just after its job has ended.
    """

    def after_exception(self, run_context: Any, worker_exceptions: Any) -> None:
        time.sleep(RESTART_SECONDS)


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
