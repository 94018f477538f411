"""History and pruning on S3, which has no rename and no real folders."""

from contextlib import closing

import pytest

from orchestrator import load_results
from orchestrator.storage.store import Store
from tests.cluster.servers import S3_PORT, Cluster
from tests.orchestrator.execution.test_kills import (
    check_every_kill,
    short_report,  # noqa: F401
)
from tests.orchestrator.studies import command, plan_of, run_here

QUERY = f"?scheme=http&endpoint_override=127.0.0.1:{S3_PORT}&region=us-east-1"
RUNS = "s3://key:secret@bucket/runs"


@pytest.fixture
def store(tmp_path_factory, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("BASSLINE_CACHE", str(tmp_path / "cache"))
    with closing(Cluster(tmp_path_factory.mktemp("servers"))) as servers:
        servers.start_s3()
        Store(f"{RUNS}{QUERY}&allow_bucket_creation=true").system.create_dir("bucket")
        yield Store(RUNS + QUERY)


def test_history_opens_after_pruning_and_the_users_file_stays(store, experiment):
    file = experiment(storage=store.location, model__kind="seq2seq")
    (first,) = run_here(file)[0].trials
    weights = store.read("tiny/trials/seq2seq/model/model.safetensors")
    store.write("tiny/figures/mine.png", b"mine")
    run_here(file, "sweep.variants.other={train.steps: 2}", "data.test.limit=2")
    assert store.children("tiny/trials") == ["other"]

    listed = command("cache", store.location, "--prune")
    assert listed["pruned"] and [each["path"] for each in listed["history"]] == ["tiny/history/1"]
    earlier = f"{RUNS}/tiny/history/1{QUERY}"
    assert load_results(earlier).loc["seq2seq", "rouge1"] == first.metrics["rouge1"]
    store.remove("tiny/history/1/report.html")
    command("report", earlier)
    assert b"test-7" in store.read("tiny/history/1/report.html")
    assert store.read("tiny/history/1/trials/seq2seq/model/model.safetensors") == weights
    assert store.read("tiny/figures/mine.png") == b"mine"


@pytest.mark.usefixtures("short_report")
def test_a_kill_leaves_the_earlier_results_readable(store, experiment):
    file = experiment(storage=store.location, model__kind="seq2seq")
    run_here(file)
    before = {name: store.read(name) for name in store.files("tiny")}
    results, _ = run_here(file, "train.steps=2")

    def restore():
        store.remove("tiny")
        for name, content in before.items():
            store.write(name, content)

    assert check_every_kill(plan_of(file, "train.steps=2"), results, restore, stride=7) > 25
