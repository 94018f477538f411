"""The neural frame parser's training as a stage: its key, its examples and its model."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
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
from orchestrator.errors import InputError, StageError
from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.reporting.folder import report_files
from orchestrator.stages.train_job import TrainStage, TrainTask
from orchestrator.store.cache_store import Store
from orchestrator.store.history import move_to_history
from orchestrator.study.executor import Executor, ProgressCallback
from orchestrator.study.publishing.model_folder import entry_files
from orchestrator.study.publishing.replacing import replaces_files
from orchestrator.study.runner import stage_runner
from orchestrator.tracking.runs import MlflowExperiment, Outcome, Run
from orchestrator.tracking.tracker import MlflowTracker

if TYPE_CHECKING:
    from nets.training.trainer import Trainer

_FACTS = ("steps", "seconds", "peak_memory_mb", "parameters", "workers", "validation_loss")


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
    stage: TrainTagger,
    store: Store,
    name: str,
    server: str | None,
    executor: Executor,
    display: ProgressCallback,
) -> dict[str, Any]:
    """Train a model into `<storage>/<name>/model`, and return what training it took."""
    params = {"backbone": stage.backbone.name, "seed": stage.seed}
    params |= flattened({"model": asdict(stage.model), "train": asdict(stage.settings)})

    def curves(runs: MlflowExperiment) -> Run:
        run = runs.run(stage.key, name, {}, params)
        run.extend((stage.record(store) or {}).get("curves", {}))
        return run

    def conclude(outcome: Outcome, runs: MlflowExperiment) -> None:
        curves(runs).end(outcome)
        for run in runs.others() if outcome.status == "done" else ():
            if run.is_latest:
                run.retire(f"earlier {run.id[:6]}")

    if executor.is_local:
        framenet()  # here, so that the user sees why training has not started
    with (
        closing(MlflowTracker(store, name, server)) as tracker,
        stage_runner(store, name, executor, display) as runner,
    ):
        runner.on_training = lambda: tracker.follow(lambda runs: curves(runs).open())
        error = runner.run([stage]).get(stage.key, ("", None))[1]
        record = stage.record(store) or {}
        facts = {key: record[key] for key in _FACTS if key in record}
        outcome = Outcome("failed" if error else "done", facts, error=error)
        if not error:
            _publish(store, name, stage)
            runner.claim_only([stage])
        tracker.conclude(partial(conclude, outcome))
    if error:
        raise StageError(error)
    return facts | {"model": store.shown(f"{name}/model")}


def _publish(store: Store, name: str, stage: TrainTagger) -> None:
    files = entry_files(store.require(stage.folder), {})
    wanted = {f"model/{file}": content for file, content in files.items()}
    with RunFolder(store, name).writing(report_files) as folder:
        if replaces_files(folder, wanted):
            move_to_history(folder)
        folder.update(wanted, lambda _: True)
