"""What identifies the training of a summariser."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from nets.settings import Augmentation, ModelSettings, ScatterBackend, TrainSettings
from orchestrator.config.schema import AshaSettings
from orchestrator.stages.encode import Encode
from orchestrator.stages.frames import Define
from orchestrator.stages.stage import Stage
from orchestrator.stages.training import Lesson, Training
from orchestrator.storage.store import Store


@dataclass(frozen=True, eq=False)
class Train(Training):
    product = "models"
    data: Encode
    validation: Encode | None
    definitions: Define | None
    model: ModelSettings
    augmentation: Augmentation
    settings: TrainSettings
    seed: int
    asha: AshaSettings | None
    scatter: ScatterBackend
    compares_cost: bool = False  # with trainings that differ from it in `cost_settings` alone

    def inputs(self) -> Sequence[Stage]:
        return [stage for stage in (self.data, self.validation, self.definitions) if stage]

    def identity(self) -> Any:
        # The inputs know both pretrained models by their content, wherever they lie.
        model = asdict(self.model) | {"backbone": None, "definition_encoder": None}
        learned = model, self.augmentation, self.essential_settings(), self.seed
        return (*learned, self.cost_settings()) if self.compares_cost else learned

    def lesson(self, store: Store) -> Lesson:
        from orchestrator.stages.lesson import Summarising

        return Summarising(self, store)

    def step_tokens(self, store: Store) -> float:
        """Source tokens in a batch: their mean once they are encoded, and the most until then."""
        if not self.data.done(store):
            return self.settings.batch_size * self.data.cut.length
        counts = self.data.counts(store)
        return self.settings.batch_size * counts["source_tokens"] / counts["examples"]
