"""The base class of training stages, and the job that an executor gets. `worker.py` runs one."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from nets.settings import TrainSettings
from orchestrator.config.keyed import keyed
from orchestrator.stages.asha import Asha, Curve
from orchestrator.stages.stage import Job, Stage
from orchestrator.store.cache_store import Store

if TYPE_CHECKING:
    from nets.models.trainable import Trainable
    from nets.training.loop import Shards
    from nets.training.trainer import Trainer

# Settings that do not change what is learned, and so stay out of the cache key.
_COST_SETTINGS = ("workers", "micro_batch_tokens", "recompute")  # these change time and memory
_UNKEYED_SETTINGS = (
    *_COST_SETTINGS, "checkpoint_every", "rouge_examples", "max_steps", "state_cache_gb",
)  # fmt: skip
_PROGRESS_FILE, _STOP_PREFIX = "progress.json", "stop-"


class TrainTask(Protocol):
    """A freshly initialised model, and the data that it learns from."""

    pretrained: set[str]  # the names of the backbone's weights
    settings: TrainSettings  # with every default filled in

    @property
    def model(self) -> "Trainable": ...

    @property
    def data(self) -> "Shards": ...

    @property
    def validation(self) -> "Shards | None": ...

    def dry_run(self, trainer: "Trainer") -> None:
        """Try what follows training, so that a fault shows now and not hours later."""

    def sample_scores(self) -> dict[str, float]:
        """Score the current model on a few examples. Only rank 0 calls this."""

    def final_metrics(self, trainer: "Trainer") -> dict[str, Any]:
        """Measure what is stored with the model. All workers call this together."""

    def save(self, folder: Path) -> None: ...


class TrainStage(Stage):
    phase = "train"
    settings: TrainSettings
    asha: Asha | None
    spreads: bool = False  # over all cores or GPUs, whatever `resources.train` gives the others

    @abstractmethod
    def task(self, store: Store) -> TrainTask: ...

    def guard(self) -> AbstractContextManager[None]:
        """Report an error in a user's model with the line of the user's code."""
        return nullcontext()

    def keyed_settings(self) -> dict[str, Any]:
        # `validation_examples` enters the key through the shards that it selects.
        return keyed(self.settings, *_UNKEYED_SETTINGS, "validation_examples")

    def cost_settings(self) -> dict[str, Any]:
        return {name: getattr(self.settings, name) for name in _COST_SETTINGS}

    def done(self, store: Store) -> bool:
        entry = store.entry(self.folder)
        return entry is not None and entry.metadata.get("made_from") == self.made_from(store)

    def made_from(self, store: Store) -> str | None:
        """Describe what it rests on that can change under one key, such as its base's weights."""
        return None

    @property
    def trunk_dir(self) -> str | None:
        """Name the folder of the checkpoint from which a longer training goes on, if one can."""
        return None

    def devices(self, store: Store) -> set[str]:
        entry = store.entry(self.folder)
        return {entry.metadata["device"]} if entry and "device" in entry.metadata else set()

    def folders(self) -> list[str]:
        return [self.folder, self.checkpoint_dir, *filter(None, [self.trunk_dir])]

    @property
    def checkpoint_dir(self) -> str:
        """Name the folder of its checkpoints and progress, which goes once there is a model."""
        return f"cache/training/{self.key}"

    def has_checkpoint(self, store: Store) -> bool:
        return any(name.startswith("step-") for name in store.children(self.checkpoint_dir))

    def stopped(self, store: Store) -> bool:
        """Check whether its ASHA has stopped it. Under another ASHA, or none, it resumes."""
        return bool(self.asha) and store.exists(self._stop_marker)

    def mark_stopped(self, store: Store) -> None:
        store.write(self._stop_marker, b"")

    @property
    def _stop_marker(self) -> str:
        assert self.asha
        return f"{self.checkpoint_dir}/{_STOP_PREFIX}{self.asha.key}"

    def record(self, store: Store) -> dict[str, Any] | None:
        return training_record(store, self.product, self.key)

    def save_progress(self, store: Store, record: dict[str, Any]) -> None:
        store.write(f"{self.checkpoint_dir}/{_PROGRESS_FILE}", json.dumps(record).encode())

    def reset_progress(self, store: Store) -> None:
        """Drop the last attempt's progress, which may be ahead of the checkpoint that resumes."""
        if store.entry(self.folder) and not self.done(store):  # what it rests on has changed
            store.withdraw(self.folder)
        names = store.children(self.checkpoint_dir)
        for name in [name for name in names if name.startswith(_STOP_PREFIX)] + [_PROGRESS_FILE]:
            store.remove(f"{self.checkpoint_dir}/{name}")


@dataclass(frozen=True)
class TrainJob:
    """A training, and the decoding and scoring that its workers go on to."""

    stage: TrainStage
    name: str
    settings: dict[str, Any]  # by dotted key
    evaluation: Sequence[Job] = ()
    sweep_keys: Sequence[str] = ()  # of the trainings that ASHA compares with each other
    # The bytes that each worker is expected to need of its host, without a GPU and with one.
    cpu_worker_memory: float = 0
    gpu_worker_memory: float = 0
    core_seconds: float = 0  # that the training is expected to take without a GPU

    def rival_curves(self, store: Store) -> list[Curve]:
        rivals = (key for key in self.sweep_keys if key != self.stage.key)
        return [validation_curve(training_record(store, self.stage.product, k)) for k in rivals]


def training_record(store: Store, product: str, key: str) -> dict[str, Any] | None:
    """Read a training's curves and cost so far. If it diverged, they include an `error`."""
    if entry := store.entry(f"cache/{product}/{key}"):
        return entry.metadata
    return json.loads(store.read(f"cache/training/{key}/{_PROGRESS_FILE}") or "null")


def validation_curve(record: dict[str, Any] | None) -> Curve:
    return record["curves"].get("validation_loss", []) if record else []
