import pytest
import torch
from safetensors.torch import load_file

from nets.models.folder import load_model, save_model
from tests.nets.samples import examples_for, tiny_model, trainer_of

CASES = [("bart", "bass"), ("flan-t5", "dgabs"), ("led", "seq2seq"), ("roberta", "bass")]


def adapted(folder, kind="bass"):
    return trainer_of(*tiny_model(folder, kind=kind, lora_rank=2, dropout=0.1))


def take(trainer, steps):
    for step in steps:
        trainer.update(step, trainer.micro_batches(examples_for(trainer.model)))


def logits(model):
    return model.eval()(model.collate(examples_for(model)))


@pytest.mark.parametrize(("family", "kind"), CASES)
def test_all_but_the_backbone_trains_and_the_folder_stands_alone(backbones, family, kind, tmp_path):
    trainer, (plain, pretrained) = (
        adapted(backbones(family), kind),
        tiny_model(backbones(family), kind=kind),
    )
    torch.testing.assert_close(logits(trainer.model), logits(plain))
    before = {name: w.clone() for name, w in trainer.model.stored_tensors().items()}
    take(trainer, range(1, 5))
    save_model(trainer.model, tmp_path)
    after = load_file(tmp_path / "model.safetensors")
    unchanged = {name for name in after if torch.equal(after[name], before[name])}
    backbone = {name for name in pretrained if "graph" not in name and ".fuse." not in name}
    shut = {name for name in unchanged if "graph_gate" in name}  # a gate may rest on its floor
    assert (
        len(shut) < 2
        and unchanged - shut - {"definitions"} == backbone
        and any("lora_B" in name for name in after)
    )

    loaded = load_model(tmp_path)
    assert loaded.state_dict().keys() == plain.state_dict().keys()
    torch.testing.assert_close(logits(loaded), logits(trainer.model), atol=1e-4, rtol=1e-4)
    assert (logits(loaded) - logits(plain)).abs().max() > 0.01


def test_a_checkpoint_lacks_the_backbone_and_resumes_bit_for_bit(backbones, tmp_path):
    unbroken, first, second = (adapted(backbones("bart")) for _ in range(3))
    take(unbroken, range(1, 5))
    take(first, (1, 2))
    first.save(tmp_path)
    second.restore(tmp_path)
    take(second, (3, 4))
    torch.testing.assert_close(
        second.model.state_dict(), unbroken.model.state_dict(), atol=0, rtol=0
    )
    assert load_file(tmp_path / "model.safetensors").keys() == first.trained.keys()


def test_training_further_starts_from_the_adapted_weights(backbones, tmp_path):
    take(trainer := adapted(backbones("bart")), (1, 2))
    save_model(trainer.model, tmp_path)
    (tmp_path / "tokenizer.json").write_bytes((backbones("bart") / "tokenizer.json").read_bytes())
    further = adapted(tmp_path)
    torch.testing.assert_close(logits(further.model), logits(trainer.model), atol=1e-4, rtol=1e-4)
    assert further.trained.keys() == trainer.trained.keys()


def test_both_arms_start_with_the_same_adapters(backbones):
    graph, plain = (adapted(backbones("bart"), kind).trained for kind in ("bass", "seq2seq"))
    (group,) = adapted(backbones("bart"), "seq2seq").optimiser.groups
    assert group.name == "pretrained"
    assert plain and all(torch.equal(w, graph[name]) for name, w in plain.items())
