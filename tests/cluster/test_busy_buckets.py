"""A bucket that is slow to answer, or refuses for a while."""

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
