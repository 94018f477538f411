"""The checks of `bassline doctor` that need no cluster."""

import pytest
from transformers import T5Config, T5ForConditionalGeneration, T5Tokenizer

from orchestrator.ray.node_checks import check_step
from tests.orchestrator.studies import plan_of


@pytest.mark.parametrize("kind", ["seq2seq", "bass"])
@pytest.mark.parametrize("size", [4, 25])
def test_a_step_passes_with_a_tiny_vocabulary(experiment, tmp_path, size, kind):
    pieces = ["<pad>", "</s>", "<unk>", *"▁abcdefghijklmnopqrstuvwxyz"][:size]
    T5Tokenizer([(piece, -1.0) for piece in pieces], extra_ids=0).save_pretrained(tmp_path / "t5")
    shape = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    config = T5Config(vocab_size=size, decoder_start_token_id=0, **shape)
    T5ForConditionalGeneration(config).save_pretrained(tmp_path / "t5")
    file = experiment(model__kind=kind)
    (trial,) = plan_of(file, f"model.backbone={tmp_path / 't5'}").trials
    assert check_step(trial.train).startswith("48 tokens in")


def test_a_step_passes_without_an_experiment():
    assert check_step(None).startswith("64 tokens in")
