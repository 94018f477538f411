"""What a run leaves in its folder, in the cache and in MLflow."""

import json
import shutil

import pytest

from orchestrator import load_results
from tests.orchestrator.studies import command, fill_cache, mlflow_runs, plan_of, run_here

VARIANTS = {"variants": {"full": {}, "no-graph": {"model.kind": "seq2seq"}}}


def rows(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def test_the_folder_of_results(experiment, tmp_path):
    tests = {"short": {"path": "corpus/validation.jsonl", "protocol": "duc2004"}}
    file = experiment(corpus={"documents": 3}, sweep=VARIANTS, data__tests=tests)
    results, _ = run_here(file)
    folder = tmp_path / "runs/tiny"
    stored = json.loads((folder / "results.json").read_text())
    assert stored == json.loads(json.dumps(results.to_json()))
    assert "rougeLsum" in stored["baselines"]["lead"] and stored["comparisons"]

    trial, path = stored["trials"][0], folder / "trials/full"
    assert (trial["name"], trial["status"], trial["path"]) == ("full", "done", str(path))
    assert trial["counts"]["train"]["truncated_sources"] == 24
    losses = trial["training"]["loss_without_graph"], trial["training"]["loss_with_random_nodes"]
    assert len({*losses, min(loss for _, loss in trial["training"]["validation"])}) == 3
    assert json.loads((path / "model/model.json").read_text())["augmentation"]["nodes"] == "parsed"
    assert [row["id"] for row in rows(path / "predictions.jsonl")] == [
        f"test-{n}" for n in range(8)
    ]
    assert len(rows(path / "tests/short/predictions.jsonl")) == 6
    assert "duc2004" in json.loads((path / "tests/short/metrics.json").read_text())["signature"]
    each = [row["rouge1"] for row in rows(folder / "baselines/lead/scores.jsonl")]
    assert sum(each) / 8 == pytest.approx(stored["baselines"]["lead"]["rouge1"])

    assert len({file.stat().st_mode for file in (path / "model").iterdir()}) == 1

    keys = [trial.key for trial in plan_of(file).trials]
    assert [trial.key for trial in plan_of(folder / "experiment.yaml").trials] == keys
    assert [trial.key for trial in plan_of(path / "config.yaml").trials] == keys[:1]

    frame = load_results(folder)
    assert list(frame.index) == ["full", "no-graph", "lead"]
    assert frame.loc["full", "model.omega"] == 0.9 and frame.loc["lead", "short.rouge1"] > 0


def test_mlflow_has_one_run_for_each_trial_however_often_it_is_run(experiment, tmp_path):
    file = experiment(sweep=VARIANTS)
    results, _ = run_here(file)
    run_here(file)
    client, runs = mlflow_runs(tmp_path / "runs")
    by_name = {run.info.run_name: run for run in runs}
    assert len(runs) == 3 and {run.info.status for run in runs} == {"FINISHED"}
    full, parent = by_name["full"], by_name["tiny"].info.run_id
    assert full.data.tags["mlflow.parentRunId"] == parent
    assert full.data.params["model.omega"] == "0.9"
    assert full.data.metrics["rouge1"] == results.trials[0].metrics["rouge1"]
    assert [point.step for point in client.get_metric_history(full.info.run_id, "loss")] == [
        1,
        2,
        3,
        4,
    ]
    assert "report.html" in [artifact.path for artifact in client.list_artifacts(parent)]


def test_a_test_set_without_references_is_decoded_and_not_scored(experiment, tmp_path):
    file = experiment()
    (tmp_path / "corpus/test.jsonl").write_text('{"text": "The council opened a bridge."}\n')
    (trial,) = run_here(file)[0].trials
    assert trial.status == "done" and "rouge1" not in trial.metrics
    assert len(rows(tmp_path / "runs/tiny/trials/bass/predictions.jsonl")) == 1


def test_secrets_reach_no_file(experiment, tmp_path, monkeypatch):
    file = experiment(sweep={"variants": {"a": {"model.dropout": "${oc.env:RATE}"}}})
    monkeypatch.setenv("RATE", "0.123456")
    run_here(file)
    written = [tmp_path / "runs/mlflow.db", *(tmp_path / "runs/tiny").glob("*.*")]
    written += (tmp_path / "runs/tiny/trials/a").glob("*.*")
    assert not [file for file in written if b"0.123456" in file.read_bytes()]
    assert "${oc.env:RATE}" in (tmp_path / "runs/tiny/experiment.yaml").read_text()


def test_pruning_keeps_what_an_experiment_uses_and_nothing_else(experiment, tmp_path):
    def cache(*options):
        return command("cache", tmp_path / "runs", *options)

    file = experiment()
    fill_cache(file)
    fill_cache(file, "name=other", "seed=2")
    assert not cache("--prune")["pruned"]
    shutil.rmtree(tmp_path / "runs/other")
    unused = [entry for entry in cache()["entries"] if not entry["used_by"]]
    assert [entry["product"] for entry in unused] == ["models", "predictions", "scores", "status"]
    assert cache("--prune")["pruned"] == unused
    assert fill_cache(file).work() == {}
    assert fill_cache(file, "seed=2").work() == {"models": 1, "predictions": 1, "scores": 1}
