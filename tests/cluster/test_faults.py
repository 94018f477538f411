"""Real faults in mid-work. Afterwards the results must be those of an unbroken run.

tests/orchestrator/store/test_resuming.py kills a run in every stage, in process. The tests that
need no second node come first: on one node a run starts half as many processes.
"""

import json
import shutil
import subprocess
from contextlib import suppress

import pytest
import torch

from orchestrator.data.downloads import spacy_model
from tests.cluster.servers import MLFLOW, kill, until
from tests.orchestrator.store.test_resuming import are_kept, commits, outcome
from tests.orchestrator.studies import fill_cache, mlflow_runs, plan_of, run_here, write_experiment

CORPUS = {"sizes": (128 * 4, 6, 128 * 6), "sentences": 1}
SHARDS = 4 + 1 + 6
STEPS, INTERVAL = 120, 20
LONE_WORKER = "ray::ImplicitFunc"  # Tune's own process
KEYS = {
    "corpus": CORPUS,
    "data__keep_overlap": True,  # there are only so many stories of one sentence
    "train__steps": STEPS,
    "train__checkpoint_every": INTERVAL,
    "evaluate__baselines": [],  # they would take pools of their own
    "resources": {"train": {"cpus": 1}},
}
BRITTLE = """
import os
import spacy

@spacy.Language.component("brittle")
def brittle(doc):
    while "stall" in doc.text:
        pass
    return os.abort() if "crash" in doc.text else doc

def load(**settings):
    pipeline = spacy.load({model!r}, **settings)
    pipeline.add_pipe("brittle", first=True)
    return pipeline
"""


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, backbones):
    folder = tmp_path_factory.mktemp("unbroken")
    torch.set_num_threads(1)  # as each worker has
    run_here(write_experiment(folder, backbones("bart"), **KEYS))
    assert outcome(folder / "runs")[0].count(b"\n") == CORPUS["sizes"][2]
    return outcome(folder / "runs")


def checkpoints(runs):
    with suppress(FileNotFoundError):
        files = list(runs.glob("cache/training/*/step-*/manifest.json"))
        return sorted(int(file.parent.name.removeprefix("step-")) for file in files)
    return []


def first_step(file, *overrides):
    plan = plan_of(file, *overrides)
    return plan.trials[0].train.record(plan.store)["first_step"]


def halve(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def assert_one_run_each(tracking):
    client, runs = mlflow_runs(tracking)
    assert sorted((run.info.run_name, run.info.status) for run in runs) == [
        ("bass", "FINISHED"),
        ("tiny", "FINISHED"),
    ]
    child = next(run.info.run_id for run in runs if run.info.run_name == "bass")
    assert [p.step for p in client.get_metric_history(child, "loss")] == [*range(1, STEPS + 1)]


def frozen_in_a_checkpoint(cluster, driver, runs):
    """Suspend the worker when it has begun a checkpoint, after two others, and not finished it."""
    driver.until(lambda: len(checkpoints(runs)) >= 2, "two checkpoints", pause=0.02)
    (worker,) = cluster.processes(LONE_WORKER)
    (checkpoint_dir,) = runs.glob("cache/training/*")
    while True:
        begun = checkpoint_dir / f"step-{checkpoints(runs)[-1] + INTERVAL}"
        driver.until(begun.exists, "a checkpoint", pause=0)
        worker.suspend()
        if not (begun / "manifest.json").exists():
            return worker
        worker.resume()


def test_documents_that_crash_or_stall_the_parser_keep_their_place(running, experiment, tmp_path):
    (running.folder / "brittle.py").write_text(BRITTLE.format(model=spacy_model("en_core_web_sm")))
    (running.folder / "brittle-1.dist-info").mkdir()
    (running.folder / "brittle-1.dist-info/METADATA").write_text("Name: brittle\nVersion: 1\n")
    file = experiment(graph__parser_model="brittle", resources__annotate__timeout_seconds=3)
    texts = ["A mill opened.", "The trains crash.", "The talks stall.", "A bakery closed."]
    rows = [json.dumps({"id": text, "text": text, "summary": text}) for text in texts]
    (tmp_path / "corpus/test.jsonl").write_text("\n".join(rows))
    (trial,) = running.run(file).results()["trials"]
    names = "examples", "empty_graphs", "unparsed_blocks", "timed_out_blocks"
    assert [trial["counts"]["test"][name] for name in names] == [4, 2, 2, 1]
    lines = (tmp_path / "runs/tiny/trials/bass/predictions.jsonl").read_text().splitlines()
    assert [json.loads(line)["id"] for line in lines] == texts


def test_the_driver_is_killed_in_a_pool_and_in_a_checkpoint(
    running, experiment, tmp_path, unbroken
):
    file, runs = experiment(**KEYS), tmp_path / "runs"
    fill_cache(file, until="read")
    driver = running.run(file)
    driver.until(lambda: commits(runs, "annotations"), "a parsed shard", pause=0.02)
    driver.kill()
    until(lambda: not running.processes("ray::MapWorker"), "its actors to end", pause=0.2)
    assert len(commits(runs, "annotations")) < SHARDS, "killed too late"
    kept, damaged = commits(runs), next(iter(commits(runs, "annotations")))
    halve(next(damaged.parent.glob("*/rows.parquet")))
    del kept[damaged]

    driver = running.run(file)
    kill([driver, frozen_in_a_checkpoint(running, driver, runs)])
    assert not commits(runs, "models"), "killed too late"
    before, last = checkpoints(runs)[-2:]
    halve(next(runs.glob(f"cache/training/*/step-{last}/*/model.safetensors")))
    assert are_kept(kept, runs)
    kept = commits(runs)

    running.run(file).results()
    assert are_kept(kept, runs) and outcome(runs) == unbroken
    assert first_step(file) == before + 1
    assert_one_run_each(runs)


def test_the_run_outlives_an_actor_a_worker_a_node_and_the_mlflow_server(
    cluster, experiment, empty_database, tmp_path, unbroken
):
    keys = KEYS | {"evaluate__baselines": ["lead", "oracle"], "tracking_uri": MLFLOW}
    file, runs = experiment(**keys), tmp_path / "runs"
    database = shutil.copy(empty_database, tmp_path / "db")
    fill_cache(file, until="read")
    server, driver = cluster.start_mlflow(database), cluster.run(file)
    driver.until(lambda: commits(runs, "annotations"), "a parsed shard", pause=0.02)
    kill(cluster.processes("ray::MapWorker")[:1])
    assert len(commits(runs, "annotations")) < SHARDS

    driver.until(lambda: len(checkpoints(runs)) >= 2, "two checkpoints", pause=0.02)
    (worker,) = cluster.processes(LONE_WORKER)
    worker.kill()
    server.end()
    kept, saved = commits(runs), checkpoints(runs)[-1]

    driver.until(lambda: commits(runs, "predictions"), "a decoded shard", pause=0.02)
    assert cluster.processes("ray::MapWorker", cluster.node)
    cluster.node.end()
    driver.results()
    assert "MLflow is not up to date" in driver.output()
    assert are_kept(kept, runs) and outcome(runs) == unbroken
    assert first_step(file) == saved + 1

    server = cluster.start_mlflow(database)
    assert run_here(file)[1].work() == {}
    assert_one_run_each(MLFLOW)
    server.end()


def test_a_full_disk_ends_the_run_and_two_runs_together_complete_it(
    experiment, tmp_path, unbroken, cluster
):
    # With one actor each, the two runs work on a stage at the same time.
    pools = {phase: {"actors": 1} for phase in ("encode", "decode", "score")}
    file, runs = experiment(**KEYS | {"resources": KEYS["resources"] | pools}), tmp_path / "runs"
    database = (runs / "mlflow.db").read_bytes()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", runs], check=True)
    try:
        (runs / "mlflow.db").write_bytes(database)
        fill_cache(file, until="annotate")
        driver = cluster.run(file)
        driver.until(lambda: commits(runs, "encoded"), "an encoded shard", pause=0.02)
        with pytest.raises(OSError, match="No space"):
            (runs / "filler").write_bytes(bytes(64 << 20))
        assert driver.wait(600) == 1
        assert "No space left" in driver.output() and "Traceback" not in driver.output()

        (runs / "filler").unlink()
        kept = commits(runs)
        for driver in [cluster.run(file), cluster.run(file)]:
            driver.results()
        assert are_kept(kept, runs) and outcome(runs) == unbroken
        assert_one_run_each(runs)
    finally:
        subprocess.run(["umount", "--lazy", runs], check=True)
