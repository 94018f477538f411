"""Write a training's progress and system metrics to the store, where the driver reads them."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import psutil
import torch

from orchestrator.stages.train_job import TrainStage
from orchestrator.store.cache_store import Store

WRITE_SECONDS = 1.0
SAMPLE_SECONDS = 10.0  # at first. The interval grows, so that a long training has a short record


class ProgressWriter:
    """Writes from a thread, so that a slow bucket holds up no step."""

    def __init__(self, stage: TrainStage, store: Store) -> None:
        self.stage, self.store, self._last_write = stage, store, 0.0
        self._thread = ThreadPoolExecutor(1)
        self._pending: Future[None] = self._thread.submit(lambda: None)

    @property
    def is_due(self) -> bool:
        return self._pending.done() and time.monotonic() - self._last_write > WRITE_SECONDS

    def write_in_background(self, record: dict[str, Any]) -> None:
        self._pending.result()
        self._pending = self._thread.submit(self._try_write, record)
        self._last_write = time.monotonic()

    def write(self, record: dict[str, Any]) -> None:
        """Write a record that must not be lost, or be overwritten by an older one."""
        self._pending.result()
        self.stage.save_progress(self.store, record)

    def close(self) -> None:
        self._thread.shutdown()

    def _try_write(self, record: dict[str, Any]) -> None:
        with suppress(OSError):  # a lasting fault shows at the next checkpoint
            self.stage.save_progress(self.store, record)


class SystemMetrics:
    """Samples a worker's use of its machine, under the names of MLflow's system metrics."""

    def __init__(self, device: torch.device) -> None:
        self.device, self.process = device, psutil.Process()
        self.curves: dict[str, list[tuple[int, float]]] = {}
        self.started = self.due = time.monotonic()
        psutil.cpu_percent()  # each call measures the time since the last

    def sample(self, step: int) -> None:
        if not step or (now := time.monotonic()) < self.due:
            return
        self.due = now + max(SAMPLE_SECONDS, (now - self.started) / 50)
        memory = psutil.virtual_memory()
        values = {
            "cpu_utilization_percentage": psutil.cpu_percent(),
            "system_memory_usage_megabytes": memory.used / 1e6,
            "system_memory_usage_percentage": memory.percent,
            "worker_memory_megabytes": self.process.memory_info().rss / 1e6,
        }
        if self.device.type == "cuda":
            values["gpu_memory_usage_megabytes"] = torch.cuda.memory_reserved(self.device) / 1e6
        for name, value in values.items():
            self.curves.setdefault(f"system/{name}", []).append((step, value))
