"""Mirroring the store into MLflow: one parent run per experiment, and one child per trial.

The store is the source of truth. Runs are found by their tags and only what is new is sent, so
mirroring twice adds nothing, and a run that missed MLflow is made good by the next.
"""

import os
import re
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from filelock import FileLock

from orchestrator.downloads import cache_folder
from orchestrator.outputs import trial_folder
from orchestrator.planning.plan import Plan
from orchestrator.planning.trials import Trial
from orchestrator.results import Results, TrialResult
from orchestrator.storage.fingerprints import fingerprint
from orchestrator.storage.store import Store

OFFLINE = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
_STATUS = {"done": "FINISHED", "failed": "FAILED", "stopped": "KILLED"}
_IDENTITY, _MIRRORED = "bassline.identity", "bassline.mirrored"


def embedded_folder(store: Store) -> Path:
    """Where `mlflow.db` is. SQLite needs a local disk, so a bucket's is in the user's cache."""
    return (
        Path(store.path(""))
        if store.is_local
        else cache_folder() / "tracking" / fingerprint(store.shown(""))
    )


def tracking_errors() -> tuple[type[Exception], ...]:
    """What a server that is down, or a database that cannot be written, raises."""
    from mlflow.exceptions import MlflowException

    return MlflowException, OSError


class Tracker:
    def __init__(self, plan: Plan) -> None:
        os.environ.update(OFFLINE)
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
        from mlflow import MlflowClient

        self.plan, self.store, name = plan, plan.store, plan.experiment.name
        folder, server = embedded_folder(self.store), plan.experiment.tracking_uri
        folder.mkdir(parents=True, exist_ok=True)
        # Two processes must not both create the database, or both create a run.
        self.lock = FileLock(folder / "mlflow.lock")
        with self.lock:
            self.client = MlflowClient(server or f"sqlite:///{folder / 'mlflow.db'}")
            found = self.client.get_experiment_by_name(name)
            if found and found.lifecycle_stage == "deleted":
                self.client.restore_experiment(found.experiment_id)
            artifacts = None if server else (folder / "mlflow-artifacts" / name).as_uri()
            self.experiment = (
                found.experiment_id if found else self.client.create_experiment(name, artifacts)
            )
        self.runs: dict[str, Any] = {}
        self.last_steps: dict[tuple[str, str], int] = {}
        self.open: set[str] = set()
        self.parent = self._run("parent", name, {}, {}).info.run_id

    def follow(self) -> None:
        """Send the curves of the trainings that are under way."""
        self._opened(self.parent)
        for trial in self.plan.trials:
            if record := trial.train.record(self.store):
                run = self._child(trial)
                if _MIRRORED not in run.data.tags or not trial.train.done(self.store):
                    self._curves(self._opened(run.info.run_id), record["curves"])

    def conclude(self, results: Results) -> None:
        root = results.name
        for trial, result in zip(self.plan.trials, results.trials, strict=True):
            run, folder = self._child(trial), f"{root}/{trial_folder(trial.name)}"
            if self._outdated(run, result):
                self._curves(
                    run.info.run_id, (trial.train.record(self.store) or {}).get("curves", {})
                )
                files = [
                    f"{folder}/{file}"
                    for file in ("config.yaml", "metrics.json", "predictions.jsonl")
                ]
                self._end(
                    run, result, _trial_metrics(result), files, _STATUS[result.status], result.error
                )
        parent = self.runs["parent"]
        if self._outdated(parent, results):
            metrics = {
                f"{name}/{k}": v for name, own in results.baselines.items() for k, v in own.items()
            }
            files = [
                f"{root}/{file}" for file in ("experiment.yaml", "results.json", "report.html")
            ]
            failed = any(trial.status == "failed" for trial in results.trials)
            self._end(parent, results, metrics, files, "FAILED" if failed else "FINISHED", None)
        # What a killed driver left running, and this experiment no longer holds.
        for run in self.client.search_runs(
            [self.experiment],
            f"attributes.status = 'RUNNING' AND tags.mlflow.parentRunId = '{self.parent}'",
        ):
            self.client.set_terminated(run.info.run_id, "KILLED")

    def close(self) -> None:
        for run_id in self.open:
            self.client.set_terminated(run_id, "KILLED")

    def _child(self, trial: Trial) -> Any:
        params = trial.params()
        tags = {
            "mlflow.parentRunId": self.parent,
            "variant": trial.cells[0].variant,
            "role": trial.role,
        }
        return self._run(trial.key, trial.name, tags, params)

    def _run(self, identity: str, name: str, tags: dict[str, str], params: dict[str, Any]) -> Any:
        from mlflow.entities import Param

        if identity not in self.runs:
            with self.lock:
                found = self.client.search_runs(
                    [self.experiment], f"tags.`{_IDENTITY}` = '{identity}'"
                )
                run = (
                    found[0]
                    if found
                    else self.client.create_run(
                        self.experiment, tags=tags | {_IDENTITY: identity}, run_name=name
                    )
                )
            if run.info.run_name != name:
                self.client.update_run(run.info.run_id, name=name)
            # A parameter cannot change, and the same work may be reached by other paths.
            new = [
                Param(_name(k), str(v)[:6000])
                for k, v in params.items()
                if _name(k) not in run.data.params
            ]
            self.client.log_batch(run.info.run_id, params=new)
            if run.info.status == "RUNNING":
                self.open.add(run.info.run_id)
            self.runs[identity] = run
        return self.runs[identity]

    def _opened(self, run_id: str) -> str:
        if run_id not in self.open:
            self.client.update_run(run_id, status="RUNNING")
            self.open.add(run_id)
        return run_id

    def _outdated(self, run: Any, result: Any) -> bool:
        changed = run.data.tags.get(_MIRRORED) != fingerprint(result)
        return (
            changed
            or run.info.run_id in self.open
            or run.info.end_time is None
            or (run.info.status == "KILLED" and getattr(result, "status", "") != "stopped")
        )

    def _curves(self, run_id: str, curves: dict[str, list[tuple[int, float]]]) -> None:
        for name, points in curves.items():
            if (run_id, name) not in self.last_steps:
                history = self.client.get_metric_history(run_id, name)
                self.last_steps[run_id, name] = max((point.step for point in history), default=0)
            if new := [
                (name, value, step)
                for step, value in points
                if step > self.last_steps[run_id, name]
            ]:
                self._metrics(run_id, new)
                self.last_steps[run_id, name] = new[-1][2]

    def _metrics(self, run_id: str, points: Iterable[tuple[str, float, int]]) -> None:
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        self.client.log_batch(
            run_id, [Metric(_name(name), value, now, step) for name, value, step in points]
        )

    def _end(
        self,
        run: Any,
        result: Any,
        metrics: dict[str, float],
        files: list[str],
        status: str,
        note: str | None,
    ) -> None:
        run_id = run.info.run_id
        self._metrics(
            run_id, [(k, v, 0) for k, v in metrics.items() if run.data.metrics.get(_name(k)) != v]
        )
        with tempfile.TemporaryDirectory() as scratch:
            for file in files:
                if (content := self.store.read(file)) is not None:
                    Path(scratch, Path(file).name).write_bytes(content)
            self.client.log_artifacts(run_id, scratch)
        if note or "bassline.error" in run.data.tags:
            self.client.set_tag(run_id, "bassline.error", note or "")
        self.client.set_terminated(run_id, status)
        self.client.set_tag(run_id, _MIRRORED, fingerprint(result))
        self.open.discard(run_id)


def _trial_metrics(result: TrialResult) -> dict[str, float]:
    groups: dict[str, Any] = {f"tests/{name}": own for name, own in result.tests.items()}
    groups |= {f"data/{split}": counts for split, counts in result.counts.items()}
    if result.training:
        groups["training"] = {
            k: v for k, v in vars(result.training).items() if isinstance(v, int | float)
        }
    return result.metrics | {
        f"{group}/{k}": v for group, own in groups.items() for k, v in own.items()
    }


def _name(text: str) -> str:
    """MLflow allows few characters in the name of a metric or parameter."""
    return re.sub(r"[^\w ./-]", "_", text)
