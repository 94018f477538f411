"""What is stored under a fingerprint was made from the files that had it."""

import os
import shutil
import time

import pytest

from orchestrator.data.corpus import Corpus
from orchestrator.data.downloads import spacy_model
from orchestrator.errors import StageError
from orchestrator.stages import read
from orchestrator.store.fingerprints import file_hash
from orchestrator.study.callbacks import Callback
from orchestrator.study.run import run_until
from tests.orchestrator.studies import (
    InProcessExecutor,
    contents,
    fill_cache,
    plan_of,
    run_here,
    run_on,
)


def change_a_byte(file, at=-1):
    """As `rsync --inplace --times` might: the size, the inode and the modification time stay."""
    before, content = file.stat(), bytearray(file.read_bytes())
    content[at] ^= 1
    file.write_bytes(content)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("later", [0, 60], ids=["at once", "when the file is old"])
def test_an_edit_that_keeps_size_and_time_is_noticed(tmp_path, monkeypatch, later):
    monkeypatch.setenv("BASSLINE_CACHE", str(tmp_path / "cache"))
    (file := tmp_path / "a.txt").write_text("one")
    if later:
        time.sleep(0.05)  # past a tick of the file system's clock
        monkeypatch.setattr(time, "time", lambda now=time.time: now() + later)
    before = file_hash(str(file))
    assert len(list(tmp_path.glob("cache/memos/*"))) == bool(later)
    change_a_byte(file)
    assert file_hash(str(file)) != before


def test_a_backbone_that_is_edited_during_a_sweep(experiment, backbones, tmp_path):
    backbone = shutil.copytree(backbones("bart"), tmp_path / "bart")
    file, override = experiment(sweep={"seeds": [1, 2]}), f"model.backbone={backbone}"

    class Editing(InProcessExecutor):
        def train(self, trainings, post_trial):
            super().train(trainings[:1], post_trial)
            change_a_byte(backbone / "model.safetensors")
            return super().train(trainings[1:], post_trial)

    plan = plan_of(file, override)
    first, second = run_on(Editing(plan.store), plan).trials
    assert (first.status, second.status) == ("done", "failed") and str(backbone) in second.error
    change_a_byte(backbone / "model.safetensors")
    assert fill_cache(file, override).work()["models"] == 1


@pytest.mark.parametrize("edited", ["corpus/train.jsonl", "theirs.txt", "parser/meta.json"])
def test_another_input_that_is_edited_after_planning(experiment, tmp_path, edited):
    shutil.copytree(spacy_model("en_core_web_sm"), tmp_path / "parser")
    (tmp_path / "theirs.txt").write_text("A summary\n" * 8)
    file = experiment(
        evaluate__predictions={"theirs": "theirs.txt"}, graph__parser_model="./parser"
    )
    plan = plan_of(file)
    plan.stages()
    text = (tmp_path / edited).read_text()
    (tmp_path / edited).write_text(text.replace("The", "One").replace("summary", "text") + " ")
    with pytest.raises(StageError, match="is not as it was when this run began"):
        run_until(plan, InProcessExecutor(plan.store), Callback(), "annotate")


@pytest.mark.parametrize("killed", [False, True])
def test_shards_of_a_corpus_that_was_edited_in_mid_read_are_not_kept(
    experiment, tmp_path, monkeypatch, killed
):
    monkeypatch.setattr(read, "SHARD_EXAMPLES", 4)
    file, corpus, examples = experiment(), tmp_path / "corpus/train.jsonl", Corpus.examples
    plan, text = plan_of(file), corpus.read_text()
    stage = plan.trials[0].train.data.read

    def edited(*arguments, **options):
        corpus.write_text(text.replace("The", "One"))
        yield from examples(*arguments, **options)
        if killed:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises((StageError, KeyboardInterrupt)):
        patch.setattr(Corpus, "examples", edited)
        stage.compute(plan.store, 0)
    corpus.write_text(text)
    fill_cache(file, until="read")
    assert list(read.stored_examples(plan.store, stage.folder)) == list(stage.corpus.examples())


def test_summaries_follow_a_model_that_is_trained_again_to_other_weights(experiment, tmp_path):
    """Micro-batches draw their own dropout, as another GPU would round in its own way."""
    file = experiment(train__pretrained__learning_rate=0.02, train__steps=40, model__dropout=0.3)
    small = "train.micro_batch_tokens=1"
    run_here(file)
    shutil.rmtree(tmp_path / "runs/cache/models")
    assert run_here(file, small)[1].work() == {"models": 1, "predictions": 1, "scores": 1}
    run_here(file, small, f"storage={tmp_path / 'empty'}")
    folders = "runs/tiny", "empty/tiny", "runs/tiny/history/1"
    latest, fresh, earlier = (
        contents(tmp_path / f)["trials/bass/predictions.jsonl"] for f in folders
    )
    assert latest == fresh != earlier
