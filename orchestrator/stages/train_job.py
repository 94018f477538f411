"""What any training is to the store. `worker.py` carries one out."""

import json
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from nets.settings import TrainSettings
from orchestrator.config.keyed import keyed
from orchestrator.config.schema import AshaSettings
from orchestrator.stages.stage import Job, Stage
from orchestrator.store.cache_store import Store
from orchestrator.store.fingerprints import fingerprint

if TYPE_CHECKING:
    from nets.models.trainable import Trainable
    from nets.training.loop import Shards
    from nets.training.trainer import Trainer

# How the work is laid out, which is no part of what is learned.
_COST = ("workers", "micro_batch_tokens", "recompute")  # these move its time and memory
_LAYOUT = (*_COST, "checkpoint_every", "rouge_examples")
# In a search, gives the step at which a curve of validation losses is to stop, if there is one.
StopRule = Callable[[Sequence[Any]], int | None]


class TrainTask(Protocol):
    """A model at its first step, and what it learns from."""

    pretrained: set[str]  # the names of the backbone's weights
    settings: TrainSettings  # with nothing left open

    @property
    def model(self) -> "Trainable": ...

    @property
    def data(self) -> "Shards": ...

    @property
    def validation(self) -> "Shards | None": ...

    def dry_run(self, trainer: "Trainer") -> None:
        """Try what follows training, so that a fault shows now and not hours later."""

    def sample_scores(self) -> dict[str, float]:
        """Score the model as it is now, on a few examples. One worker calls this alone."""

    def final_metrics(self, trainer: "Trainer") -> dict[str, Any]:
        """Measure the facts to store with the model. All workers call this together."""

    def save(self, folder: Path) -> None: ...


class TrainStage(Stage):
    phase = "train"
    settings: TrainSettings
    asha: AshaSettings | None
    stop_rule: StopRule | None = None

    @abstractmethod
    def task(self, store: Store) -> TrainTask: ...

    def guard(self) -> AbstractContextManager[None]:
        """Report an error in a user's model at the user's own line."""
        return nullcontext()

    def canonical_settings(self) -> dict[str, Any]:
        return keyed(self.settings, *_LAYOUT, "validation_examples")  # which counts where it bites

    def cost_settings(self) -> dict[str, Any]:
        return {key: getattr(self.settings, key) for key in _COST}

    def done(self, store: Store) -> bool:
        return bool(store.entry(self.folder))

    def devices(self, store: Store) -> set[str]:
        facts = entry.facts if (entry := store.entry(self.folder)) else {}
        return {facts["device"]} if "device" in facts else set()

    def folders(self) -> list[str]:
        return [self.folder, self.checkpoint_dir]

    @property
    def checkpoint_dir(self) -> str:
        """Name the folder that holds its checkpoints and progress, until there is a model."""
        return f"cache/training/{self.key}"

    def has_checkpoint(self, store: Store) -> bool:
        return any(name.startswith("step-") for name in store.children(self.checkpoint_dir))

    @property
    def stop_marker(self) -> str:
        """Name the file that stops it under this rule. Under another, or none, it resumes."""
        return f"{self.checkpoint_dir}/stop-{fingerprint(self.asha)}"

    def stopped(self, store: Store) -> bool:
        if self.stop_rule:
            return bool(self.stop_step(self.record(store) or {}))
        return bool(self.asha) and store.exists(self.stop_marker)

    def stop_step(self, record: dict[str, Any]) -> int | None:
        """Find the step at which `stop_rule` ends this training, which is never its last."""
        curve = record.get("curves", {}).get("validation_loss", [])
        early = [point for point in curve if point[0] < record["steps"]]
        return self.stop_rule(early) if self.stop_rule and early else None

    def record(self, store: Store) -> dict[str, Any] | None:
        """Read the progress so far, with what it cost and, if it diverged, the `error`."""
        return training_record(store, self.product, self.key)

    def save_progress(self, store: Store, record: dict[str, Any]) -> None:
        store.write(f"{self.checkpoint_dir}/progress.json", json.dumps(record).encode())

    def forget_progress(self, store: Store) -> None:
        """Drop an earlier attempt's record, which may be ahead of the last checkpoint."""
        store.remove(f"{self.checkpoint_dir}/progress.json")


def training_record(store: Store, product: str, key: str) -> dict[str, Any] | None:
    if entry := store.entry(f"cache/{product}/{key}"):
        return entry.facts
    return json.loads(store.read(f"cache/training/{key}/progress.json") or "null")


@dataclass(frozen=True)
class TrainJob:
    """A training, and the work that its own workers go on to once it has a model."""

    stage: TrainStage
    name: str
    settings: dict[str, Any]  # by dotted key
    evaluation: Sequence[Job] = ()
    # The bytes that each worker is expected to need of its host, without a GPU and with one.
    cpu_worker_memory: float = 0
    gpu_worker_memory: float = 0
    core_seconds: float = 0  # that the training is expected to take without a GPU
