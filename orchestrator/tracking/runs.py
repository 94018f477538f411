"""Idempotent logging to the runs of one MLflow experiment: sending a thing twice adds nothing."""

import json
import os
import re
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from orchestrator.evaluation.results.schema import Status
from orchestrator.store.cache_store import Store
from orchestrator.store.fingerprints import fingerprint
from orchestrator.tracking.mlflow_paths import ARTIFACTS, rebase_artifacts

if TYPE_CHECKING:
    from mlflow import MlflowClient, entities

OFFLINE = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
_STATUS = {"done": "FINISHED", "failed": "FAILED", "stopped": "KILLED"}
# The tags that bassline keeps on a run.
_IDENTITY = "bassline.identity"  # by which a later process finds the run again
_MIRRORED = "bassline.mirrored"  # the fingerprint of the `Outcome` that it ended with
_ERROR = "bassline.error"
_LAST_STEP = "bassline.last_step"  # up to which its curves are logged
_RESULTS = "bassline.results"  # which results it belongs to: the latest, or a folder of history
_LATEST = "latest"
PARENT = "mlflow.parentRunId"
LATEST_RUNS = f"tags.`{_RESULTS}` = '{_LATEST}'"  # a filter
_KIND = {"mlflow.experimentKind": "custom_model_development"}  # and not language-model traces


@dataclass
class Outcome:
    """A run's final status, metrics, tags and artifacts."""

    status: Status
    metrics: dict[str, float]
    files: list[str] = field(default_factory=list)  # in the store
    error: str | None = None
    content: Any = None  # only fingerprinted: if it changes, the files are sent again
    tags: dict[str, str] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)  # further files, with their text


class MlflowExperiment:
    """An experiment on `server` or, without one, in the storage's own `mlflow.db`."""

    def __init__(self, store: Store, name: str, server: str | None) -> None:
        self.store, self.name, folder = store, name, store.local_folder
        folder.mkdir(parents=True, exist_ok=True)
        # Two processes must not both create the database, or both create a run.
        self.lock = FileLock(folder / "mlflow.lock")
        with self.lock:
            self.client = _client(folder, server)
            if not server:
                rebase_artifacts(folder)
                self.id = self._get_or_create(name, (folder / ARTIFACTS / name).as_uri())
            elif server.startswith("databricks"):
                self.id = self._get_or_create(f"{_databricks_folder(server)}/{name}")
            else:
                self.id = self._get_or_create(name)
        self.runs: dict[str, Run] = {}  # those that `run` has returned, by identity
        self._listed: dict[tuple[str, str | None], entities.Run] = {}  # by identity and variant

    def _get_or_create(self, name: str, artifact_location: str | None = None) -> str:
        """Return the id of the experiment with this name, restoring it if it was deleted."""
        experiment = self.client.get_experiment_by_name(name)
        if not experiment:
            return self.client.create_experiment(name, artifact_location, _KIND)
        if experiment.lifecycle_stage == "deleted":
            self.client.restore_experiment(experiment.experiment_id)
        return experiment.experiment_id

    def refresh(self) -> None:
        """Read all runs again, in one search and not one for each."""
        self.runs.clear()
        newest_last = reversed(list(self._search(f"tags.`{_IDENTITY}` LIKE '%'")))
        self._listed = {
            (run.data.tags[_IDENTITY], run.data.tags.get("variant")): run for run in newest_last
        }

    def run(
        self,
        identity: str,
        name: str,
        tags: Mapping[str, str],
        params: Mapping[str, Any],
        results: str = _LATEST,
    ) -> "Run":
        """Find the one run with this identity and variant, or make it if there is none."""
        if identity not in self.runs:
            labels = {**tags, _IDENTITY: identity, _RESULTS: results}
            listed = self._listed.pop((identity, tags.get("variant")), None)
            run = Run(self, listed or self._find_or_create_run(name, labels))
            run.describe(name, labels, params)
            self.runs[identity] = run
        return self.runs[identity]

    def _find_or_create_run(self, name: str, tags: dict[str, str]) -> "entities.Run":
        with self.lock:
            for run in self._search(f"tags.`{_IDENTITY}` = '{tags[_IDENTITY]}'"):
                # The variant is a parameter too, and parameters cannot change.
                if run.data.tags.get("variant") == tags.get("variant"):
                    return run
            return self.client.create_run(self.id, tags=tags, run_name=name)

    def others(self) -> list["Run"]:
        """List bassline's runs that `run` has not returned, newest first."""
        requested = {run.id for run in self.runs.values()}
        stored = self._search(f"tags.`{_IDENTITY}` LIKE '%'")
        return [Run(self, run) for run in stored if run.info.run_id not in requested]

    def _search(self, query: str) -> Iterator["entities.Run"]:
        page = self.client.search_runs([self.id], query)
        yield from page
        while page.token:
            page = self.client.search_runs([self.id], query, page_token=page.token)
            yield from page

    def close(self) -> None:
        """Mark the runs that are still open as killed."""
        for run in self.runs.values():
            if run.status == "RUNNING":
                self.client.set_terminated(run.id, "KILLED")


class Run:
    """An MLflow run. `snapshot` is what it held when it was looked up."""

    def __init__(self, experiment: MlflowExperiment, snapshot: "entities.Run") -> None:
        self.client, self.store, self.lock = experiment.client, experiment.store, experiment.lock
        self.snapshot = snapshot
        self.id, self.status = snapshot.info.run_id, snapshot.info.status
        tags = snapshot.data.tags
        self.identity, self.parent = tags[_IDENTITY], tags.get(PARENT)
        self.mirrored = tags.get(_MIRRORED)
        label = tags.get(_RESULTS, _LATEST)
        self.is_latest = label == _LATEST
        self.shown_name = snapshot.info.run_name
        self.name = self.shown_name.removesuffix(_suffix(label))

    def describe(self, name: str, tags: Mapping[str, str], params: Mapping[str, Any]) -> None:
        """Set the run's name and tags, and log the parameters that it lacks."""
        from mlflow.entities import Param

        if self.shown_name != name:
            self.client.update_run(self.id, name=name)
            self.shown_name = name
        for key, value in tags.items() - self.snapshot.data.tags.items():
            self.client.set_tag(self.id, key, value)
        # A parameter cannot change, and the same work may be reached by other paths.
        new = {
            valid_name(k): v
            for k, v in params.items()
            if valid_name(k) not in self.snapshot.data.params
        }
        if batch := [Param(key, str(value)[:6000]) for key, value in new.items()]:
            self.client.log_batch(self.id, params=batch)

    def retire(self, label: str, parent: str | None = None) -> None:
        """Label the run as one of earlier results, and end it if a killed driver left it open."""
        tags = {_RESULTS: label} | ({PARENT: parent} if parent else {})
        self.describe(self.name + _suffix(label), tags, {})
        if self.status == "RUNNING":
            self.client.set_terminated(self.id, "KILLED")

    def open(self) -> None:
        if self.status != "RUNNING":
            self.client.update_run(self.id, status="RUNNING")
            self.status = "RUNNING"

    def extend(self, curves: Mapping[str, list[tuple[int, float]]]) -> None:
        """Log the points past the run's own last step, since another driver may add some too."""
        from mlflow.entities import RunTag

        with self.lock:
            last_step = int(self.client.get_run(self.id).data.tags.get(_LAST_STEP, 0))
            points = [
                (name, value, step)
                for name, curve in curves.items()
                for step, value in curve
                if step > last_step
            ]
            if points:
                self._log(points, [RunTag(_LAST_STEP, str(max(step for _, _, step in points)))])

    def log_lineage(
        self,
        tags: Mapping[str, str],
        params: Mapping[str, Any],
        datasets: Mapping[str, tuple[str, str]],
    ) -> None:
        """Log the run's lineage. `datasets` gives each split's source and digest."""
        from mlflow.entities import Dataset, DatasetInput, InputTag

        new = {key: value for key, value in tags.items() if key not in self.snapshot.data.tags}
        self.describe(self.shown_name, new, params)
        inputs = [
            DatasetInput(
                Dataset(split, digest, "local", json.dumps({"uri": source})),
                [InputTag("mlflow.data.context", split)],
            )
            for split, (source, digest) in datasets.items()
        ]
        self.client.log_inputs(self.id, inputs)

    def has_ended(self, outcome: Outcome) -> bool:
        return (self.status, self.mirrored) == (_STATUS[outcome.status], fingerprint(outcome))

    def send(self, outcome: Outcome) -> None:
        """Log an outcome's metrics, tags and files, without changing the run's status."""
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        for key, value in outcome.tags.items():
            self.client.set_tag(self.id, key, value[:5000])
        with self.lock:
            logged = self.client.get_run(self.id).data.metrics
            self._log(
                (name, value, 0)
                for name, value in outcome.metrics.items()
                if logged.get(valid_name(name)) != value
            )
        with tempfile.TemporaryDirectory() as scratch:
            for file in outcome.files:
                if (content := self.store.read(file)) is not None:
                    shown = _without_links(content) if file.endswith(".html") else content
                    Path(scratch, Path(file).name).write_bytes(shown)
            for name, text in outcome.written.items():
                Path(scratch, name).parent.mkdir(exist_ok=True)
                Path(scratch, name).write_text(text, encoding="utf-8")
            # The client would keep using the location that the run had when this process first
            # saw it, and a copy of a storage has the same runs in another.
            uri, tracking = self.snapshot.info.artifact_uri, self.client.tracking_uri
            get_artifact_repository(uri, tracking).log_artifacts(scratch)

    def end(self, outcome: Outcome) -> None:
        """Log an outcome and close the run, unless it has already ended with that outcome."""
        if self.has_ended(outcome):
            return
        self.send(outcome)
        if outcome.error or _ERROR in self.snapshot.data.tags:
            self.client.set_tag(self.id, _ERROR, outcome.error or "")
        self.client.set_terminated(self.id, _STATUS[outcome.status])
        self.status, self.mirrored = _STATUS[outcome.status], fingerprint(outcome)
        self.client.set_tag(self.id, _MIRRORED, self.mirrored)

    def _log(self, points: Iterable[tuple[str, float, int]], tags: Iterable[Any] = ()) -> None:
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        metrics = [Metric(valid_name(name), value, now, step) for name, value, step in points]
        self.client.log_batch(self.id, metrics, tags=list(tags))


def check_tracking(store: Store, name: str, server: str | None) -> str:
    """Log a file to a new run of the experiment, and delete that run."""
    experiment = MlflowExperiment(store, name, server)
    client = experiment.client
    run = client.create_run(experiment.id, run_name="doctor").info.run_id
    try:
        client.log_text(run, "", "doctor.txt")
    finally:
        client.set_terminated(run)
        client.delete_run(run)
    return f"{server or 'mlflow.db'} takes runs and files"


def latest_experiment(folder: Path) -> str:
    """Return the id of the experiment in `folder`'s database where a run last started or ended."""
    client = _client(folder, None)
    ids = [experiment.experiment_id for experiment in client.search_experiments()]
    candidates = [
        run.info
        for column in ("start_time", "end_time")
        for run in client.search_runs(ids, order_by=[f"attributes.{column} DESC"], max_results=1)
    ]
    if not candidates:
        return "0"  # MLflow's default experiment
    return max(candidates, key=lambda info: info.end_time or info.start_time).experiment_id


def _client(folder: Path, server: str | None) -> "MlflowClient":
    os.environ.update(OFFLINE)
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")
    from mlflow import MlflowClient  # reads the settings above as it is imported

    return MlflowClient(server or f"sqlite:///{folder / 'mlflow.db'}")


def _databricks_folder(server: str) -> str:
    """Find the user's own folder, for Databricks names experiments by absolute paths."""
    from mlflow.utils.databricks_utils import get_databricks_host_creds
    from mlflow.utils.rest_utils import http_request_safe

    me = http_request_safe(get_databricks_host_creds(server), "/api/2.0/preview/scim/v2/Me", "GET")
    return f"/Users/{me.json()['userName']}"


def _without_links(page: bytes) -> bytes:
    """Hide the report's links, none of which works in the frame that MLflow shows it in."""
    return page.replace(b"</head>", b"<style>nav, a { display: none; }</style></head>", 1)


def _suffix(label: str) -> str:
    return f" ({label})"


def valid_name(text: str) -> str:
    """Replace the characters that MLflow does not allow in the name of a metric or parameter."""
    return re.sub(r"[^\w ./-]", "_", text)
