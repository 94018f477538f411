"""What version 0.1.0 got wrong is computed again, and nothing else is."""

import shutil
from contextlib import contextmanager

import pytest

from graphs import ANNOTATION_VERSION
from nets.data.tokenizer import Tokenizer
from orchestrator.components.parsers.spec import parser_spec
from orchestrator.components.text import rouge_scores as rouge
from orchestrator.data import rows
from orchestrator.data.cleanup import markers
from orchestrator.data.columns import example_builder as values
from orchestrator.errors import InputError
from orchestrator.stages import predict
from orchestrator.store.cache_store import Store
from orchestrator.store.fingerprints import file_hash, fingerprint
from orchestrator.study.load import load_study
from orchestrator.study.plan import plan_without_cache
from tests.graphs.treebanks import conllu
from tests.orchestrator.migrations.manifests import rewrite_manifests
from tests.orchestrator.studies import command, fill_cache, plan_of, run_here


@contextmanager
def as_the_release(tmp_path):
    """Store results with the release's faults, and without the facts that it did not record."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(values, "unmarked", lambda text, *_, **__: text)
        patch.setattr(rouge, "lsum_sentences", lambda text: [text])
        patch.setattr(Tokenizer, "summary", lambda *_: "the <unk> mill")
        yield
    rewrite_manifests(tmp_path / "runs", 1, drop=("made_from", "readers_revision"))


def edit(tmp_path, split, old, new):
    file = tmp_path / f"corpus/{split}.jsonl"
    file.write_text(file.read_text().replace(old, new))


def test_a_split_with_markers_is_read_and_trained_on_again_once(experiment, tmp_path):
    file = experiment(model__kind="seq2seq", train__steps=1)
    edit(tmp_path, "train", '"summaries": ["', '"summaries": ["<s>')
    with as_the_release(tmp_path):
        fill_cache(file)
    work = run_here(file)[1].work()
    assert (work["examples"], work["encoded"], work["models"]) == (1, 1, 1)
    command("cache", tmp_path / "runs", "--prune")
    assert fill_cache(file).work() == {}


def test_only_a_split_with_markup_is_parsed_again(experiment, tmp_path):
    file = experiment(train__steps=1)
    edit(tmp_path, "test", ". It", ".<br />It")
    with as_the_release(tmp_path):
        fill_cache(file)
    assert fill_cache(file).work() == dict.fromkeys(
        ["annotations", "encoded", "predictions", "scores"], 1
    )
    assert fill_cache(file).work() == {}


def test_only_texts_with_line_breaks_are_scored_again(experiment, tmp_path):
    file = experiment(
        model__kind="seq2seq", train__steps=1, data__tests__other="corpus/validation.jsonl"
    )
    edit(tmp_path, "test", '"summaries": ["', '"summaries": ["It also\\n')
    with as_the_release(tmp_path):
        fill_cache(file)
    assert fill_cache(file).work() == {"scores": 2}  # the model's and Lead's, on one test set
    assert fill_cache(file).work() == {}


@pytest.mark.parametrize("family", ["t5", "bert"])
def test_unknown_tokens_and_word_pieces_are_decoded_again(experiment, tmp_path, family):
    file = experiment(family, model__kind="seq2seq", train__steps=1)
    with as_the_release(tmp_path):
        fill_cache(file)
    assert fill_cache(file).work() == {"predictions": 1, "scores": 1}
    plan = plan_of(file)
    assert "<unk>" not in str(list(plan.trials[0].scores["test"].predictions.rows(plan.store)))


@contextmanager
def with_earlier_readers(tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(markers, "answer_of", lambda _: None)
        patch.setattr(rows, "check_source", lambda *_: None)
        yield
    revisions = {"predictions": 2, "scores": 1}
    rewrite_manifests(tmp_path / "runs", 2, drop=("readers_revision",), revisions=revisions)


def test_only_the_split_whose_summaries_held_thoughts_is_read_again(experiment, tmp_path):
    file = experiment(model__kind="seq2seq", train__steps=1)
    edit(tmp_path, "test", '"summaries": ["', '"summaries": ["<think>Hm.</think>')
    with with_earlier_readers(tmp_path):
        fill_cache(file)
    assert fill_cache(file).work() == {"examples": 1, "encoded": 1, "predictions": 2, "scores": 2}
    assert fill_cache(file).work() == {}


def test_a_stored_split_whose_source_was_a_title_is_refused(experiment, tmp_path):
    file = experiment(model__kind="seq2seq", train__steps=1)
    edit(tmp_path, "train", '"documents"', '"doc": "A title", "whole"')
    with with_earlier_readers(tmp_path):
        fill_cache(file)
    with pytest.raises(InputError, match="the source could be doc or whole"):
        fill_cache(file)


def test_a_trained_models_markers_are_cleaned_and_stored_ones_decoded_again(
    experiment, monkeypatch, tmp_path
):
    file = experiment(model__kind="seq2seq", train__steps=1)
    monkeypatch.setattr(Tokenizer, "summary", lambda *_: "It shut .<n>It was old .")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(predict.Predict, "clean", lambda stage, store, summaries, tally: summaries)
        fill_cache(file)
    rewrite_manifests(tmp_path / "runs", 2, revisions={"predictions": 1, "scores": 1})
    assert fill_cache(file).work() == {"predictions": 1, "scores": 1}
    plan = plan_of(file)
    stored = plan.trials[0].scores["test"].predictions.rows(plan.store)
    assert {row["summary"] for row in stored} == {"It shut .\nIt was old ."}


@pytest.mark.parametrize(("relation", "keeps_its_key"), [("obj", True), ("dobj", False)])
def test_only_conllu_in_a_dialect_gets_a_new_key(tmp_path, relation, keeps_its_key):
    (file := tmp_path / "t.conllu").write_text(conllu(f"Sell/VERB/0/root it/PRON/1/{relation}"))
    earlier = fingerprint(ANNOTATION_VERSION, "conllu", fingerprint([file_hash(str(file))]), False)
    assert (parser_spec("conllu", str(file), False).key == earlier) == keeps_its_key


@pytest.mark.parametrize("lost", ["examples", "examples/*/00000"])
def test_shards_are_judged_once_their_lost_examples_are_read_again(experiment, tmp_path, lost):
    file = experiment(model__kind="seq2seq", train__steps=1, evaluate__baselines=["lead", "oracle"])
    fill_cache(file)
    rewrite_manifests(tmp_path / "runs", 1)
    for folder in list((tmp_path / "runs/cache").glob(lost)):
        shutil.rmtree(folder)
    rerun = fill_cache(file).done
    assert [stage.name for stage in rerun if stage.product == "predictions"] == ["oracle"]


def test_a_wrong_shard_that_cannot_be_withdrawn_is_an_error(experiment, tmp_path, monkeypatch):
    def refuse(store, name):
        raise PermissionError(name)

    file = experiment(model__kind="seq2seq", train__steps=1, evaluate__baselines=["oracle"])
    fill_cache(file)
    rewrite_manifests(tmp_path / "runs", 1)
    monkeypatch.setattr(Store, "remove", refuse)
    with pytest.raises(PermissionError):
        plan_of(file)


def test_the_doctors_plan_asks_nothing_of_the_storage(experiment, tmp_path, monkeypatch):
    def listing(store, name, list_folder=Store.children):
        assert store.location != str(tmp_path / "runs")
        return list_folder(store, name)

    monkeypatch.setattr(Store, "children", listing)
    plan = plan_without_cache(load_study(file := experiment()), trust_code=False)
    assert plan.store.location == str(tmp_path / "runs") and plan.trials
    with pytest.raises(AssertionError):
        plan_of(file)
