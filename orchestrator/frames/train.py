"""Training the neural frame parser, on the same workers, store and MLflow as a summariser."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphs import ANNOTATION_VERSION
from graphs.frames import FRAMES_VERSION
from nets.schedule import completed
from nets.settings import ENCODERS, TrainSettings
from nets.tagger.settings import FrameTraining, TaggerSettings
from orchestrator.backbones import Backbone, find_backbone
from orchestrator.config.shown import flattened
from orchestrator.errors import InputError, StageError
from orchestrator.frames.index import framenet
from orchestrator.pipeline.ledger import Ledger, Outcome, Run
from orchestrator.pipeline.mirror import Mirror
from orchestrator.pipeline.model_folder import copy_out
from orchestrator.pipeline.ports import Display, Executor
from orchestrator.pipeline.stages import StageRunner
from orchestrator.stages.stage import Stage
from orchestrator.stages.training import Lesson, Training
from orchestrator.storage.store import Store

if TYPE_CHECKING:
    from nets.learner import Learner

_FACTS = ("steps", "seconds", "peak_memory_mb", "parameters", "workers", "validation_loss")


@dataclass(frozen=True, eq=False)
class TrainTagger(Training):
    product, asha = "taggers", None
    backbone: Backbone
    model: TaggerSettings
    settings: TrainSettings
    seed: int

    @classmethod
    def of(cls, settings: FrameTraining) -> "TrainTagger":
        backbone = find_backbone(settings.backbone, download=True)
        if backbone.model_type not in ENCODERS or backbone.trained:
            raise InputError(f"{backbone.name} cannot tag. Use a {' or '.join(ENCODERS)} model.")
        return cls(backbone, settings.model, settings.train, settings.seed)

    def inputs(self) -> Sequence[Stage]:
        return []

    def identity(self) -> Any:
        versions = FRAMES_VERSION, ANNOTATION_VERSION, self.backbone.key
        return versions, self.model, self.essential_settings(), self.seed

    def lesson(self, store: Store) -> Lesson:
        return _Tagging(self)


def train_tagger(
    stage: TrainTagger,
    store: Store,
    name: str,
    server: str | None,
    executor: Executor,
    display: Display,
) -> dict[str, Any]:
    """Leaves the model in `<storage>/<name>/model`, and returns what training it took."""
    params = {"backbone": stage.backbone.name, "seed": stage.seed}
    params |= flattened({"model": asdict(stage.model), "train": asdict(stage.settings)})

    def curves(ledger: Ledger) -> Run:
        run = ledger.run(stage.key, name, {}, params)
        run.extend((stage.record(store) or {}).get("curves", {}))
        return run

    if executor.is_local:
        framenet()  # here, so that the user sees why training has not started
    with closing(Mirror(store, name, server)) as mirror:
        runner = StageRunner(store, name, [stage], executor, display)
        runner.on_training = lambda: mirror.follow(lambda ledger: curves(ledger).open())
        error = runner.run("train").get(stage.key, ("", None))[1]
        record = stage.record(store) or {}
        facts = {key: record[key] for key in _FACTS if key in record}
        outcome = Outcome("failed" if error else "done", facts, error=error)
        mirror.conclude(lambda ledger: curves(ledger).end(outcome))
    if error:
        raise StageError(error)
    copy_out(store, store.require(stage.folder), f"{name}/model")
    return facts | {"model": store.shown(f"{name}/model")}


class _OneShard:
    def __init__(self, examples: Sequence[Any]) -> None:
        self.examples, self.sizes = examples, [len(examples)]

    def shard(self, index: int) -> Sequence[Any]:
        return self.examples


class _Tagging:
    # The last weights are kept. A tagger is judged by its F1, which its loss need not follow.
    validation = None

    def __init__(self, stage: TrainTagger) -> None:
        from nets.tagger.folder import start_tagger
        from orchestrator.frames.examples import inventory, tagger_examples

        self.backbone = stage.backbone.folder()
        self.data = _OneShard(tagger_examples("train", self.backbone))
        self.development = tagger_examples("development", self.backbone)
        self.settings = completed(stage.settings, stage.backbone.model_type, self.data.sizes[0])
        self.model, self.pretrained = start_tagger(
            self.backbone, stage.model, inventory(framenet()), stage.seed
        )

    def rehearse(self, learner: "Learner") -> None:
        learner.validate([self.development[: learner.workers]])

    def appraise(self, learner: "Learner") -> dict[str, Any]:
        return {"validation_loss": learner.validate([self.development])}

    def save(self, folder: Path) -> None:
        from nets.tagger.folder import save_tagger

        save_tagger(self.model, self.backbone, folder)
