"""No model trains on a source that it is tested on."""

import pytest

from orchestrator.errors import InputError
from orchestrator.migrations.splits import Filtered
from orchestrator.stages.stored_shards import StoredShards
from tests.orchestrator.studies import command, contents, fill_cache, plan_of, run_here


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


@pytest.fixture
def with_shared_row(experiment, corpus):
    """An experiment that has run, and the setting that adds a test set with a training row."""
    run_here(file := experiment())
    (corpus / "more.jsonl").write_text((corpus / "train.jsonl").read_text().split("\n")[3])
    return file, f"data.tests.more={corpus}/more.jsonl"


def test_plan_foresees_what_a_new_test_set_redoes_which_is_no_parsing(with_shared_row, monkeypatch):
    monkeypatch.setattr("orchestrator.study.overlap.PREVIEW_BYTES", 0)
    planned = command("plan", *with_shared_row)
    assert not planned["trials"][0]["trained"]
    results, executor = run_here(*with_shared_row)
    assert executor.work() == {
        **dict.fromkeys(["examples", "annotations", "encoded", "models"], 1),
        **dict.fromkeys(["predictions", "scores"], 3),
    }
    left = sum(phase["total"] - phase["cached"] for phase in planned["stages"].values())
    assert left == sum(executor.work().values())
    assert results.trials[0].counts["train"]["overlapping_rows"] == 1


def test_the_counts_are_those_of_a_corpus_without_the_rows(with_shared_row, corpus):
    counts = run_here(*with_shared_row)[0].trials[0].counts["train"]
    rows = (corpus / "train.jsonl").read_text().splitlines(keepends=True)
    (corpus / "train.jsonl").write_text("".join(rows[:3] + rows[4:]))
    clean = run_here(*with_shared_row)[0].trials[0].counts["train"]
    assert counts == clean | {"overlapping_rows": 1, "blocks": 24}


def test_rows_are_left_out_of_every_shard_even_if_none_remains(experiment, monkeypatch):
    monkeypatch.setattr("orchestrator.stages.read.SHARD_EXAMPLES", 5)
    fill_cache(file := experiment(model__kind="seq2seq"), until="encode")
    plan, left_out = plan_of(file), [0, *range(4, 11), 23]

    def sources(places):
        shards = StoredShards(plan.trials[0].train.data, plan.store, 1, left_out=places)
        assert [len(shards.shard(n)) for n in range(len(shards.sizes))] == shards.sizes
        return [[*each.source] for n in range(len(shards.sizes)) for each in shards.shard(n)]

    assert sources(left_out) == [s for n, s in enumerate(sources([])) if n not in left_out]


def test_a_stored_copy_without_the_rows_still_serves(with_shared_row):
    fill_cache(*with_shared_row, until="read")
    plan = plan_of(*with_shared_row)
    whole = plan.trials[0].train.data.read
    (copy := Filtered(whole.corpus, True, whole, (3,))).compute(plan.store, 0)
    train = plan_of(*with_shared_row).trials[0].train
    assert (train.data.read.key, train.left_out) == (copy.key, ())
