"""Finished predictions and scores take few files, and read as they did apart."""

import shutil

import pytest

from orchestrator.errors import StageError
from orchestrator.stages.stage import PoolStage
from orchestrator.store.cache_store import Store
from orchestrator.study.collecting import score_files
from tests.orchestrator.kills import killed_after
from tests.orchestrator.studies import (
    command,
    contents,
    fill_cache,
    plan_of,
    run_here,
    write_experiment,
)

SMALL_SHARDS = "orchestrator.stages.read.SHARD_EXAMPLES", 2


def unpacked(action, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PoolStage, "pack", lambda *_: None)
        return action(*arguments)


@pytest.fixture(scope="module")
def unpacked_cache(tmp_path_factory, backbones):
    folder = tmp_path_factory.mktemp("unpacked")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(*SMALL_SHARDS)
        unpacked(fill_cache, write_experiment(folder, backbones("bart"), model__kind="seq2seq"))
    return folder / "runs/cache"


@pytest.fixture
def file(experiment, unpacked_cache, tmp_path, monkeypatch):
    """An experiment whose every stage is in the cache, and none of them packed."""
    monkeypatch.setattr(*SMALL_SHARDS)
    shutil.copytree(unpacked_cache, tmp_path / "runs/cache")
    return experiment(model__kind="seq2seq")


def test_packing_changes_no_result_and_leaves_three_files_of_a_stage(file, tmp_path):
    unpacked(run_here, file)
    before = contents(tmp_path / "runs/tiny")
    assert len(contents(tmp_path / "runs/cache/predictions")) == 2 * 4 * 2
    assert run_here(file)[1].work() == {} and contents(tmp_path / "runs/tiny") == before
    assert len(contents(tmp_path / "runs/cache/predictions")) == 2 * 3
    assert command("cache", tmp_path / "runs", "--prune")["pruned"] == []
    assert run_here(file, "evaluate.metrics=[rouge,novel_ngrams]")[1].work() == {"scores": 2}


def test_a_reader_follows_a_shard_that_another_run_packs(file):
    plan = plan_of(file)
    score, store = plan.trials[0].scores["test"], plan.store
    assert score.done(store)  # which remembers where the shards lie
    before = score.values(Store(store.location))
    fill_cache(file)
    assert score.values(store) == before and fill_cache(file).work() == {}


@pytest.mark.parametrize("name", ["files.bin", "index.json"])
def test_a_damaged_pack_is_made_again(file, tmp_path, name):
    fill_cache(file)
    for pack in (tmp_path / "runs/cache/scores").rglob(name):
        pack.write_bytes(bytes(pack.stat().st_size))
    for _ in range(2) if name == "files.bin" else ():  # each shows only when it is read
        with pytest.raises(StageError, match=r"files\.bin is damaged"):
            run_here(file)
    results, executor = run_here(file)
    assert results.trials[0].status == "done" and set(executor.work()) == {"scores"}


@pytest.mark.parametrize("changes", [0, 1, 4])
def test_a_kill_while_packing_loses_nothing(file, changes):
    with killed_after(changes, within="cache/predictions") as kill:
        fill_cache(file)
    assert kill.struck and run_here(file)[1].work() == {}


def test_packed_summaries_follow_a_model_that_is_trained_again(file):
    fill_cache(file)
    plan = plan_of(file)
    model = plan.store.require(plan.trials[0].train.folder)
    with plan.store.checked_out(model) as folder, plan.store.commit(model.name) as draft:
        for name in model.files:
            (draft.folder / name).write_bytes((folder / name).read_bytes())
        (draft.folder / "other.txt").write_text("so that its checksum differs")
        draft.metadata.update(model.metadata)
    assert fill_cache(file).work() == {"predictions": 1}
    assert fill_cache(file).work() == {}


def test_only_new_scores_are_read_for_publishing(file, monkeypatch):
    run_here(file, "sweep.seeds=[1]")
    read, lines = set(), score_files._lines
    monkeypatch.setattr(score_files, "_lines", lambda s, *rest: read.add(s.key) or lines(s, *rest))
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr("orchestrator.study.collecting.analysis.compare")
        run_here(file, "sweep.seeds=[1]")
    assert not read
    run_here(file, "sweep.seeds=[1,2]")
    assert read == {plan_of(file, "seed=2").trials[0].scores["test"].key}
