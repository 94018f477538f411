"""Damage and interruption cost only the work that they touch."""

import re
import shutil

import pytest

from nets.training.trainer import Trainer
from orchestrator.errors import StageError
from orchestrator.stages.encode import Encode
from tests.orchestrator.studies import fill_cache, plan_of, run_here

KEYS = {"train__steps": 9, "train__checkpoint_every": 2, "train__validate_every": 1}


def interrupted(file, at):
    def update_or_die(trainer, step, batches, update=Trainer.update):
        if step == at:
            raise KeyboardInterrupt
        return update(trainer, step, batches)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "update", update_or_die)
        fill_cache(file)
    plan = plan_of(file)
    return plan.trials[0].train, plan.store


def halve(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


@pytest.mark.parametrize(("damaged", "first_step"), [(False, 7), (True, 5)])
def test_a_resumed_training_ends_with_the_same_bits(experiment, tmp_path, damaged, first_step):
    file = experiment(**KEYS)
    training, store = interrupted(file, at=8)
    kept = [name for name in store.children(training.checkpoint_dir) if name.startswith("step")]
    assert kept == ["step-4", "step-6"]
    if damaged:
        halve(next(tmp_path.glob(f"runs/{training.checkpoint_dir}/step-6/*/optimiser.safetensors")))
    fill_cache(file)
    resumed = store.entry(training.folder)
    assert resumed.metadata["first_step"] == first_step and not store.exists(
        training.checkpoint_dir
    )

    store.remove(training.folder)
    fill_cache(file)
    unbroken = store.entry(training.folder)
    assert unbroken.metadata["first_step"] == 1
    assert (unbroken.files, unbroken.metadata["curves"]) == (
        resumed.files,
        resumed.metadata["curves"],
    )


def test_a_shard_that_is_cut_short_is_made_again_and_no_other(experiment, tmp_path):
    file = experiment()
    before, _ = run_here(file)
    halve(next(tmp_path.glob("runs/cache/encoded/*/00000/*/rows.parquet")))
    after, executor = run_here(file)
    assert executor.work() == {"encoded": 1} and after == before


def test_a_stored_model_is_published_though_its_data_cannot_be_made_again(
    experiment, tmp_path, monkeypatch
):
    def fail(*_):
        raise StageError("no room")

    run_here(file := experiment())
    shutil.rmtree(tmp_path / "runs" / plan_of(file).trials[0].train.data.folder)
    monkeypatch.setattr(Encode, "compute", fail)
    run_here(file)
    card = (tmp_path / "runs/tiny/trials/bass/model/README.md").read_text()
    assert re.search(r"trained with bassline for \d+ steps\.\nIt has", card)


def test_a_shard_with_a_changed_byte_is_never_used(experiment, tmp_path):
    file = experiment()
    fill_cache(file)
    examples = plan_of(file).trials[0].scores["test"].split.folder
    shard = next(tmp_path.glob(f"runs/{examples}/00000/*/rows.parquet"))
    shard.write_bytes(shard.read_bytes()[:-9] + b"123456789")
    (trial,) = run_here(file, "decode.beam_size=1", "evaluate.baselines=[]")[0].trials
    assert trial.status == "failed" and "damaged" in trial.error
    assert run_here(file, "decode.beam_size=1")[0].trials[0].status == "done"
