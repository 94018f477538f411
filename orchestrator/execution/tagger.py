"""Training the neural frame parser, on the same workers, store and MLflow as a summariser."""

from contextlib import closing
from dataclasses import asdict
from functools import partial
from typing import Any

from orchestrator.config.shown import flattened
from orchestrator.errors import StageError
from orchestrator.execution.executor import Display, Executor
from orchestrator.execution.model_folder import entry_files
from orchestrator.execution.replacing import replaces_files
from orchestrator.execution.runner import StageRunner
from orchestrator.report.folder import report_files
from orchestrator.resources.frames.index import framenet
from orchestrator.results import RunFolder
from orchestrator.stages.tagger import TrainTagger
from orchestrator.storage.history import move_to_history
from orchestrator.storage.store import Store
from orchestrator.tracking.runs import Ledger, Outcome, Run
from orchestrator.tracking.tracker import Mirror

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

    def conclude(outcome: Outcome, ledger: Ledger) -> None:
        curves(ledger).end(outcome)
        for run in ledger.others() if outcome.status == "done" else ():
            if run.is_latest:
                run.retire(f"earlier {run.id[:6]}")

    if executor.is_local:
        framenet()  # here, so that the user sees why training has not started
    with closing(Mirror(store, name, server)) as mirror:
        runner = StageRunner(store, name, executor, display)
        runner.on_training = lambda: mirror.follow(lambda ledger: curves(ledger).open())
        error = runner.run([stage]).get(stage.key, ("", None))[1]
        record = stage.record(store) or {}
        facts = {key: record[key] for key in _FACTS if key in record}
        outcome = Outcome("failed" if error else "done", facts, error=error)
        if not error:
            _publish(store, name, stage)
            runner.claim_only([stage])
        mirror.conclude(partial(conclude, outcome))
    if error:
        raise StageError(error)
    return facts | {"model": store.shown(f"{name}/model")}


def _publish(store: Store, name: str, stage: TrainTagger) -> None:
    files = entry_files(store.require(stage.folder))
    wanted = {f"model/{file}": content for file, content in files.items()}
    with RunFolder(store, name).writing(report_files) as folder:
        if replaces_files(folder, wanted):
            move_to_history(folder)
        folder.update(wanted, lambda _: True)
