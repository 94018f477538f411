"""MLflow after the experiment has changed, and after its storage has moved."""

import os
import shutil
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from mlflow import MlflowClient
from typer.testing import CliRunner

from orchestrator.cli.app import app
from orchestrator.tracking.runs import Run, latest_experiment
from tests.orchestrator.studies import contents, mlflow_runs, plan_of, run_here, write_experiment

VARIANTS = {"variants": {"full": {}, "no-graph": {"model.kind": "seq2seq"}}}


def families(storage):
    """The names of each parent's children."""
    _, runs = mlflow_runs(storage)
    assert len({run.info.run_name for run in runs}) == len(runs)
    assert "RUNNING" not in {run.info.status for run in runs}
    parents = {run.info.run_name: run.data.tags.get("mlflow.parentRunId") for run in runs}
    return {
        run.info.run_name: sorted(
            name for name, parent in parents.items() if parent == run.info.run_id
        )
        for run in runs
        if not parents[run.info.run_name]
    }


def test_earlier_runs_are_told_apart_from_the_latest(experiment, tmp_path):
    file, storage = experiment(sweep=VARIANTS), tmp_path / "runs"
    run_here(file)
    run_here(file, "model.omega=0.5")
    assert families(storage) == {
        "tiny": ["full", "no-graph"],
        "tiny (history/1)": ["full (history/1)"],
    }
    renamed = ["model.omega=0.5", "sweep.variants.full=null", "sweep.variants.mine={}"]
    for _ in range(2):
        run_here(file, *renamed)
        assert families(storage) == {
            "tiny": ["mine", "no-graph"],
            "tiny (history/1)": ["full (history/1)"],
            "tiny (history/2)": ["full (history/2)"],
        }
    client, runs = mlflow_runs(storage)
    latest = client.search_runs([runs[0].info.experiment_id], "tags.bassline.results = 'latest'")
    assert {run.data.params.get("variant") for run in latest} == {None, "mine", "no-graph"}
    first = next(run for run in runs if run.info.run_name == "tiny (history/1)")
    sent = Path(client.download_artifacts(first.info.run_id, "results.json", tmp_path))
    assert sent.read_bytes() == (storage / "tiny/history/1/results.json").read_bytes()

    run_here(file)
    assert families(storage)["tiny"] == ["full", "no-graph"] and len(mlflow_runs(storage)[1]) == 8


def test_a_trial_that_no_results_hold_leaves_the_latest_parent(experiment, tmp_path):
    file = experiment()
    run_here(file, "train.new.learning_rate=1e30", "train.pretrained.learning_rate=1e30")
    run_here(file)
    children = families(tmp_path / "runs")
    assert children["tiny"] == ["bass"] and children["tiny (earlier)"][0].startswith(
        "bass (earlier "
    )


def artifacts(storage):
    _, runs = mlflow_runs(storage)
    assert all(run.info.artifact_uri.startswith(storage.as_uri()) for run in runs)
    return [len([*Path(unquote(urlparse(run.info.artifact_uri).path)).iterdir()]) for run in runs]


def test_a_run_in_a_copy_leaves_the_original_alone(finished, tmp_path):
    file, original = finished.parent / "tiny.yaml", finished
    copy, before = shutil.copytree(original, tmp_path / "my copy"), contents(original)
    run_here(file, f"storage={copy}", "sweep.seeds=[1,2]")
    assert contents(original) == before and sorted(artifacts(copy)) == [3, 4, 4]
    assert not (copy / "tiny/history").exists()


def test_the_dashboard_opens_on_the_experiment_that_was_last_at_work(empty_database, tmp_path):
    client = MlflowClient(f"sqlite:///{shutil.copy(empty_database, tmp_path)}")
    assert latest_experiment(tmp_path) == "0"
    first, second = (client.create_experiment(name, tmp_path.as_uri()) for name in "ab")
    long_run = client.create_run(first, start_time=1).info.run_id
    client.create_run(second, start_time=2)
    assert latest_experiment(tmp_path) == second
    client.set_terminated(long_run, end_time=3)
    assert latest_experiment(tmp_path) == first
    latest_run = client.create_run(second, start_time=4).info.run_id
    assert latest_experiment(tmp_path) == second
    client.delete_run(latest_run)
    assert latest_experiment(tmp_path) == first


@pytest.fixture(scope="module")
def finished(tmp_path_factory, backbones, empty_database):
    """The storage of a finished run, which tests copy and do not change."""
    (storage := tmp_path_factory.mktemp("finished") / "runs").mkdir()
    shutil.copy(empty_database, storage)
    run_here(write_experiment(storage.parent, backbones("bart")))
    return storage


@pytest.mark.parametrize("stored", ["experiment.yaml", "trials/bass/config.yaml"])
def test_a_stored_file_runs_in_the_storage_that_it_lies_in(finished, tmp_path, stored):
    file = shutil.copytree(finished, tmp_path / "copy") / "tiny" / stored
    assert plan_of(file).store.location == str(tmp_path / "copy")
    assert plan_of(Path(shutil.copy(file, tmp_path))).store.location == str(finished)
    file.write_text(file.read_text().replace(f"\nstorage: {finished}", "\nstorage: /mine"))
    assert plan_of(file).store.location == "/mine"


def test_the_dashboard_of_a_moved_storage_has_its_artifacts(finished, tmp_path, monkeypatch):
    moved = shutil.copytree(finished, tmp_path / "moved")
    monkeypatch.setattr(os, "execve", lambda *_: None)  # the server itself is not started
    CliRunner().invoke(app, ["ui", str(moved)], catch_exceptions=False)
    assert sorted(artifacts(moved)) == [3, 4]


@pytest.mark.parametrize("mender", ["ui", "the same run", "another experiment"])
def test_an_update_that_was_cut_off_is_finished(experiment, tmp_path, monkeypatch, mender):
    file, storage, send = experiment(sweep=VARIANTS), tmp_path / "runs", Run.send

    def interrupted(run, outcome):
        if run.shown_name == "no-graph":
            raise KeyboardInterrupt
        send(run, outcome)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Run, "send", interrupted)
        run_here(file)
    assert "KILLED" in {run.info.status for run in mlflow_runs(storage)[1]}
    if mender == "ui":
        monkeypatch.setattr(os, "execve", lambda *_: None)
        CliRunner().invoke(app, ["ui", str(storage)], catch_exceptions=False)
    else:
        run_here(file, "name=tiny" if mender == "the same run" else "name=another")
    runs = {run.info.run_name: run for run in mlflow_runs(storage)[1]}
    assert families(storage) == {"tiny": ["full", "no-graph"]}
    assert {run.info.status for run in runs.values()} == {"FINISHED"}
    assert "verdict" in runs["tiny"].data.tags and not list(storage.rglob("outbox.json"))
    assert {"rouge1", "loss"} <= runs["no-graph"].data.metrics.keys()
