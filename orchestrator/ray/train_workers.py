"""Run a function on a group of data-parallel workers, with Ray Train."""

import os
import tempfile
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import psutil
import ray.train
from ray.train.torch import TorchConfig, TorchTrainer

from orchestrator.errors import StageError
from orchestrator.ray.allocation import Allocation
from orchestrator.ray.shared_storage import SharedStorageProbe
from orchestrator.stages.train_job import TrainJob

RETRIES = 2
RESTART_SECONDS = 3.0


def train_on_workers(job: TrainJob, probe: SharedStorageProbe, allocation: Allocation) -> None:
    def work() -> None:
        from orchestrator.stages.worker import train_worker

        probe.check()
        train_worker(job, probe.store)

    try:
        on_workers(work, allocation, job.stage.key)
    except WorkerError as error:
        raise StageError(str(error)) from None


class WorkerError(Exception):
    """The error of the first worker that failed."""


def on_workers(
    work: Callable[[], None],
    allocation: Allocation,
    name: str,
    *,
    retries: int = RETRIES,
    timeout: int = TorchConfig.timeout_s,
) -> None:
    """Call `work` in each of a group of workers, which wait `timeout` seconds for each other."""

    def begin() -> None:
        from orchestrator.stages.worker import claim_resources

        claim_resources(allocation.threads, allocation.gpus)
        work()

    with tempfile.TemporaryDirectory() as scratch:
        driver_node = ray.get_runtime_context().get_node_id()
        trainer = TorchTrainer(
            begin,
            torch_config=FileRendezvousConfig(timeout_s=timeout, node=driver_node, folder=scratch),
            scaling_config=ray.train.ScalingConfig(
                num_workers=allocation.count,
                use_gpu=allocation.gpus > 0,
                resources_per_worker=allocation.resources,
            ),
            run_config=ray.train.RunConfig(
                name=name,
                storage_path=scratch,
                failure_config=ray.train.FailureConfig(max_failures=retries),
                callbacks=[_PauseBeforeRestart()],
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
    """Workers that are all on `node` meet through a file in its `folder`.

    Otherwise they meet at torch's rendezvous port, which listens on every interface.
    """

    node: str = ""
    folder: str = ""

    @property
    def backend_cls(self) -> type:
        return _FileBackend


class _FileBackend(TorchConfig().backend_cls):  # type: ignore[misc]
    def on_start(self, worker_group: Any, backend_config: FileRendezvousConfig) -> None:
        nodes = worker_group.execute(lambda: ray.get_runtime_context().get_node_id())
        if set(nodes) == {backend_config.node}:
            worker_group.execute(_meet_at, f"file://{backend_config.folder}/{uuid.uuid4().hex}")
        worker_group.execute(_choose_gloo_interface)
        super().on_start(worker_group, backend_config)


def _meet_at(file_url: str) -> None:
    """Make `env://`, which Ray's set-up passes to torch, stand for a file."""
    from torch.distributed.rendezvous import _rendezvous_handlers as handlers

    def meet(url: str, **options: Any) -> Any:
        return handlers["file"](f"{file_url}?{urlsplit(url).query}", **options)

    handlers["env"] = meet


def _choose_gloo_interface() -> None:
    """Have Gloo use the address that Ray does, unless told otherwise.

    By itself it takes the address of the host's name, which is loopback on Debian and Ubuntu.
    """
    node_address = ray.util.get_node_ip_address()
    for interface, addresses in psutil.net_if_addrs().items():
        if any(address.address == node_address for address in addresses):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
