"""What a training worker uses of its machine, under the names of MLflow's system metrics."""

import time

import psutil
import torch

FIRST_PAUSE = 10.0  # seconds; it grows, so that a long training keeps a short record


class SystemMetrics:
    def __init__(self, device: torch.device) -> None:
        self.device, self.process = device, psutil.Process()
        self.curves: dict[str, list[tuple[int, float]]] = {}
        self.started = self.due = time.monotonic()
        psutil.cpu_percent()  # each call tells of the time since the last

    def sample(self, step: int) -> None:
        if not step or (now := time.monotonic()) < self.due:
            return
        self.due, memory = (
            now + max(FIRST_PAUSE, (now - self.started) / 50),
            psutil.virtual_memory(),
        )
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
