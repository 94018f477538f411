"""Causal backbones, without a graph and with BASS's adapters."""

import copy
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM

from nets.formats import WEIGHTS
from nets.generation.attention_maps import node_attention
from nets.generation.search import generate
from nets.models.folder import load_model, save_model
from nets.models.starting import start_model
from nets.settings import Augmentation, DecodeSettings
from tests.nets.samples import (
    random_examples,
    short_targets,
    tiny_model,
    trainer_of,
    with_open_graph_branch,
)
from tests.tiny import CAUSAL, save_causal

EXAMPLES = random_examples()
# Soft-capped logits, a sliding window, experts, ALiBi, and no attention at all.
OTHERS = {
    "gemma2": {"head_dim": 8, "sliding_window": 6},
    "mistral": {"sliding_window": 6},
    "mixtral": {"num_local_experts": 4},
    "bloom": {},
    "mamba": {},
}


def logits(model, examples=EXAMPLES):
    return model.eval()(model.collate(examples))


def transformers_logits(folder):
    reference = AutoModelForCausalLM.from_pretrained(folder)
    joined = (torch.tensor([[*e.source, *e.target]]) for e in EXAMPLES)
    return torch.cat(
        [
            reference(ids).logits[0, len(e.source) - 1 :]
            for ids, e in zip(joined, EXAMPLES, strict=True)
        ]
    )


def trained(folder, examples=EXAMPLES, steps=4, *, training=None, **settings):
    trainer = trainer_of(*tiny_model(folder, **settings), steps=steps, **training or {})
    for step in range(1, steps + 1):
        trainer.update(step, trainer.micro_batches(examples))
    return trainer.model.eval()


class Uncached:
    """Decodes each beam alone, from the start of its source, with the pass that trains."""

    def __init__(self, model, examples):
        self.model, self.rows = model, [replace(e, target=e.target[:0]) for e in examples]

    def start(self):
        scores = torch.stack([logits(self.model, [row])[-1] for row in self.rows]).log_softmax(-1)
        end, *others = self.model.architecture.encoder["eos_token_id"]
        scores[:, end] = scores[:, [end, *others]].amax(dim=1)
        scores[:, others] = -torch.inf
        return scores[:, None]

    def step(self, tokens):
        pairs = zip(self.rows, tokens.flatten().tolist(), strict=True)
        self.rows = [replace(row, target=np.r_[row.target, token]) for row, token in pairs]
        return self.start().view(*tokens.shape, -1)

    def reorder(self, rows, sources):
        self.rows = [self.rows[row] for row in rows.tolist()]


def check_cached_decoding(model, settings, monkeypatch):
    end = model.architecture.tokens.end

    def lean_to_the_end(_, __, scores):
        scores[..., end] += 1.5

    model.backbone.get_output_embeddings().register_forward_hook(lean_to_the_end)
    cached = generate(model, EXAMPLES, settings)
    for example, summary in zip(EXAMPLES, cached, strict=True):
        assert generate(model, [example], settings) == [summary]
        with monkeypatch.context() as patch:
            patch.setattr(model, "step_decoder", lambda _, e=example: Uncached(model, [e]))
            assert generate(model, [example], settings) == [summary]
    return cached


@pytest.mark.parametrize("lora_rank", [None, 2])
@pytest.mark.parametrize("family", CAUSAL)
def test_step_zero_gives_transformers_logits_and_the_branch_changes_no_bit(
    backbones, family, lora_rank
):
    plain, with_graph = (
        logits(tiny_model(backbones(family), kind=kind, lora_rank=lora_rank)[0])
        for kind in ("seq2seq", "bass")
    )
    torch.testing.assert_close(plain, transformers_logits(backbones(family)), atol=2e-5, rtol=1e-5)
    assert torch.equal(with_graph, plain)


@pytest.mark.parametrize("family", CAUSAL)
def test_the_loss_is_on_the_summary_and_its_end_alone(backbones, family):
    model, example = tiny_model(backbones(family))[0], EXAMPLES[0]
    labels = [*example.target, model.architecture.tokens.end]
    ids, masked = [*example.source, *labels], [-100] * len(example.source) + labels
    reference = AutoModelForCausalLM.from_pretrained(backbones(family))
    expected = reference(torch.tensor([ids]), labels=torch.tensor([masked])).loss * len(labels)
    torch.testing.assert_close(model.loss(model.collate([example]), 0.0), expected)
    torch.testing.assert_close(model.example_losses(model.collate(EXAMPLES))[0], expected)


@pytest.mark.parametrize("family", CAUSAL)
def test_batched_equals_unbatched_and_no_label_leaks(backbones, family):
    model = with_open_graph_branch(tiny_model(backbones(family))[0])
    alone = torch.cat([logits(model, [example]) for example in EXAMPLES])
    torch.testing.assert_close(logits(model), alone, atol=5e-5, rtol=1e-5)
    shorter = replace(EXAMPLES[0], target=EXAMPLES[0].target[:2])
    torch.testing.assert_close(logits(model, [shorter]), alone[:3], atol=5e-5, rtol=1e-5)


@pytest.mark.parametrize(
    ("family", "kind", "precision"),
    [("llama", "bass", "bf16"), ("qwen2", "seq2seq", "fp32"), ("gpt2", "bass", "fp32")],
)
def test_it_overfits_and_survives_saving_and_loading(backbones, family, kind, precision, tmp_path):
    examples = short_targets(EXAMPLES)
    model = trained(backbones(family), examples, 40, kind=kind, training={"precision": precision})
    save_model(model, tmp_path)
    loaded = load_model(tmp_path)
    assert torch.equal(logits(loaded), logits(model))
    summaries = generate(loaded, examples, DecodeSettings(beam_size=2, max_length=20))
    assert summaries == [example.target.tolist() for example in examples]


@pytest.mark.parametrize("beams", [1, 3])
@pytest.mark.parametrize("family", CAUSAL)
def test_cached_decoding_equals_uncached(backbones, family, beams, monkeypatch):
    model = with_open_graph_branch(tiny_model(backbones(family))[0])
    settings = DecodeSettings(beams, block_ngrams=2, max_length=6)
    assert all(check_cached_decoding(model, settings, monkeypatch))


@pytest.mark.parametrize("model_type", OTHERS)
def test_other_architectures_need_no_code(model_type, tmp_path, monkeypatch):
    save_causal(model_type, tmp_path, **OTHERS[model_type])
    model, _ = tiny_model(tmp_path)
    torch.testing.assert_close(logits(model), transformers_logits(tmp_path), atol=2e-5, rtol=1e-5)
    model = trained(tmp_path, steps=1)
    check_cached_decoding(model, DecodeSettings(2, max_length=3), monkeypatch)


@pytest.mark.parametrize("family", CAUSAL)
def test_lora_trains_no_weight_of_the_backbone_and_is_merged_on_loading(
    backbones, family, tmp_path
):
    before, model = tiny_model(backbones(family))[0], trained(backbones(family), lora_rank=2)
    weights = model.stored_tensors()
    assert all(
        torch.equal(weights[name], w) for name, w in before.backbone.named_parameters("backbone")
    )
    assert not torch.allclose(model(replace(model.collate(EXAMPLES), graph=None)), logits(before))
    save_model(model, tmp_path)
    torch.testing.assert_close(logits(load_model(tmp_path)), logits(model), atol=2e-5, rtol=1e-4)


def test_a_lora_base_and_a_branch_on_it_store_nothing_of_the_hub(backbones, tmp_path):
    named, find = "org/tiny@commit", {"org/tiny@commit": backbones("gpt2")}.get
    (base := tmp_path / "base").mkdir()
    model = trained(backbones("gpt2"), kind="seq2seq", lora_rank=2)
    save_model(model, base, None, named, find)
    assert all(".lora_" in name for name in load_file(base / WEIGHTS))
    with pytest.raises(ValueError, match="needs the weights of org/tiny"):
        load_model(base)

    settings = replace(model.architecture.settings, kind="bass", lora_rank=None, freeze=True)
    arm, _ = start_model(base, settings, Augmentation(), 64, 1, find_on_hub=find)
    torch.testing.assert_close(logits(arm), logits(model), atol=2e-5, rtol=1e-4)
    assert not any(weight.requires_grad for weight in arm.backbone.parameters())
    save_model(with_open_graph_branch(arm), tmp_path, base, named, find)
    assert not any(name.startswith("backbone.") for name in load_file(tmp_path / WEIGHTS))
    loaded = load_model(tmp_path, base=base, find_on_hub=find)
    assert (logits(loaded) - logits(arm)).norm() < 0.01 * (logits(model) - logits(arm)).norm()


@pytest.mark.parametrize("family", CAUSAL)
def test_recomputing_activations_changes_no_gradient(backbones, family):
    model, pretrained = tiny_model(backbones(family), dropout=0.1, lora_rank=2)
    model, gradients = with_open_graph_branch(model), []
    for recompute in False, True:
        trainer = trainer_of(copy.deepcopy(model), pretrained, recompute=recompute)
        trainer.accumulate(trainer.micro_batches(EXAMPLES), 1)
        gradients.append({name: weight.grad for name, weight in trainer.trained.items()})
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize(
    "change",
    [
        {"omega": 0.4},
        {"augmentation": Augmentation(nodes="random")},
        {"augmentation": Augmentation(edges="shuffled")},
    ],
    ids=str,
)
def test_propagation_and_the_controls_reach_the_logits(backbones, change):
    full = with_open_graph_branch(tiny_model(backbones("llama"))[0])
    ablated, _ = tiny_model(backbones("llama"), **change)
    ablated.load_state_dict(full.state_dict())
    assert (logits(ablated) - logits(full)).abs().max() > 1e-4


def test_each_word_has_a_distribution_over_the_nodes(backbones):
    model, _ = tiny_model(backbones("llama"), augmentation=Augmentation(supernode=False))
    example = EXAMPLES[0]
    weights = node_attention(model, example, example.target.tolist())
    assert weights.shape == (len(example.target), example.graph.size) and weights.std() > 0
    np.testing.assert_allclose(weights.sum(axis=1), 1, rtol=1e-5)


def test_a_folder_that_leaves_weights_on_the_hub_passes_on_its_tied_embeddings(backbones, tmp_path):
    named, find = "org/tiny@commit", {"org/tiny@commit": backbones("llama")}.get
    model = trained(backbones("llama"), kind="seq2seq")
    save_model(model, tmp_path, None, named, find)
    settings = model.architecture.settings
    continued, _ = start_model(tmp_path, settings, Augmentation(), 64, 1, find_on_hub=find)
    assert torch.equal(logits(continued), logits(model))


def test_neither_a_folder_nor_the_backbone_that_it_names_chooses_a_kernel(backbones, tmp_path):
    backbone, kernel = tmp_path / "backbone", {"attn_implementation": "no kernel"}
    shutil.copytree(backbones("llama"), backbone)
    model, _ = tiny_model(backbone, kind="seq2seq")
    save_model(model, tmp_path, None, "org/tiny@commit", lambda _: backbone)
    config, description = backbone / "config.json", tmp_path / "model.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | kernel))
    fields = json.loads(description.read_text())
    description.write_text(json.dumps(fields | {"encoder": fields["encoder"] | kernel}))
    assert torch.equal(logits(load_model(tmp_path, find_on_hub=lambda _: backbone)), logits(model))
