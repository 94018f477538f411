"""Copying results out of the cache into the experiment's folder, under names that people read."""

import json
import platform
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import yaml

from orchestrator.config.shown import shown
from orchestrator.outputs import RunFolder, baseline_folder, trial_folder
from orchestrator.pipeline.model_folder import publish_model
from orchestrator.pipeline.stages import Setbacks
from orchestrator.planning.plan import Plan
from orchestrator.planning.trials import Trial
from orchestrator.results import Metrics, Results
from orchestrator.scoring.metrics import signature
from orchestrator.stages.score import Score
from orchestrator.storage.formats import METRICS, PROVENANCE
from orchestrator.storage.store import Store

_PACKAGES = ("bassline", "torch", "transformers", "ray", "mlflow", "spacy", "stanza", "bert-score")
_SCORED = ("metrics.json", "predictions.jsonl", "scores.jsonl")


def publish(plan: Plan, results: Results, setbacks: Setbacks) -> None:
    store, root = plan.store, plan.experiment.name
    store.write(
        f"{root}/experiment.yaml", _yaml(plan.study.written() | {"provenance": _provenance()})
    )
    for trial, result in zip(plan.trials, results.trials, strict=True):
        folder = f"{root}/{trial_folder(trial.name)}"
        store.write(f"{folder}/config.yaml", _yaml(_alone(trial)))
        publish_model(store, f"{folder}/model", trial, result)
        metrics = {"test": result.metrics} | {
            f"tests.{name}": own for name, own in result.tests.items()
        }
        for split, score in trial.scores.items():
            _scores(store, folder, split, score, None if score.key in setbacks else metrics[split])
    for name, scores in plan.baselines.items():
        for split, score in scores.items():
            own = (
                results.baselines
                if split == "test"
                else results.test_baselines.get(split.removeprefix("tests."), {})
            )
            _scores(store, f"{root}/{baseline_folder(name)}", split, score, own.get(name))

    content = _json(results.to_json())
    if store.read(f"{root}/results.json") != content:
        store.remove(f"{root}/report.html")
        store.write(f"{root}/results.json", content)
    if not store.exists(f"{root}/report.html"):
        RunFolder.of(store, root).write_report()


def _alone(trial: Trial) -> dict[str, Any]:
    """An experiment file that runs this trial and no other."""
    document = shown(trial.configured)
    del document["sweep"]
    document["evaluate"]["reference"] = None
    return document | {
        "name": f"{document['name']}-alone",
        "provenance": PROVENANCE.stamped({}),
    }


def _scores(store: Store, system: str, split: str, score: Score, metrics: Metrics | None) -> None:
    """Without `metrics`, what an earlier run left here is out of date, and goes."""
    folder = system if split == "test" else f"{system}/{split.replace('.', '/', 1)}"
    about = {"signature": signature(score.metrics, score.protocol), "fingerprint": score.key}
    content = metrics and _json(metrics | about | METRICS.stamped({}))
    if content == store.read(f"{folder}/metrics.json") and all(
        store.exists(f"{folder}/{f}") for f in _SCORED
    ):
        return
    for file in _SCORED:
        store.remove(f"{folder}/{file}")
    if content:
        _lines(store, f"{folder}/predictions.jsonl", score.predictions.rows(store))
        values = (row for batch in score.values(store).to_batches() for row in batch.to_pylist())
        ids = ({"id": row["id"]} for row in score.predictions.rows(store))
        _lines(store, f"{folder}/scores.jsonl", (a | b for a, b in zip(ids, values, strict=True)))
        store.write(f"{folder}/metrics.json", content)


def _lines(store: Store, name: str, rows: Iterable[dict[str, Any]]) -> None:
    with store.writing(name) as file:
        for row in rows:
            file.write(f"{json.dumps(row)}\n".encode())


def _json(document: Any) -> bytes:
    return json.dumps(document, indent=2, ensure_ascii=False).encode() + b"\n"


def _yaml(document: dict[str, Any]) -> bytes:
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True).encode()


def _provenance() -> dict[str, Any]:
    found = PROVENANCE.stamped({"python": platform.python_version()})
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):  # a job's copy of the code is not installed
            found[package] = version(package)
    checkout = Path(__file__).parents[2]
    if (checkout / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "-C", str(checkout), "describe", "--always", "--dirty", "--abbrev=12"]
            found["commit"] = subprocess.check_output(command, text=True).strip()
    return found
