"""No model trains on a source that it is tested on."""

import pytest

from orchestrator.errors import InputError
from tests.orchestrator.studies import command, contents, fill_cache, run_here


@pytest.fixture
def corpus(tmp_path):
    return tmp_path / "corpus"


def joined(corpus, name, *splits):
    (corpus / name).write_text("".join((corpus / f"{s}.jsonl").read_text() for s in splits))
    return corpus / name


def weights(folder):
    return contents(folder)["trials/bass/model/model.safetensors"]


@pytest.mark.parametrize("parts", [1, 3])
def test_a_folder_with_everything_beside_its_test_set(experiment, corpus, tmp_path, parts):
    file = experiment(data__validation=None)
    run_here(file)
    (root := tmp_path / "root").mkdir()
    rows = joined(corpus, "all.jsonl", "test", "train").read_text().splitlines(keepends=True)
    for part in range(parts):
        (root / f"reviews-{part}.jsonl").write_text(
            "".join(rows[part * 32 // parts : (part + 1) * 32 // parts])
        )
    (root / "test.jsonl").write_text((corpus / "test.jsonl").read_text())
    results, _ = run_here(
        file, "name=root", "data.train=null", "data.test=null", f"data.root={root}"
    )
    counts = results.trials[0].counts
    assert [counts["train"]["examples"], counts["train"]["overlapping_rows"]] == [24, 8]
    assert counts["test"]["examples"] == 8
    assert weights(tmp_path / "runs/root") == weights(tmp_path / "runs/tiny")
    assert any("Read as the training data" in text for text in results.warnings)


def test_each_variants_training_data_is_checked_by_plan_and_by_run(experiment, corpus):
    file = experiment(
        sweep={"variants": {"clean": {}, "leaky": {"data.train": "corpus/all.jsonl"}}}
    )
    joined(corpus, "all.jsonl", "train", "test")
    told = "leaky: data.train: 8 of 32 examples are left out of training"
    assert any(text.startswith(told) for text in command("plan", file)["warnings"])
    results, _ = run_here(file)
    assert [trial.counts["train"]["examples"] for trial in results.trials] == [24, 24]
    assert any(text.startswith(told) for text in results.warnings)
    assert all(trial["cached"] for trial in command("plan", file)["trials"])


def test_a_further_test_set_counts_in_any_letter_case(experiment, corpus):
    file = experiment(data__tests={"more": "corpus/more.jsonl"})
    (corpus / "more.jsonl").write_text((corpus / "train.jsonl").read_text().lower().split("\n")[3])
    assert run_here(file)[0].trials[0].counts["train"]["overlapping_rows"] == 1


def test_training_on_the_test_set_alone_is_refused_unless_it_is_meant(experiment, corpus):
    file, same = experiment(), f"data.test={corpus}/train.jsonl"
    for attempt in lambda: command("plan", file, same), lambda: fill_cache(file, same):
        with pytest.raises(InputError, match=r"nothing is left to train on.*data\.keep_overlap"):
            attempt()
    results, _ = run_here(file, same, "data.keep_overlap=true")
    assert results.trials[0].counts["train"]["examples"] == 24
    assert any("data.test: the source is also in data.train" in text for text in results.warnings)
