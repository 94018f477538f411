"""The neural frame parser's training as a stage: its key, its examples and its model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphs import ANNOTATION_VERSION
from graphs.frames import FRAMES_VERSION
from nets.models.tagger.settings import FrameTraining, TaggerSettings
from nets.settings import TrainSettings
from nets.training.schedule import with_defaults
from orchestrator.errors import InputError
from orchestrator.resources.backbones import Backbone, find_backbone
from orchestrator.resources.frames.index import framenet
from orchestrator.stages.training import TrainStage, TrainTask
from orchestrator.storage.store import Store

if TYPE_CHECKING:
    from nets.training.trainer import Trainer


@dataclass(frozen=True, eq=False)
class TrainTagger(TrainStage):
    product, asha = "taggers", None
    backbone: Backbone
    model: TaggerSettings
    settings: TrainSettings
    seed: int

    @classmethod
    def of(cls, settings: FrameTraining) -> "TrainTagger":
        backbone = find_backbone(settings.backbone, download=True)
        if backbone.has_decoder:
            raise InputError(f"{backbone.name} cannot tag. Use an encoder alone, such as RoBERTa.")
        return cls(backbone, settings.model, settings.train, settings.seed)

    def identity(self) -> Any:
        versions = FRAMES_VERSION, ANNOTATION_VERSION, self.backbone.key
        return versions, self.model, self.canonical_settings(), self.seed

    def task(self, store: Store) -> TrainTask:
        return TaggingTask(self)


class _OneShard:
    def __init__(self, examples: Sequence[Any]) -> None:
        self.examples, self.sizes = examples, [len(examples)]

    def shard(self, index: int) -> Sequence[Any]:
        return self.examples


class TaggingTask:
    # The last weights are kept. A tagger is judged by its F1, which its loss need not follow.
    validation = None

    def __init__(self, stage: TrainTagger) -> None:
        from nets.models.tagger.folder import start_tagger
        from orchestrator.resources.frames.examples import inventory, tagger_examples

        self.backbone = stage.backbone
        with self.backbone.reading() as folder:
            self.data = _OneShard(tagger_examples("train", folder))
            self.held_out = tagger_examples("validation", folder)
            self.model, self.pretrained = start_tagger(
                folder, stage.model, inventory(framenet()), stage.seed
            )
        self.settings = with_defaults(stage.settings, stage.backbone.model_type, self.data.sizes[0])

    def dry_run(self, trainer: "Trainer") -> None:
        trainer.validate([self.held_out[: trainer.workers]])

    def sample_scores(self) -> dict[str, float]:
        return {}

    def final_metrics(self, trainer: "Trainer") -> dict[str, Any]:
        return {"validation_loss": trainer.validate([self.held_out])}

    def save(self, folder: Path) -> None:
        from nets.models.tagger.folder import save_tagger

        with self.backbone.reading() as backbone:
            save_tagger(self.model, backbone, folder)
