"""Backbones whose tokenizer or number type does not fit the text."""

import json
import shutil

import pytest
from transformers import AutoTokenizer

from nets.data.tokenizer import Tokenizer
from orchestrator import InputError, Summarizer
from tests.orchestrator.studies import command, plan_of, run_here


def write_training(tmp_path, text, summary):
    rows = [{"text": text, "summary": summary}] * 4
    (tmp_path / "corpus/train.jsonl").write_text("\n".join(map(json.dumps, rows)))


def test_plan_and_the_report_give_the_share_that_the_vocabulary_lacks(experiment, tmp_path):
    file = experiment("bert", model__kind="seq2seq", train__steps=1)
    write_training(tmp_path, "The museum sold ☃ a garden ☃ in", "The museum sold ☃")
    planned = command("plan", file)
    (shares,) = planned["unknown_tokens"]
    assert (shares["source"], shares["target"]) == (2 / 10, 1 / 4)
    warning = "lacks 20% of the source tokens and 25% of the target tokens"
    assert warning in planned["warnings"][-1]
    assert any(warning in text for text in run_here(file)[0].trials[0].warnings)
    table = (tmp_path / "runs/tiny/tables/unknown-tokens.md").read_text()
    assert "20.00" in table and "25.00" in table


@pytest.mark.parametrize("family", ["bart", "flan-t5", "bert"])
def test_the_embeddings_grow_for_an_added_token(experiment, backbones, tmp_path, family):
    folder = shutil.copytree(backbones(family), tmp_path / "backbone")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(["zeppelin"])
    tokenizer.save_pretrained(folder)
    assert Tokenizer(folder).target("zeppelin").tolist() == [len(tokenizer) - 1]
    rates = {f"train__{part}__learning_rate": 0.02 for part in ("pretrained", "new")}
    file = experiment(
        family,
        model__kind="seq2seq",
        train__steps=50,
        data__validation="corpus/train.jsonl",
        **rates,
    )
    write_training(tmp_path, "The museum sold a zeppelin.", "zeppelin")
    (trial,) = run_here(file, f"model.backbone={folder}")[0].trials
    assert "zeppelin" in Summarizer.load(f"{trial.path}/model").summarize(["A zeppelin."])[0]


@pytest.mark.parametrize("family", ["t5", "pegasus"])
def test_fp16_is_refused_where_it_overflows(experiment, backbones, family):
    file = experiment(family)
    with pytest.raises(InputError, match=r"train\.precision is fp16.*Use bf16"):
        plan_of(file, "train.precision=fp16")
    assert plan_of(file, "train.precision=bf16").trials
    assert plan_of(file, "train.precision=fp16", f"model.backbone={backbones('bart')}").trials
