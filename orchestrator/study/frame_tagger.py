"""Train the neural frame parser, on the same workers and store as a summariser."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphs import ANNOTATION_VERSION
from graphs.frames import FRAMES_VERSION
from nets.models.tagger.settings import FrameTraining, TaggerSettings
from nets.settings import TrainSettings
from nets.training.schedule import with_defaults
from orchestrator.components.backbones import Backbone, find_backbone
from orchestrator.components.frames.framenet import framenet
from orchestrator.config.shown import flattened
from orchestrator.errors import InputError
from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.stages.train_job import TrainStage, TrainTask
from orchestrator.store.cache_store import Store
from orchestrator.store.history import move_to_history
from orchestrator.study.callbacks import Callback
from orchestrator.study.publishing.model_folder import entry_files
from orchestrator.study.publishing.replacing import replaces_files
from orchestrator.study.runner import Executor, StageRunner

if TYPE_CHECKING:
    from nets.training.trainer import Trainer

_METRICS = ("steps", "seconds", "peak_memory_mb", "parameters", "workers", "validation_loss")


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
        return versions, self.model, self.keyed_settings(), self.seed

    def params(self) -> dict[str, Any]:
        settings = flattened({"model": asdict(self.model), "train": asdict(self.settings)})
        return {"backbone": self.backbone.name, "seed": self.seed} | settings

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
        from orchestrator.components.frames.tagger_examples import inventory, tagger_examples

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


def train_tagger(
    stage: TrainTagger, store: Store, name: str, executor: Executor, callbacks: Callback
) -> tuple[dict[str, Any], str | None]:
    """Train a model into `<storage>/<name>/model`. Return its metrics, and any error."""
    if executor.is_local:
        framenet()  # in the driver, where the user sees the download
    with StageRunner(store, name, executor, callbacks) as runner:
        runner.execute([stage])
        _, error = runner.failures.get(stage.key, (None, None))
        if not error:
            _publish(store, name, stage)
            runner.release_unused(stage.folders())
    record = stage.record(store) or {}
    return {key: record[key] for key in _METRICS if key in record}, error


def _publish(store: Store, name: str, stage: TrainTagger) -> None:
    files = entry_files(store.require(stage.folder), {})
    wanted = {f"model/{file}": content for file, content in files.items()}
    with RunFolder(store, name).writing() as folder:
        if replaces_files(folder, wanted):
            move_to_history(folder)
        folder.update(wanted, lambda _: True)
