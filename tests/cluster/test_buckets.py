"""Whole runs in a bucket, which has no rename and no real folders."""

import os
import signal
import subprocess
import sys

import pytest
import torch

from orchestrator import load_results
from orchestrator.store import file_store
from orchestrator.store.cache_store import Store
from tests.cluster.bucket_proxy import Response
from tests.orchestrator.studies import command, fill_cache, plan_of, run_here
from tests.orchestrator.study.test_kills import (
    check_every_kill,
    short_report,  # noqa: F401
)

WEIGHTS = "tiny/trials/seq2seq/model/model.safetensors"
RUN = """
import pathlib, sys
from tests.orchestrator.studies import run_here
run_here(pathlib.Path(sys.argv[1]))
"""


@pytest.fixture
def store(bucket):
    return Store(bucket.uri())


def test_history_opens_after_pruning_and_the_users_file_stays(bucket, store, experiment):
    file = experiment(storage=store.location, model__kind="seq2seq")
    (first,) = run_here(file)[0].trials
    weights = store.read(WEIGHTS)
    store.write("tiny/figures/mine.png", b"mine")
    run_here(file, "sweep.variants.other={train.steps: 2}", "data.test.limit=2")
    assert store.children("tiny/trials") == ["other"]

    listed = command("cache", store.location, "--prune")
    assert listed["pruned"] and [folder["path"] for folder in listed["history"]] == [
        "tiny/history/1"
    ]
    earlier = bucket.uri("runs/tiny/history/1")
    assert load_results(earlier).loc["seq2seq", "rouge1"] == first.metrics["rouge1"]
    store.remove("tiny/history/1/report.html")
    command("report", earlier)
    assert b"test-7" in store.read("tiny/history/1/report.html")
    assert store.read("tiny/history/1/trials/seq2seq/model/model.safetensors") == weights
    assert store.read("tiny/figures/mine.png") == b"mine"


@pytest.mark.usefixtures("short_report")
def test_a_kill_leaves_the_earlier_results_readable(s3, experiment):
    store = Store(s3.uri())
    file = experiment(storage=store.location, model__kind="seq2seq")
    run_here(file)
    before = {name: store.read(name) for name in store.files("tiny")}
    results, _ = run_here(file, "train.steps=2")

    def restore():
        store.remove("tiny")
        for name, content in before.items():
            store.write(name, content)

    assert check_every_kill(plan_of(file, "train.steps=2"), results, restore, stride=7) > 25


@pytest.mark.usefixtures("short_report")
def test_a_run_on_gcs_is_killed_and_resumes_from_its_checkpoint(proxied, experiment, tmp_path):
    def kill_in_the_third_checkpoint(request):
        if request.method == "POST" and "step-9%2Fmanifest.json" in request.path:
            run.kill()
            raise ConnectionError
        return gcs.proxy.forward(request)

    gcs, keys = proxied("gs"), {"train__steps": 12, "train__checkpoint_every": 3}
    file = experiment(storage=gcs.uri(), model__kind="seq2seq", **keys)
    gcs.proxy.respond = kill_in_the_third_checkpoint
    threads = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    run = subprocess.Popen([sys.executable, "-c", RUN, file], env=os.environ | threads)
    assert run.wait() == -signal.SIGKILL
    gcs.proxy.respond = gcs.proxy.forward

    assert "encoded" not in run_here(file)[1].work()
    plan = plan_of(file)
    assert plan.trials[0].train.record(plan.store)["first_step"] == 7
    assert plan.store.children(plan.trials[0].train.checkpoint_dir) == []
    fill_cache(file, on_disk := f"storage={tmp_path / 'runs'}", until="train")
    unbroken = plan_of(file, on_disk)
    entry = unbroken.store.require(unbroken.trials[0].train.folder)
    assert plan.store.read(WEIGHTS) == unbroken.store.load(entry, "model.safetensors")


@pytest.mark.usefixtures("short_report")
def test_a_model_that_is_too_large_for_one_copy_is_published(s3, experiment, monkeypatch):
    def limit_copies(request):
        if request.headers.get("x-amz-copy-source", "").endswith(".safetensors"):
            return Response(400, {}, b"<Error><Code>InvalidRequest</Code></Error>")
        return s3.proxy.forward(request)

    store, limit = Store(s3.uri()), 20_000
    s3.proxy.respond = limit_copies
    monkeypatch.setattr(file_store, "S3_COPY_BYTES", limit)
    file = experiment(storage=s3.uri(), model__kind="seq2seq")
    run_here(file)
    entry = store.require(plan_of(file).trials[0].train.folder)
    assert len(weights := store.read(WEIGHTS)) > limit
    assert weights == store.load(entry, "model.safetensors")
