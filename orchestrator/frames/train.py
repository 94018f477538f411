"""Training the neural frame parser, on the same workers, store and MLflow as a summariser."""

from contextlib import closing
from dataclasses import asdict
from typing import Any

from orchestrator.config.shown import flattened
from orchestrator.errors import StageError
from orchestrator.frames.index import framenet
from orchestrator.frames.stage import TrainTagger
from orchestrator.pipeline.ledger import Ledger, Outcome, Run
from orchestrator.pipeline.mirror import Mirror
from orchestrator.pipeline.model_folder import copy_out
from orchestrator.pipeline.ports import Display, Executor
from orchestrator.pipeline.stages import StageRunner
from orchestrator.storage.store import Store

_FACTS = ("steps", "seconds", "peak_memory_mb", "parameters", "workers", "validation_loss")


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
