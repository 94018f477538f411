"""A bucket that is slow to answer, or refuses for a while."""

import hashlib
import time
from contextlib import closing

import pytest

from benchmarks.slow_s3 import slow_s3
from orchestrator.stages.checkpoints import Checkpoints
from orchestrator.stages.notes import Notes
from orchestrator.storage.store import Store
from tests.orchestrator.studies import fill_cache, plan_of


@pytest.fixture(scope="module")
def s3(only_loopback):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with slow_s3() as server:
            yield server


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BASSLINE_CACHE", str(tmp_path / "cache"))


def put(store, name, text):
    with store.commit(name) as draft:
        (draft.folder / "file").write_text(text)
        draft.facts["text"] = text


def test_one_listing_finds_what_asking_for_each_entry_does(s3):
    uri, folder = s3.uri("listed"), "cache/encoded/key"
    names, writer = [f"{folder}/{n:05}" for n in range(6)], Store(uri)
    for name in names[:5]:
        put(writer, name, "first")
    for _ in range(2):  # the second time, this machine remembers the manifests
        assert Store(uri).entries(folder, names) == list(map(Store(uri).entry, names))
    put(writer, names[0], "again")
    writer.withdraw(names[1])
    writer.remove(f"{writer.require(names[2]).folder}/file")
    writer.write(f"{names[3]}/manifest.json", b"{")
    found = Store(uri).entries(folder, names)
    assert found == list(map(Store(uri).entry, names))
    assert [own and own.facts["text"] for own in found] == [
        "again",
        None,
        None,
        None,
        "first",
        None,
    ]


@pytest.fixture
def before_next_get(s3, monkeypatch):
    """Runs an action after a reader has asked for a file's size, and before it gets the bytes."""
    actions, answer = [], s3.moto

    def interrupted(environ, start):
        if "HTTP_RANGE" in environ and actions:
            actions.pop()()
        return answer(environ, start)

    monkeypatch.setattr(s3, "moto", interrupted)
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
    assert store.require(name).facts == {"text": "the second"}
    before_next_get(lambda: put(other, name, "the third, and longer"))
    assert store.entries("cache/encoded/key", [name])[0]


def test_a_large_file_takes_no_more_requests_than_a_small_one(s3):
    store, asked = Store(s3.uri("sizes")), []
    for content in bytes(10), bytes(2**21):
        store.write("file", content)
        before = s3.answered
        assert store.read("file") == content
        assert store.checksum("file") == hashlib.sha256(content).hexdigest()
        asked.append(s3.answered - before)
    assert asked[0] == asked[1]


def test_requests_to_resume_do_not_grow_with_the_shards(s3, experiment, monkeypatch):
    asked = []
    for size in 12, 2:
        monkeypatch.setattr("orchestrator.stages.read.SHARD_EXAMPLES", size)
        file = experiment(storage=s3.uri(f"resumed-{size}"), model__kind="seq2seq")
        for _ in range(2):
            fill_cache(file, until="encode")
        before = s3.answered
        assert fill_cache(file, until="encode").work() == {}
        asked.append(s3.answered - before)
    assert asked[1] <= asked[0] + 3  # a heartbeat may fall within either


def test_a_training_outlasts_refusals_with_the_same_weights(s3, experiment, monkeypatch):
    def weights(*overrides):
        fill_cache(file, *overrides, until="train")
        plan = plan_of(file, *overrides)
        return plan.store.load(plan.store.require(plan.trials[0].train.folder), "model.safetensors")

    file, save = experiment(model__kind="seq2seq", train__checkpoint_every=3), Checkpoints.save
    undisturbed = weights()
    monkeypatch.setattr(Checkpoints, "save", lambda *own: s3.refuse_for(3) or save(*own))
    assert weights(f"storage={s3.uri('refused')}") == undisturbed
    assert s3.refused > 3  # pyarrow alone gives up after three


def test_a_note_holds_up_no_step_and_the_last_one_stays(s3, experiment):
    plan = plan_of(experiment(storage=s3.uri("notes")))
    train, store = plan.trials[0].train, plan.store
    with closing(Notes(train, store)) as notes:
        s3.busy_until = float("inf")
        notes.exchange({"step": 1})
        assert not notes.is_idle
        s3.busy_until = time.monotonic()
        notes.write({"step": 2})
    assert train.record(store) == {"step": 2}
