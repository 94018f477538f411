import json
import string

import numpy as np
import pytest
import torch
from transformers import RobertaConfig, RobertaModel

from orchestrator.components.metrics import bertscore
from orchestrator.components.metrics.bertscore import BertScore
from orchestrator.components.metrics.scorer import score_all
from orchestrator.data.example import Example
from orchestrator.errors import StageError

SUMMARIES = ["ferries run again", "the mill was sold", "a bridge opened " * 9]
REFERENCES = [["the ferries are back"], ["a mill burned", "the old mill is sold"], ["new bridge"]]
# From bert_score.score with this model's layer 1 and roberta-large's baselines, unchanged, on
# transformers 4.57.6. `python -m benchmarks bertscore` makes the comparison with the real model.
TRANSFORMERS_4 = [0.453477, 0.533453, 0.438323]


def save_roberta(folder):
    """The same weights under every version of torch and transformers. It reads 40 subwords."""
    letters = string.ascii_lowercase
    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "Ġ", *letters, *(f"Ġ{c}" for c in letters)]
    (folder / "vocab.json").write_text(json.dumps({token: n for n, token in enumerate(tokens)}))
    merges = "".join(f"Ġ {letter}\n" for letter in letters)
    (folder / "merges.txt").write_text(f"#version: 0.2\n{merges}", encoding="utf-8")
    (folder / "tokenizer_config.json").write_text('{"model_max_length": 40}')
    sizes = {"hidden_size": 16, "intermediate_size": 16, "max_position_embeddings": 42}
    model = RobertaModel(
        RobertaConfig(vocab_size=len(tokens), num_hidden_layers=2, num_attention_heads=2, **sizes)
    )
    random = np.random.RandomState(0)
    for name, weight in sorted(model.named_parameters()):
        if "LayerNorm" not in name:
            weight.data = torch.from_numpy(random.normal(0, 0.2, weight.shape)).float()
    model.save_pretrained(folder)


@pytest.fixture(scope="module")
def scorer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("roberta")
    save_roberta(folder)
    return BertScore(str(folder), layer=1)


def scores(metric):
    examples = [Example("", [], texts) for texts in REFERENCES]
    return metric.score(SUMMARIES, examples, "default").values["bertscore"]


def test_scores_are_those_of_transformers_4(scorer):
    assert np.divide(scores(scorer), 100) == pytest.approx(TRANSFORMERS_4, abs=1e-4)


def test_bert_score_still_uses_the_private_tokenizer_that_we_replace(scorer, monkeypatch):
    monkeypatch.setattr(scorer._scorer, "_tokenizer", None)
    with pytest.raises(AttributeError, match="NoneType"):
        scorer._scorer.score(["a mill"], ["a mill"])


def test_scoring_in_chunks_changes_nothing(scorer, monkeypatch):
    together = scores(scorer)
    monkeypatch.setattr(bertscore, "_EXAMPLES_PER_CALL", 2)
    assert scores(scorer) == pytest.approx(together, abs=1e-3)


def test_empty_texts_score_zero_and_cut_ones_are_counted(scorer):
    references = [["a mill"], [" "], ["", "a mill"], REFERENCES[2]]
    scored = score_all(
        [scorer],
        [" ", "a mill", "a mill", SUMMARIES[2]],
        [Example("", [], texts) for texts in references],
        "default",
    )
    assert scored.values["bertscore"] == pytest.approx(
        [0, 0, 100, 100 * TRANSFORMERS_4[2]], abs=0.01
    )
    assert scored.counts == {"empty_summaries": 1, "empty_references": 1, "cut_by_bertscore": 1}


def test_a_model_that_cannot_be_loaded_is_named(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "roberta"}')
    with pytest.raises(StageError, match="BERTScore needs the model"):
        scores(BertScore(str(tmp_path), layer=1))
