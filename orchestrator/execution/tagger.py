"""Training the neural frame parser, on the same workers, store and MLflow as a summariser."""

from contextlib import closing
from dataclasses import asdict
from functools import partial
from typing import Any

from orchestrator.config.shown import flattened
from orchestrator.errors import StageError
from orchestrator.execution.executor import Executor, ProgressCallback
from orchestrator.execution.model_folder import entry_files
from orchestrator.execution.replacing import replaces_files
from orchestrator.execution.runner import stage_runner
from orchestrator.report.folder import report_files
from orchestrator.resources.frames.index import framenet
from orchestrator.results.run_folder import RunFolder
from orchestrator.stages.tagger import TrainTagger
from orchestrator.storage.history import move_to_history
from orchestrator.storage.store import Store
from orchestrator.tracking.runs import MlflowExperiment, Outcome, Run
from orchestrator.tracking.tracker import MlflowTracker

_FACTS = ("steps", "seconds", "peak_memory_mb", "parameters", "workers", "validation_loss")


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
