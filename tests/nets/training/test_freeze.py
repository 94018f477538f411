"""Training only the graph branch, on a frozen base."""

import shutil
from contextlib import nullcontext

import pytest
import torch
from safetensors.torch import load_file

from nets.formats import BASE_WEIGHTS, WEIGHTS
from nets.models.folder import load_model, save_model
from nets.models.state_cache import StateCache
from tests.nets.samples import examples_for, tiny_model, trainer_of

CASES = [("bart", "bass"), ("flan-t5", "dgabs"), ("pegasus", "bass"), ("roberta", "bass")]


def saved_base(backbone, folder, kind="seq2seq"):
    folder.mkdir()
    save_model(tiny_model(backbone, kind=kind)[0], folder)
    return folder


def frozen_on(base, kind="bass", precision="fp32"):
    return trainer_of(*tiny_model(base, kind=kind, freeze=True, dropout=0.1), precision=precision)


def take(trainer, steps=range(1, 7)):
    examples = examples_for(trainer.model)
    return [trainer.update(step, trainer.micro_batches(examples))["loss"] for step in steps]


def logits(model):
    return model.eval()(model.collate(examples_for(model)))


@pytest.mark.parametrize(("family", "kind"), CASES)
def test_the_branch_learns_and_the_base_does_not_move(backbones, family, kind, tmp_path):
    base = saved_base(backbones(family), tmp_path / "base")
    trainer, stored = frozen_on(base, kind), load_file(base / WEIGHTS)
    losses = take(trainer)
    after = trainer.model.stored_tensors()
    torch.testing.assert_close({name: after[name] for name in stored}, stored, atol=0, rtol=0)
    assert trainer.trained.keys() == after.keys() - stored.keys() - {"definitions"}
    assert losses[-1] < losses[0] - 0.01


def test_a_frozen_base_has_dropout_in_its_decoder_alone(backbones, tmp_path):
    base = saved_base(backbones("bart"), tmp_path / "base")
    model = frozen_on(base).model.train()
    batch, expected = model.collate(examples_for(model)), logits(load_model(base))
    assert torch.equal(model.encode(batch).tokens.values, model.encode(batch).tokens.values)
    assert not torch.allclose(model(batch), expected)
    torch.testing.assert_close(model.eval()(batch), expected)


def test_the_branch_of_a_base_that_has_one_goes_on_learning(backbones, tmp_path):
    with_branch, without = (
        frozen_on(saved_base(backbones("bart"), tmp_path / kind, kind))
        for kind in ("bass", "seq2seq")
    )
    assert with_branch.trained.keys() == without.trained.keys()


def test_an_encoder_with_new_weights_cannot_be_frozen(backbones):
    with pytest.raises(ValueError, match=r"lacks encoder\.layers\.1\."):
        tiny_model(backbones("bart"), freeze=True, encoder_layers=2)


@pytest.mark.parametrize(("family", "kind"), CASES)
def test_a_branch_is_saved_alone_and_loads_with_its_base(backbones, family, kind, tmp_path):
    base = saved_base(backbones(family), tmp_path / "base")
    trainer = frozen_on(base, kind)
    take(trainer)
    save_model(trainer.model, tmp_path, base)
    assert load_file(tmp_path / WEIGHTS).keys().isdisjoint(load_file(base / WEIGHTS))
    expected, loaded = logits(trainer.model), logits(load_model(tmp_path, base=base))
    assert (loaded - expected).norm() < 0.01 * (logits(load_model(base)) - expected).norm()
    shutil.copy(base / WEIGHTS, tmp_path / BASE_WEIGHTS)
    assert torch.equal(logits(load_model(tmp_path)), loaded)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_resuming_with_a_full_cache_gives_the_same_weights(backbones, precision, tmp_path):
    base = saved_base(backbones("t5"), tmp_path / "base")
    unbroken, first, second = (frozen_on(base, precision=precision) for _ in range(3))
    unbroken.model.state_cache = StateCache(tmp_path / "never", max_bytes=0)
    first.model.state_cache = second.model.state_cache = StateCache(tmp_path / "states", 1e9)
    take(unbroken)
    take(first, range(1, 4))
    first.save(tmp_path)
    second.restore(tmp_path)
    take(second, range(4, 7))
    torch.testing.assert_close(second.trained, unbroken.trained, atol=0, rtol=0)


@pytest.mark.parametrize("settings", [{"freeze": True}, {"lora_rank": 2}])
def test_casting_frozen_weights_once_changes_no_bit_and_saves_casts(backbones, settings):
    once, plain = (
        trainer_of(*tiny_model(backbones("bart"), **settings), precision="bf16") for _ in range(2)
    )
    plain.objective.frozen_casts, casts = nullcontext(), []
    for trainer in once, plain:
        take(trainer, [1, 2])
        with torch.profiler.profile() as profile:
            take(trainer, [3])
        casts.append(sum(event.name == "aten::_to_copy" for event in profile.events()))
    torch.testing.assert_close(once.trained, plain.trained, atol=0, rtol=0)
    assert casts[0] < casts[1]
