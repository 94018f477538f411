"""What MLflow holds of a study, and its dashboard in a real Chromium."""

import json
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import mlflow
import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from orchestrator import InputError
from orchestrator.cli import ui
from orchestrator.tracking.trials_view import VIEW_TAG
from tests.orchestrator.reporting.test_browser import OFFLINE
from tests.orchestrator.studies import mlflow_runs, plan_of, run_here, write_experiment

SWEEP = {"variants": {"bass": {}, "no-graph": {"model.kind": "seq2seq"}}, "seeds": [1, 2]}


@pytest.fixture(scope="module")
def study(tmp_path_factory, backbones, empty_database):
    (storage := tmp_path_factory.mktemp("study") / "runs").mkdir()
    shutil.copy(empty_database, storage)
    file = write_experiment(
        storage.parent, backbones("bart"), sweep=SWEEP, train__new__learning_rate=0.01
    )
    results, _ = run_here(file)
    client, runs = mlflow_runs(storage)
    return file, results, client, {run.info.run_name: run for run in runs}


def test_a_child_has_what_it_was_made_with(study):
    file, _, client, runs = study
    run, plan = client.get_run(runs["bass,seed=1"].info.run_id), plan_of(file)
    expected = {
        "train.pretrained.learning_rate": "5e-05",
        "train.new.learning_rate": "0.01",
        "train.new.warmup_steps": "1",
    }
    expected |= {"graph.parser_model": "en_core_web_sm", "train.dtype": "float32"}
    assert run.data.params.items() >= expected.items()
    digests = {used.dataset.name: used.dataset.digest for used in run.inputs.dataset_inputs}
    assert (
        digests.keys() == {"train", "validation", "test"}
        and digests["train"] == plan.trials[0].train.data.read.key
    )
    assert run.data.tags["version.mlflow"] == mlflow.__version__
    assert run.data.metrics["system/worker_memory_megabytes"] > 100


def test_the_parent_has_the_verdict_the_means_and_the_comparisons(study):
    _, results, _, runs = study
    data, seeds = runs["tiny"].data, [trial.metrics["rouge1"] for trial in results.trials[:2]]
    assert data.tags["verdict"] == results.verdict.text
    assert data.metrics["mean rouge1/bass"] == pytest.approx(sum(seeds) / 2)
    compared = next(row for row in results.comparisons if row["metric"] == "rouge2")
    assert data.metrics["high rouge2/bass against no-graph"] == compared["high"]


def test_pyfunc_summarises_with_no_copy_of_the_weights_also_from_history(study, tmp_path):
    file, results, _, runs = study
    storage = shutil.copytree(file.parent / "runs", tmp_path / "runs")
    assert not list((storage / "mlflow-artifacts").rglob("*.safetensors"))
    texts = [
        json.loads(line)["documents"][0]
        for line in (file.parent / "corpus/test.jsonl").read_text().splitlines()
    ]
    expected = [
        json.loads(line)["summary"]
        for line in Path(results.trials[0].path, "predictions.jsonl").read_text().splitlines()
    ]
    run_here(file, f"storage={storage}", "sweep.variants.bass=null")
    hidden = (file.parent / "runs").rename(file.parent / "hidden")
    try:
        mlflow.set_tracking_uri(f"sqlite:///{storage}/mlflow.db")
        model = mlflow.pyfunc.load_model(f"runs:/{runs['bass,seed=1'].info.run_id}/model")
    finally:
        mlflow.set_tracking_uri(None)
        hidden.rename(file.parent / "runs")
    assert model.predict(texts) == model.predict(pd.DataFrame({"text": texts})) == expected


def test_a_busy_port_gets_a_free_one_or_an_error(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        monkeypatch.setattr(ui, "DEFAULT_PORT", port := busy.getsockname()[1])
        assert ui._free_port(None) not in (0, port)
        with pytest.raises(InputError, match=f"Port {port} is in use"):
            ui._free_port(port)


def test_a_view_that_a_user_saved_over_ours_stays(study, tmp_path):
    storage = shutil.copytree(study[0].parent / "runs", tmp_path / "runs")
    client, (run, *_) = mlflow_runs(storage)
    theirs = json.dumps({"name": "Trials", "createdAt": 0, "updatedAt": 5, "state": "deflate;x"})
    client.set_experiment_tag(run.info.experiment_id, VIEW_TAG, theirs)
    run_here(study[0], f"storage={storage}")
    assert client.get_experiment_by_name("tiny").tags[VIEW_TAG] == theirs


@pytest.fixture(scope="module")
def sweep(study):
    keys = "name=sweep", "sweep.seeds=[1]", "sweep.grid={decode.length_penalty: [0.5, 1.5]}"
    return run_here(study[0], *keys)[0]


@pytest.fixture(scope="module")
def address(study, sweep):
    command = [sys.executable, "-m", "orchestrator", "ui", study[0].parent / "runs"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().split()[-1]
        port, deadline = int(re.search(r":(\d+)/", url)[1]), time.monotonic() + 120
        try:
            while server.poll() is None and time.monotonic() < deadline:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.2)
            yield url
        finally:
            for process in *psutil.Process(server.pid).children(recursive=True), server:
                process.kill()


@pytest.fixture
def page(address):
    """A new user's browser."""
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    flags = [flag.replace("~NOTFOUND", "~NOTFOUND, EXCLUDE 127.0.0.1") for flag in OFFLINE]
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(60_000)
        yield page


def test_the_dashboard_opens_on_the_trials_with_their_settings_and_score(sweep, address, page):
    page.goto(address)
    for trial in sweep.trials:
        name = page.get_by_role("link", name=trial.name, exact=True)
        expect(name).to_be_in_viewport(ratio=1)
        assert name.evaluate("link => link.scrollWidth <= link.clientWidth")
        number = name.locator("xpath=ancestor::*[@row-index]").get_attribute("row-index")
        row = page.locator(f'.ag-row[row-index="{number}"]')
        shown = {"metrics.`rouge2`": trial.metrics["rouge2"]}
        shown["params.`decode.length_penalty`"] = trial.params["decode.length_penalty"]
        for column, value in shown.items():
            expect(cell := row.locator(f'[col-id="{column}"]')).to_be_in_viewport(ratio=0.9)
            assert float(cell.inner_text()) == pytest.approx(value)

    page.goto(f"{page.url}&compareRunsMode=CHART")
    chart = page.locator(".js-plotly-plot").first
    expect(chart).to_be_in_viewport()
    expect(chart).to_contain_text("decode.length_penalty")
    expect(chart.locator(".scatterlayer .point")).to_have_count(4)


def test_the_list_of_experiments_leads_to_trials_that_can_be_compared(study, address, page):
    page.goto(f"{address.partition('#')[0]}#/experiments")
    page.get_by_role("link", name="tiny", exact=True).click()
    rows = page.locator(".ag-pinned-left-cols-container .ag-row")
    for name in "bass,seed=1", "no-graph,seed=1":
        rows.filter(has_text=name).get_by_role("checkbox", name="toggle row").check()
    page.get_by_role("button", name="Compare", exact=True).click()
    expect(page.get_by_text("Comparing 2 Runs").first).to_be_visible()
    kinds = page.get_by_role("row").filter(has_text="model.kind")
    expect(kinds).to_contain_text(re.compile(r"bass.*seq2seq|seq2seq.*bass"))
    metrics = page.get_by_role("grid").last
    expect(metrics).to_contain_text(str(study[1].trials[0].counts["test"]["edges"]))

    parent = study[3]["tiny"].info.run_id
    experiment = study[3]["tiny"].info.experiment_id
    page.goto(
        re.sub("#.*", f"#/experiments/{experiment}/runs/{parent}/artifacts/report.html", address)
    )
    report = page.frame_locator("iframe")
    expect(report.get_by_text(study[1].verdict.text).first).to_be_visible()
    expect(report.locator("a[href]:visible")).to_have_count(0)
