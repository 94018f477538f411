"""The runs of one MLflow experiment. Writing the same thing twice adds nothing."""

import json
import os
import re
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from orchestrator.evaluation.results.schema import Status
from orchestrator.store.cache_store import Store
from orchestrator.store.fingerprints import fingerprint
from orchestrator.tracking.mlflow_paths import ARTIFACTS, rebase_artifacts

OFFLINE = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
_STATUS = {"done": "FINISHED", "failed": "FAILED", "stopped": "KILLED"}
_IDENTITY, _MIRRORED, _ERROR = "bassline.identity", "bassline.mirrored", "bassline.error"
_LAST_STEP = "bassline.last_step"
_RESULTS, _LATEST = "bassline.results", "latest"  # the tag that says whose results a run holds
PARENT = "mlflow.parentRunId"
# Without this the dashboard opens on its view of language-model traces.
_KIND = {"mlflow.experimentKind": "custom_model_development"}


@dataclass
class Outcome:
    """How a run ends."""

    status: Status
    metrics: dict[str, float]
    files: list[str] = field(default_factory=list)  # in the store
    error: str | None = None
    content: Any = None  # whatever else, if it changes, calls for sending the files again
    tags: dict[str, str] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)  # further files, with their text


class MlflowExperiment:
    def __init__(self, store: Store, name: str, server: str | None) -> None:
        os.environ.update(OFFLINE)
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")
        from mlflow import MlflowClient

        self.store, self.name, folder = store, name, store.local_folder
        folder.mkdir(parents=True, exist_ok=True)
        # Two processes must not both create the database, or both create a run.
        self.lock = FileLock(folder / "mlflow.lock")
        with self.lock:
            self.client = MlflowClient(server or f"sqlite:///{folder / 'mlflow.db'}")
            if not server:
                rebase_artifacts(folder)
            if server and server.startswith("databricks"):
                name = f"{_databricks_folder(server)}/{name}"
            found = self.client.get_experiment_by_name(name)
            if found and found.lifecycle_stage == "deleted":
                self.client.restore_experiment(found.experiment_id)
            artifacts = None if server else (folder / ARTIFACTS / name).as_uri()
            if found:
                self.experiment = found.experiment_id
            else:
                self.experiment = self.client.create_experiment(name, artifacts, _KIND)
        self.runs: dict[str, Run] = {}
        self._listed: dict[tuple[str, str | None], Any] = {}  # by identity and variant

    def refresh(self) -> None:
        """Read all runs again, in one search and not one for each."""
        self.runs.clear()
        newest_last = reversed(list(self._search(f"tags.`{_IDENTITY}` LIKE '%'")))
        self._listed = {
            (r.data.tags[_IDENTITY], r.data.tags.get("variant")): r for r in newest_last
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
            run = Run(self, listed or self._found_or_made(name, labels))
            run.describe(name, labels, params)
            self.runs[identity] = run
        return self.runs[identity]

    def _found_or_made(self, name: str, tags: dict[str, str]) -> Any:
        with self.lock:
            for run in self._search(f"tags.`{_IDENTITY}` = '{tags[_IDENTITY]}'"):
                # The variant is a parameter too, and parameters cannot change.
                if run.data.tags.get("variant") == tags.get("variant"):
                    return run
            return self.client.create_run(self.experiment, tags=tags, run_name=name)

    def others(self) -> list["Run"]:
        """List bassline's runs that have not been asked for, newest first."""
        asked = {run.id for run in self.runs.values()}
        found = self._search(f"tags.`{_IDENTITY}` LIKE '%'")
        return [Run(self, run) for run in found if run.info.run_id not in asked]

    def _search(self, query: str) -> Iterator[Any]:
        page = self.client.search_runs([self.experiment], query)
        yield from page
        while page.token:
            page = self.client.search_runs([self.experiment], query, page_token=page.token)
            yield from page

    def close(self) -> None:
        for run in self.runs.values():
            if run.status == "RUNNING":
                self.client.set_terminated(run.id, "KILLED")


class Run:
    def __init__(self, experiment: MlflowExperiment, found: Any) -> None:
        self.client, self.store, self.found = experiment.client, experiment.store, found
        self.id, self.status = found.info.run_id, found.info.status
        self.lock, tags = experiment.lock, found.data.tags
        self.identity, self.parent = tags[_IDENTITY], tags.get(PARENT)
        self.mirrored = tags.get(_MIRRORED)
        label = tags.get(_RESULTS, _LATEST)
        self.is_latest = label == _LATEST
        self.shown_name = found.info.run_name
        self.name = found.info.run_name.removesuffix(_suffix(label))

    def describe(self, name: str, tags: Mapping[str, str], params: Mapping[str, Any]) -> None:
        from mlflow.entities import Param

        if self.shown_name != name:
            self.client.update_run(self.id, name=name)
            self.shown_name = name
        for key, value in tags.items() - self.found.data.tags.items():
            self.client.set_tag(self.id, key, value)
        # A parameter cannot change, and the same work may be reached by other paths.
        new = {_name(k): v for k, v in params.items() if _name(k) not in self.found.data.params}
        if batch := [Param(key, str(value)[:6000]) for key, value in new.items()]:
            self.client.log_batch(self.id, params=batch)

    def retire(self, label: str, parent: str | None = None) -> None:
        """Mark it as not of the latest results, and end it if a killed driver left it running."""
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
            last = int(self.client.get_run(self.id).data.tags.get(_LAST_STEP, 0))
            new = [(name, y, x) for name, points in curves.items() for x, y in points if x > last]
            if new:
                self._log(new, [RunTag(_LAST_STEP, str(max(step for _, _, step in new)))])

    def note_once(
        self,
        tags: Mapping[str, str],
        params: Mapping[str, Any],
        datasets: Mapping[str, tuple[str, str]],
    ) -> None:
        """Add what a run is made with. `datasets` gives each split's source and digest."""
        from mlflow.entities import Dataset, DatasetInput, InputTag

        new = {key: value for key, value in tags.items() if key not in self.found.data.tags}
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
        """Log an outcome's metrics, tags and files, and leave the run as open as it is."""
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        for key, value in outcome.tags.items():
            self.client.set_tag(self.id, key, value[:5000])
        with self.lock:
            known = self.client.get_run(self.id).data.metrics
            self._log((k, v, 0) for k, v in outcome.metrics.items() if known.get(_name(k)) != v)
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
            uri, tracking = self.found.info.artifact_uri, self.client.tracking_uri
            get_artifact_repository(uri, tracking).log_artifacts(scratch)

    def end(self, outcome: Outcome) -> None:
        if self.has_ended(outcome):
            return
        self.send(outcome)
        if outcome.error or _ERROR in self.found.data.tags:
            self.client.set_tag(self.id, _ERROR, outcome.error or "")
        self.client.set_terminated(self.id, _STATUS[outcome.status])
        self.status, self.mirrored = _STATUS[outcome.status], fingerprint(outcome)
        self.client.set_tag(self.id, _MIRRORED, self.mirrored)

    def _log(self, points: Iterable[tuple[str, float, int]], tags: Iterable[Any] = ()) -> None:
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        metrics = [Metric(_name(k), v, now, step) for k, v, step in points]
        self.client.log_batch(self.id, metrics, tags=list(tags))


def check_tracking(store: Store, name: str, server: str | None) -> str:
    """Log a file to a new run of the experiment, and delete that run."""
    experiment = MlflowExperiment(store, name, server)
    client = experiment.client
    run = client.create_run(experiment.experiment, run_name="doctor").info.run_id
    try:
        client.log_text(run, "", "doctor.txt")
    finally:
        client.set_terminated(run)
        client.delete_run(run)
    return f"{server or 'mlflow.db'} takes runs and files"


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


def _name(text: str) -> str:
    """Replace the characters that MLflow does not allow in the name of a metric or parameter."""
    return re.sub(r"[^\w ./-]", "_", text)
