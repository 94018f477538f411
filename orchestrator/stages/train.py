"""What identifies a training, and what the store says about it. `worker.py` carries it out."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from nets.settings import Augmentation, ModelSettings, TrainSettings
from orchestrator.config.schema import AshaSettings
from orchestrator.stages.encode import Encode
from orchestrator.stages.stage import Stage
from orchestrator.storage.fingerprints import fingerprint
from orchestrator.storage.store import Store

# How the work is laid out, which is no part of what is learned.
_LAYOUT = ("workers", "micro_batch_tokens", "checkpoint_every")


@dataclass(frozen=True, eq=False)
class Train(Stage):
    phase, product = "train", "models"
    data: Encode
    validation: Encode | None
    model: ModelSettings
    augmentation: Augmentation
    settings: TrainSettings
    seed: int
    asha: AshaSettings | None = None

    def inputs(self) -> Sequence[Stage]:
        return [self.data, self.validation] if self.validation else [self.data]

    def identity(self) -> Any:
        model = asdict(self.model) | {"backbone": self.data.cut.backbone.key}
        settings = {
            key: value for key, value in asdict(self.settings).items() if key not in _LAYOUT
        }
        return model, self.augmentation, settings, self.seed

    def done(self, store: Store) -> bool:
        return bool(store.entry(self.folder))

    @property
    def workshop(self) -> str:
        """Holds its checkpoints and its progress, until there is a model."""
        return f"cache/training/{self.key}"

    @property
    def stop_notice(self) -> str:
        """A stop holds for the rule that made it. Under another, or none, training resumes."""
        return f"{self.workshop}/stop-{fingerprint(self.asha)}"

    def stopped(self, store: Store) -> bool:
        return bool(self.asha) and store.exists(self.stop_notice)

    def step_tokens(self, store: Store) -> float:
        """Source tokens in a batch: their mean once the data is encoded, and the most until then."""
        if not self.data.done(store):
            return self.settings.batch_size * self.data.cut.length
        counts = self.data.counts(store)
        return self.settings.batch_size * counts["source_tokens"] / counts["examples"]

    def record(self, store: Store) -> dict[str, Any] | None:
        """The progress so far, with `parameters`, `peak_memory_mb` and, if it diverged, `error`."""
        if entry := store.entry(self.folder):
            return entry.facts
        return json.loads(store.read(f"{self.workshop}/progress.json") or "null")

    def note(self, store: Store, record: dict[str, Any]) -> None:
        store.write(f"{self.workshop}/progress.json", json.dumps(record).encode())

    def forget_progress(self, store: Store) -> None:
        """An earlier attempt's record may be ahead of the checkpoint that this one starts from."""
        store.remove(f"{self.workshop}/progress.json")
