"""Each fault strikes in mid-work. Afterwards the results must be those of an unbroken run."""

import json
import shutil
import subprocess
from contextlib import suppress

import pytest
import torch

from orchestrator.data.downloads import spacy_model
from tests.cluster.servers import MLFLOW, kill, until
from tests.orchestrator.studies import mlflow_runs, plan_of, run_here, write_experiment

CORPUS = {"sizes": (128 * 8, 6, 128 * 6), "sentences": 1}
STEPS, INTERVAL = 200, 20
LONE_WORKER = "ray::ImplicitFunc"  # Tune's own process
KEYS = {
    "corpus": CORPUS,
    "data__keep_overlap": True,  # there are only so many stories of one sentence
    "train__steps": STEPS,
    "train__checkpoint_every": INTERVAL,
    "evaluate__baselines": ["lead", "oracle"],
    "resources": {"train": {"cpus": 1}},
}


def outcome(runs):
    trial = runs / "tiny/trials/bass"
    return [
        (trial / name).read_bytes() for name in ("predictions.jsonl", "model/model.safetensors")
    ]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, backbones):
    folder = tmp_path_factory.mktemp("unbroken")
    torch.set_num_threads(1)  # as each worker has
    run_here(write_experiment(folder, backbones("bart"), **KEYS))
    assert outcome(folder / "runs")[0].count(b"\n") == CORPUS["sizes"][2]
    return outcome(folder / "runs")


def commits(runs, product="*"):
    """Each manifest names a unique folder, so work that is done again changes it."""
    found = {}
    with suppress(FileNotFoundError):  # a checkpoint is pruned meanwhile
        for file in runs.glob(f"cache/{product}/**/manifest.json"):
            found |= {} if "training" in file.parts else {file: file.read_bytes()}
    return found


def are_kept(earlier, runs):
    """A shard's commit is as it was, unless its stage has since been finished and packed."""
    now = commits(runs)
    return all(
        now[file] == content if file in now else file.parents[1] / "pack/manifest.json" in now
        for file, content in earlier.items()
    )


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
    """Stops the worker when it has begun a checkpoint, after two others, and not finished it."""
    driver.until(lambda: len(checkpoints(runs)) == 2, "two checkpoints", pause=0.005)
    (worker,) = cluster.processes(LONE_WORKER)
    (checkpoint_dir,) = runs.glob("cache/training/*")
    while True:
        begun = checkpoint_dir / f"step-{checkpoints(runs)[-1] + INTERVAL}"
        driver.until(begun.exists, "a checkpoint", pause=0)
        worker.suspend()
        if not (begun / "manifest.json").exists():
            return worker
        worker.resume()


def test_the_driver_is_killed_in_each_stage(cluster, experiment, tmp_path, unbroken):
    file, runs, kept = experiment(**KEYS), tmp_path / "runs", {}
    for product in "examples", "annotations", "encoded", "models", "predictions", "scores":
        driver = cluster.run(file)
        if product == "models":
            worker = frozen_in_a_checkpoint(cluster, driver, runs)
            kill([driver, worker])
            before, last = checkpoints(runs)[-2:]
            halve(next(runs.glob(f"cache/training/*/step-{last}/*/model.safetensors")))
        else:
            driver.until(
                lambda p=product, k=kept: commits(runs, p).keys() - k, product, pause=0.005
            )
            driver.kill()
        until(lambda: not cluster.processes("ray::MapWorker"), "its actors to end")
        stages = [stage for stage in plan_of(file).stages() if stage.product == product]
        assert not all(stage.done(plan_of(file).store) for stage in stages), "killed too late"
        assert are_kept(kept, runs)
        kept = commits(runs)
        if product == "annotations":
            manifest = next(iter(commits(runs, product)))
            halve(next(manifest.parent.glob("*/rows.parquet")))
            del kept[manifest]

    cluster.run(file).results()
    assert are_kept(kept, runs) and outcome(runs) == unbroken
    assert first_step(file) == before + 1
    assert_one_run_each(runs)


def test_the_run_outlives_an_actor_a_worker_a_node_and_the_mlflow_server(
    cluster, experiment, empty_database, tmp_path, unbroken
):
    file, runs = experiment(**KEYS, tracking_uri=MLFLOW), tmp_path / "runs"
    database = shutil.copy(empty_database, tmp_path / "db")
    server, driver = cluster.start_mlflow(database), cluster.run(file)
    driver.until(lambda: commits(runs, "annotations"), "a parsed shard", pause=0.005)
    kill(cluster.processes("ray::MapWorker")[:1])
    assert len(commits(runs, "annotations")) < 15

    driver.until(lambda: len(checkpoints(runs)) == 2, "two checkpoints", pause=0.005)
    (worker,) = cluster.processes(LONE_WORKER)
    worker.kill()
    server.end()
    kept, saved = commits(runs), checkpoints(runs)[-1]

    driver.until(lambda: commits(runs, "predictions"), "a decoded shard", pause=0.005)
    assert cluster.processes("ray::MapWorker", cluster.node)
    cluster.node.end()
    driver.results()
    assert "MLflow is not up to date" in driver.said()
    assert are_kept(kept, runs) and outcome(runs) == unbroken
    assert first_step(file) == saved + 1

    server = cluster.start_mlflow(database)
    cluster.run(file).results()
    assert_one_run_each(MLFLOW)
    server.end()


def test_a_full_disk_ends_the_run_and_two_runs_together_complete_it(
    experiment, tmp_path, unbroken, cluster
):
    file, runs = experiment(**KEYS), tmp_path / "runs"
    database = (runs / "mlflow.db").read_bytes()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", runs], check=True)
    try:
        (runs / "mlflow.db").write_bytes(database)
        driver = cluster.run(file)
        driver.until(lambda: commits(runs, "encoded"), "an encoded shard", pause=0.005)
        with pytest.raises(OSError, match="No space"):
            (runs / "filler").write_bytes(bytes(64 << 20))
        assert driver.wait(600) == 1
        assert "No space left" in driver.said() and "Traceback" not in driver.said()

        (runs / "filler").unlink()
        kept = commits(runs)
        for driver in [cluster.run(file), cluster.run(file)]:
            driver.results()
        assert are_kept(kept, runs) and outcome(runs) == unbroken
        assert_one_run_each(runs)
    finally:
        subprocess.run(["umount", "--lazy", runs], check=True)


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


def test_documents_that_crash_or_stall_the_parser_keep_their_place(cluster, experiment, tmp_path):
    (cluster.folder / "brittle.py").write_text(BRITTLE.format(model=spacy_model("en_core_web_sm")))
    (cluster.folder / "brittle-1.dist-info").mkdir()
    (cluster.folder / "brittle-1.dist-info/METADATA").write_text("Name: brittle\nVersion: 1\n")
    file = experiment(graph__parser_model="brittle", resources__annotate__timeout_seconds=3)
    texts = ["A mill opened.", "The trains crash.", "The talks stall.", "A bakery closed."]
    rows = [json.dumps({"id": text, "text": text, "summary": text}) for text in texts]
    (tmp_path / "corpus/test.jsonl").write_text("\n".join(rows))
    (trial,) = cluster.run(file).results()["trials"]
    names = "examples", "empty_graphs", "unparsed_blocks", "timed_out_blocks"
    assert [trial["counts"]["test"][name] for name in names] == [4, 2, 2, 1]
    lines = (tmp_path / "runs/tiny/trials/bass/predictions.jsonl").read_text().splitlines()
    assert [json.loads(line)["id"] for line in lines] == texts
