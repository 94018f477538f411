"""A system that bassline runs gets the clean-up of a file, and so does what was stored before."""

import json
from contextlib import contextmanager

import pytest

from nets.generation.prompted import PromptedModel, Written
from orchestrator.stages.prompted import Prompted
from tests.orchestrator.migrations.manifests import rewrite_manifests
from tests.orchestrator.studies import fill_cache, run_here

FORMS = {
    "pegasus": lambda text: text.replace(" ", "<n>", 1),
    "reasoning": lambda text: f"<think>\nKeep it short.\n</think>\n\n{text}",
    "plain": str,
}


@pytest.fixture
def file(experiment, backbones, tmp_path, monkeypatch):
    """Each system writes the references in its form, and has a twin that is a file."""
    systems = {form: {"model": str(backbones("bart")), "prompt": form} for form in FORMS}
    predictions = {f"{form}-file": f"{form}.jsonl" for form in FORMS}
    evaluate = {"systems": systems, "predictions": predictions, "baselines": []}
    file = experiment(model__kind="seq2seq", train__steps=0, evaluate=evaluate)
    rows = map(json.loads, (tmp_path / "corpus/test.jsonl").read_text().splitlines())
    references = [row["summaries"][0] for row in rows]
    for form, write in FORMS.items():
        (tmp_path / f"{form}.jsonl").write_text(json.dumps(list(map(write, references))))

    def summarize(model, sources):
        return [
            Written(FORMS[model.around_source[0].strip()](text), False, False)
            for text in references
        ]

    monkeypatch.setattr(PromptedModel, "summarize", summarize)
    return file


def test_systems_and_files_are_cleaned_alike(file):
    results, _ = run_here(file)
    for form in FORMS:
        assert results.baselines[form] == results.baselines[f"{form}-file"]
        assert results.baselines[form]["rouge2"] == 100
    assert "pegasus: Markers removed from the summaries: <n> ×8." in results.warnings
    assert results.baseline_counts["plain"] == {"cut_sources": 0, "unfinished_summaries": 0}


@contextmanager
def without_cleanup(storage):
    with pytest.MonkeyPatch.context() as patch:
        for module in "orchestrator.stages.predict", "orchestrator.data.predictions.summary_files":
            patch.setattr(f"{module}.cleaned", lambda texts, *_, **__: texts)
        yield
    rewrite_manifests(storage, 2, revisions={"scores": 1})


def test_stored_summaries_that_were_not_cleaned_are_made_and_scored_again(file, tmp_path):
    with without_cleanup(tmp_path / "runs"):
        fill_cache(file)
    results, executor = run_here(file)
    assert {scores["rouge2"] for scores in results.baselines.values()} == {100}
    rerun = {stage.name for stage in executor.done if isinstance(stage, Prompted)}
    assert rerun == {"pegasus", "reasoning"}
    assert fill_cache(file).work() == {}
