"""`ray job submit`, as docs/clusters.md describes it."""

import json
import re
import shutil
from pathlib import Path

from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.store.cache_store import Store
from tests.cluster.buckets import start_s3
from tests.cluster.servers import MLFLOW, process_tree, until
from tests.cluster.test_faults import checkpoints, first_step
from tests.orchestrator.studies import fill_cache, mlflow_runs

SECRET = "opensesame"
USER_CODE = """
import torch
from nets import Bass

def pairs(documents):
    return {"nodes": [{"spans": [[0, 0, n]]} for n in (1, 2)], "edges": [[0, 1]]}

class Halved(Bass):
    def __init__(self, architecture):
        super().__init__(architecture)
        self.unused = torch.nn.Linear(2, 2)

    def propagate(self, nodes, graph):
        return (nodes + graph.adjacency(nodes)) / 2

def letters(summary, references, documents):
    return torch.tensor(len(summary))
"""


def test_a_sweep_on_two_nodes_with_s3_and_an_mlflow_server(
    cluster, experiment, empty_database, tmp_path, monkeypatch
):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    bucket = start_s3(cluster, secret=SECRET)
    servers = bucket.server, cluster.start_mlflow(shutil.copy(empty_database, tmp_path / "db"))
    storage = bucket.uri("runs")
    user_file = tmp_path / "mine.py"
    user_file.write_text(USER_CODE)
    components = {"graph.builder": "mine.py:pairs", "model.kind": "mine.py:Halved"}
    file = experiment(
        evaluate__metrics=["rouge", "mine.py:letters"],
        storage=storage,
        tracking_uri=MLFLOW,
        sweep={"variants": {"full": components, "no-graph": {"model.kind": "seq2seq"}}},
        train__workers=2,
        train__checkpoint_every=2,
        resources={"train": {"cpus": 1}},
    )
    job = cluster.submit("sweep", file)
    job.until(lambda: Store(storage).exists("cache/examples"), "the examples", pause=0.3)
    user_file.unlink()  # no node has it now, as none would on another machine
    for node in cluster.head, cluster.node:
        job.until(
            lambda node=node: cluster.processes("RayTrainWorker", node), "a worker", pause=0.3
        )
    assert job.wait(600) == 0, job.output()

    folder = RunFolder(Store(storage), "tiny")
    trials = folder.results().trials
    assert [(t.status, t.training.workers) for t in trials] == [("done", 2)] * 2
    lengths = list(map(len, folder.summaries("full")))
    assert len(lengths) == 8 and trials[0].metrics["letters"] == sum(lengths) / 8
    assert trials[0].counts["test"]["nodes"] == 2 * 8
    assert folder.store.read("tiny/trials/full/model/code/model/mine.py") == USER_CODE.encode()
    assert "model.safetensors" in folder.store.children("tiny/trials/full/model")
    client, runs = mlflow_runs(MLFLOW)
    assert [run.info.status for run in runs] == ["FINISHED"] * 3
    parent = next(run.info.run_id for run in runs if run.info.run_name == "tiny")
    assert "report.html" in [artifact.path for artifact in client.list_artifacts(parent)]

    files = "experiment.yaml", "results.json", "report.html", "trials/full/config.yaml"
    written = [folder.store.read(f"tiny/{name}") for name in files]
    written += (tmp_path / "db").read_bytes(), job.output().encode()
    assert not any(SECRET.encode() in content for content in written)
    for server in servers:
        server.end()


def test_jobs_keep_the_users_home_and_only_the_dashboard_has_another(running):
    job = running.job("submit", "--", "python", "-c", "import os; print(os.environ['HOME'] + '!')")
    assert job.wait(300) == 0 and f"{Path.home()}!" in job.output()
    (dashboard,) = (
        p for p in process_tree(running.head) if "dashboard.py" in " ".join(p.cmdline())
    )
    # A process's check changes to its environment show only in its children's.
    (home,) = {child.environ()["HOME"] for child in dashboard.children() if child.environ()}
    assert (Path(home) / "ray_bootstrap_config.yaml").exists()


def test_a_relative_storage_is_refused_in_a_job(cluster, experiment):
    job = cluster.submit("relative", experiment(), "storage=runs")
    assert job.wait(300) != 0 and "which Ray deletes. Set storage to" in job.output()


def test_a_storage_that_is_local_to_each_node_is_refused(cluster, experiment, tmp_path):
    """Each process has a /proc/self/cwd, and the nodes' is not the driver's."""
    command = [
        "python",
        "-m",
        "orchestrator",
        "run",
        experiment(),
        "storage=/proc/self/cwd/runs-here",
    ]
    driver = cluster.start(*command, cwd=tmp_path, RAY_ADDRESS="127.0.0.1:6379")
    assert driver.wait(300) == 2 and "is not shared with node" in driver.output()


def test_a_request_that_can_never_be_met_fails_before_any_work(cluster, experiment, tmp_path):
    driver = cluster.run(experiment(), "resources.decode.cpus=2")
    assert driver.wait(300) == 2
    assert re.search(r"the cluster is (2|1 × \(1 CPU.* and 1) × \(1 CPU", driver.output())
    assert not (tmp_path / "runs/cache/examples").exists()


def test_a_job_outlives_a_worker_stops_whole_and_a_waiting_run_says_why(
    cluster, experiment, tmp_path
):
    file = experiment(model__kind="seq2seq", resources={"train": {"cpus": 1}})
    keys = "train.steps=999999", "train.workers=2"
    fill_cache(file, until="encode")
    job = cluster.submit("endless", file, *keys, "train.checkpoint_every=5")
    job.until(lambda: checkpoints(tmp_path / "runs"), "a checkpoint")
    cluster.processes("RayTrainWorker")[0].kill()
    job.until(lambda: first_step(file, *keys) > 5, "Ray Train to resume", pause=1)
    second = cluster.run(file, "name=second", "train.steps=1")
    second.until(lambda: "waiting for 1 × (1 CPU)" in second.output(), "a word", pause=0.5)
    job.until(lambda: len(mlflow_runs(tmp_path / "runs")[1]) == 2, "its runs", pause=1)

    assert cluster.job("stop", "endless").wait(300) == 0
    assert [run.info.status for run in mlflow_runs(tmp_path / "runs")[1]] == ["KILLED"] * 2
    assert second.results()["trials"][0]["status"] == "done"
    until(lambda: not cluster.processes("RayTrainWorker"), "the workers to end", pause=0.2)


def test_the_doctor_checks_the_cluster_and_says_what_to_do_about_each_fault(
    cluster, experiment, closed_port
):
    server = f"http://127.0.0.1:{closed_port}"
    file = experiment(train__workers=2, resources={"train": {"cpus": 1}}, tracking_uri=server)
    command = ["python", "-m", "orchestrator", "doctor", file, "--json"]
    doctor = cluster.start(
        *command, RAY_ADDRESS="127.0.0.1:6379", MLFLOW_HTTP_REQUEST_MAX_RETRIES="0"
    )
    assert doctor.wait(600) == 1, doctor.output()
    checks = json.loads(doctor.printed.read_text())["checks"]
    passed = [check["check"] for check in checks if check["ok"]]
    assert passed == ["storage", "cluster", "resources", "storage", "parser", "step", "all-reduce"]
    (failed,) = (check for check in checks if not check["ok"])
    assert "Check tracking_uri" in failed["detail"]  # no server is listening
