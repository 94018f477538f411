"""The log-likelihood, the oracle's graph and the probes of a trained model."""

import json

import numpy as np
import pytest
import torch
from scipy import stats
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from graphs import Document
from orchestrator import InputError
from orchestrator.components.builders import GraphSource, OracleBuilder
from orchestrator.config.schema import GraphSettings
from orchestrator.stages.probes import rise
from tests.orchestrator.studies import command, fill_cache, plan_of

KEYS = {"evaluate__metrics": ["rouge", "log_likelihood"], "model__kind": "seq2seq"}


def test_it_is_transformers_loss_on_each_whole_reference(experiment, backbones, tmp_path):
    folder = backbones("t5")
    file = experiment(
        **KEYS, model__backbone=str(folder), train__steps=0, data__max_target_tokens=2
    )
    fill_cache(file)
    plan = plan_of(file)
    likelihoods = plan.trials[0].scores["test"].values(plan.store)["log_likelihood"].to_pylist()
    model, tokenizer = (
        AutoModelForSeq2SeqLM.from_pretrained(folder),
        AutoTokenizer.from_pretrained(folder),
    )
    encoded = plan.trials[0].scores["test"].predictions.data.encoded(plan.store, 0)
    expected = []
    for line, example in zip(
        (tmp_path / "corpus/test.jsonl").read_text().splitlines(), encoded, strict=True
    ):
        labels = tokenizer(json.loads(line)["summaries"][0], return_tensors="pt").input_ids
        expected.append(
            -model(torch.tensor(example.source)[None].long(), labels=labels).loss.item()
        )
    assert likelihoods == pytest.approx(expected, abs=1e-4)
    assert "log_likelihood" not in plan.baselines["lead"]["test"].values(plan.store).column_names


def test_it_needs_a_model(tmp_path):
    (lines := tmp_path / "lines.txt").write_text("A mill is sold.\n")
    (others := tmp_path / "others.txt").write_text("The mill was sold.\n")
    with pytest.raises(InputError, match="needs the model"):
        command("score", lines, others, "--metric", "log_likelihood")


def test_the_oracle_marks_the_references_words_as_far_as_the_cut():
    documents = [Document("The MILL, the mills and a mill.", [], 20), Document("Sold!", [], 5)]
    graph = OracleBuilder(GraphSettings()).build(GraphSource("1", documents, reference="mill sold"))
    assert [node.phrases[0].text for node in graph.nodes] == ["MILL", "Sold"]


def test_with_equal_lengths_a_probes_interval_is_students():
    differences = np.random.default_rng(0).normal(1, 2, 30)
    interval = rise(differences, np.full(30, 4))
    expected = stats.ttest_1samp(differences / 4, 0).confidence_interval(0.95)
    assert (interval["low"], interval["high"]) == pytest.approx(expected)
