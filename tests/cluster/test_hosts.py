"""`make test-hosts`: a sweep on three hosts that share only a bucket and an MLflow server."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from orchestrator.data.downloads import spacy_model
from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.store.cache_store import Store
from orchestrator.store.fingerprints import cache_folder
from tests.cluster.buckets import start_s3
from tests.cluster.hosts import GATEWAY, Host, start_bridge, start_postgres
from tests.cluster.servers import MLFLOW_PORT, ROOT, Cluster
from tests.orchestrator.studies import mlflow_runs, write_experiment

MLFLOW = f"http://{GATEWAY}:{MLFLOW_PORT}"
STEPS = 60
NODE = "--address=10.9.0.2:6379", "--num-cpus=1"


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    start_bridge()
    with closing(Cluster(tmp_path)) as servers:
        yield servers


def provision(host, backbone):
    """Give a host its own copies of what it would download."""
    model = Path(spacy_model("en_core_web_sm")).relative_to(cache_folder()).parts[0]
    shutil.copytree(cache_folder() / model, host.disk / "cache" / model)
    shutil.copytree(backbone, host.disk / "backbone")
    (host.disk / "home").mkdir()


def checkpointed(store):
    trainings = store.children("cache/training")
    steps = (step for key in trainings for step in store.children(f"cache/training/{key}"))
    return "step-20" in steps


def weights(store):
    trials = RunFolder(store, "tiny").results().trials
    assert [(trial.status, trial.training.workers) for trial in trials] == [("done", 2)] * 4
    folders = store.children("tiny/trials")
    return {name: store.read(f"tiny/trials/{name}/model/model.safetensors") for name in folders}


def test_a_sweep_ends_with_the_same_weights_when_a_host_is_cut_off_and_comes_back(
    cluster, backbones
):
    bucket = start_s3(cluster, host=GATEWAY)
    cluster.start_mlflow(start_postgres(cluster), host=GATEWAY)
    head, first, second = hosts = [Host(cluster, f"host{n}", n) for n in (2, 3, 4)]
    for host in hosts:
        provision(host, backbones("bart"))
    write_experiment(  # only the head has the corpus
        head.disk,
        "/tmp/backbone",
        tracking_uri=MLFLOW,
        train__steps=STEPS,
        train__workers=2,
        train__checkpoint_every=10,
        sweep={"grid": {"data.max_source_tokens": [24, 48], "model.omega": [0.5, 0.9]}},
    )
    private = [ROOT / "cluster/private.sh"]
    head.start_ray("--head", "--num-cpus=0", f"--dashboard-host={head.address}", through=private)
    for host in first, second:
        host.start_ray(*NODE)
    cluster.dashboard = f"http://{head.address}:8265"

    def submit(name):
        job = cluster.submit(name, "/tmp/tiny.yaml", f"storage={bucket.uri(name)}")
        return job, Store(bucket.uri(name))

    job, unbroken = submit("unbroken")
    assert job.wait(1800) == 0, job.output()
    expected = weights(unbroken)
    assert len(set(expected.values())) == 4

    job, broken = submit("broken")
    job.until(lambda: checkpointed(broken), "a checkpoint", seconds=900)
    assert [len(cluster.processes("RayTrainWorker", host.ray)) for host in hosts] == [0, 1, 1]
    second.set_cable("down")
    second.ray.wait(900)  # a node that has lost its head ends itself
    second.set_cable("up")
    second.start_ray(*NODE)
    assert job.wait(1800) == 0, job.output()

    assert weights(broken) == expected
    models = [broken.entry(f"cache/models/{key}") for key in broken.children("cache/models")]
    assert sum(model.metadata["first_step"] > 1 for model in models) == 1
    _, runs = mlflow_runs(MLFLOW)  # each job has a parent, and the two share their trials' runs
    assert [run.info.status for run in runs] == ["FINISHED"] * 6
    trials = [run for run in runs if "mlflow.parentRunId" in run.data.tags]
    assert len(trials) == 4 and all(run.data.metrics for run in trials)
