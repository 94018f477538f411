"""Tracking on services that are not MLflow's own server."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from botocore.exceptions import NoCredentialsError
from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

from orchestrator.store.cache_store import Store
from orchestrator.tracking.runs import MlflowExperiment, check_tracking
from tests.orchestrator.studies import mlflow_runs, run_here


def test_an_artifact_store_that_fails_costs_a_warning(experiment, monkeypatch, caplog):
    def refuse(*_, **__):
        raise NoCredentialsError

    monkeypatch.setattr(LocalArtifactRepository, "log_artifacts", refuse)
    results, _ = run_here(experiment(model__kind="seq2seq"))
    assert [trial.status for trial in results.trials] == ["done"]
    assert "MLflow is not up to date: Unable to locate credentials" in caplog.text


def test_the_doctors_check_leaves_no_run(experiment, tmp_path):
    check_tracking(Store(str(tmp_path / "runs")), "tiny", None)
    client, runs = mlflow_runs(tmp_path / "runs")
    assert client.get_experiment_by_name("tiny") and not runs


class Workspace(BaseHTTPRequestHandler):
    """Answers as Databricks' REST API is documented to."""

    def do_GET(self):
        if self.path.endswith("/scim/v2/Me"):
            return self.answer(200, userName="ada@example.com")
        return self.answer(404, error_code="RESOURCE_DOES_NOT_EXIST", message="No such name")

    def do_POST(self):
        name = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["name"]
        if not name.startswith("/"):
            return self.answer(400, error_code="INVALID_PARAMETER_VALUE", message="Not absolute")
        return self.answer(200, experiment_id=name)

    def answer(self, status, **fields):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(fields).encode())


@pytest.fixture
def workspace(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Workspace) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("DATABRICKS_HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DATABRICKS_TOKEN", "token")
        monkeypatch.setenv("MLFLOW_ENABLE_DB_SDK", "false")  # which would look for other logins
        yield
        server.shutdown()


@pytest.mark.usefixtures("workspace")
def test_on_databricks_the_experiment_lies_in_the_users_folder(tmp_path):
    experiment = MlflowExperiment(Store(str(tmp_path)), "tiny", "databricks")
    assert experiment.id == "/Users/ada@example.com/tiny"
