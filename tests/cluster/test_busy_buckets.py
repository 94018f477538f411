"""A bucket that is slow to answer, or refuses for a while."""

import hashlib
import time
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest

from orchestrator.stages.checkpoints import Checkpoints
from orchestrator.stages.progress_writer import ProgressWriter
from orchestrator.store import retries
from orchestrator.store.cache_store import Store
from tests.cluster.bucket_proxy import Response
from tests.orchestrator.studies import fill_cache, plan_of


def put(store, name, text):
    with store.commit(name) as draft:
        (draft.folder / "file").write_text(text)
        draft.metadata["text"] = text


@pytest.fixture
def before_next_get(s3, monkeypatch):
    """Runs an action after a reader has asked for a file's size, and before it gets the bytes."""
    actions, answer = [], s3.proxy.forward

    def interrupted(request):
        if "range" in request.headers and actions:
            actions.pop()()
        return answer(request)

    monkeypatch.setattr(s3.proxy, "respond", interrupted)
    yield actions.append
    assert not actions


@pytest.mark.parametrize("new", [b"short", b"longer than the first one"])
def test_a_file_that_is_replaced_during_a_read_is_read_whole(s3, before_next_get, new):
    store = Store(s3.uri("replaced"))
    for read, wanted in (store.read, new), (store.checksum, hashlib.sha256(new).hexdigest()):
        store.write("file", b"the first one")
        before_next_get(lambda: store.write("file", new))
        assert read("file") == wanted
    before_next_get(lambda: store.remove("file"))
    assert store.read("file") is None


def test_an_entry_that_is_replaced_during_a_read_is_still_there(s3, before_next_get):
    store, name = Store(s3.uri("recommitted")), "cache/encoded/key/00000"
    put(other := Store(store.location), name, "first")
    before_next_get(lambda: put(other, name, "the second"))
    assert store.require(name).metadata == {"text": "the second"}
    before_next_get(lambda: put(other, name, "the third, and longer"))
    assert store.entries("cache/encoded/key", [name])[0]


def test_a_large_file_takes_no_more_requests_than_a_small_one(bucket):
    store, requests = Store(bucket.uri()), []
    for content in bytes(10), bytes(2**21):
        store.write("file", content)
        bucket.proxy.answered.clear()
        assert store.read("file") == content
        assert store.checksum("file") == hashlib.sha256(content).hexdigest()
        requests.append(len(bucket.proxy.answered))
    assert requests[0] == requests[1]


def test_requests_to_resume_do_not_grow_with_the_shards(s3, experiment, monkeypatch):
    requests = []
    for size in 12, 2:
        monkeypatch.setattr("orchestrator.stages.read.SHARD_EXAMPLES", size)
        file = experiment(storage=s3.uri(f"resumed-{size}"), model__kind="seq2seq")
        for _ in range(2):
            fill_cache(file, until="encode")
        s3.proxy.answered.clear()
        assert fill_cache(file, until="encode").work() == {}
        requests.append(len(s3.proxy.answered))
    assert requests[1] <= requests[0] + 3  # a heartbeat may fall within either


def test_a_training_outlasts_refusals_with_the_same_weights(s3, experiment, monkeypatch):
    def weights(*overrides):
        fill_cache(file, *overrides, until="train")
        plan = plan_of(file, *overrides)
        return plan.store.load(plan.store.require(plan.trials[0].train.folder), "model.safetensors")

    file, save = experiment(model__kind="seq2seq", train__checkpoint_every=3), Checkpoints.save
    undisturbed = weights()
    # pyarrow alone gives up after 6 s.
    monkeypatch.setattr(Checkpoints, "save", lambda *args: s3.proxy.refuse_for(8) or save(*args))
    assert weights(f"storage={s3.uri('refused')}") == undisturbed
    assert s3.proxy.refused


def test_each_kind_of_request_to_gcs_is_retried(proxied, tmp_path):
    def refuse_the_first(request):
        key = request.method, request.path.partition("upload_id")[0]
        if key in seen:
            return gcs.proxy.forward(request)
        seen.add(key)
        return Response(503, {}, b"")

    gcs, seen = proxied("gs"), set()
    gcs.proxy.respond = refuse_the_first
    store = Store(f"{gcs.uri()}&retry_limit_seconds=0.02")  # so Google's client gives up at once
    for content in b"text", b"next":
        seen.clear()
        store.write("a/file", content)
        assert store.read("a/file") == content
    store.copy("a/file", "a/copy")
    assert store.children("a") == ["copy", "file"] and store.read("a/copy") == b"next"
    assert not store.exists("missing")
    store.remove("a")
    assert store.files("") == {}


def test_an_address_that_does_not_answer_is_not_retried(servers, closed_port, monkeypatch):
    uri = replace(servers("gs"), port=closed_port).uri("runs")
    monkeypatch.setattr(
        retries, "time", SimpleNamespace(monotonic=time.monotonic, sleep=pytest.fail)
    )
    with pytest.raises(OSError, match="connect"):
        Store(f"{uri}&retry_limit_seconds=0.1").exists("cache")


def test_progress_holds_up_no_step_and_the_last_record_stays(s3, experiment, monkeypatch):
    monkeypatch.setattr("orchestrator.stages.progress_writer.WRITE_SECONDS", -1)
    plan = plan_of(experiment(storage=s3.uri("notes")))
    train, store = plan.trials[0].train, plan.store
    with closing(ProgressWriter(train, store)) as writer:
        s3.proxy.busy_until = float("inf")
        writer.write_in_background({"step": 1})
        assert not writer.is_due
        s3.proxy.busy_until = time.monotonic()
        writer.write({"step": 2})
    assert train.record(store) == {"step": 2}
