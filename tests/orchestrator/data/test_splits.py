import os
import shutil
import tracemalloc

import pytest

from orchestrator.cli.data_arguments import survey_arguments
from orchestrator.config.typed import configure
from orchestrator.errors import InputError
from orchestrator.stages.read import stored_examples
from orchestrator.store.cache_store import Store
from orchestrator.study.overlap import SplitChecker


def rows(numbers, **more):
    return [{"id": str(n), "text": f"Story number {n}.", "summary": "S", **more} for n in numbers]


def data_warnings(stages, store):
    return SplitChecker(store).warnings(configure([], "e.yaml"), stages)


def ids(stages):
    return {name: [e.id for e in read.corpus.examples()] for name, read in stages.items()}


def stored(stages):
    store = Store("runs")
    for read in stages.values():
        read.compute(store, 0)
    return store


def test_a_folder_of_splits_needs_only_its_name(write, reads):
    for name, numbers in {"Train": [1, 2], "dev": [3], "test": [4], "train_small": [1]}.items():
        write(f"c/{name}.jsonl", rows(numbers))
    expected = {"train": ["1", "2"], "validation": ["3"], "test": ["4"]}
    assert ids(reads("{root: c}")) == ids(reads("{train: c}")) == expected
    assert ids(reads("{root: c, train: {limit: 1}, test: {split: dev}}")) == {
        "train": ["1"],
        "validation": ["3"],
        "test": ["3"],
    }
    assert list(reads("{root: c, train: Train.jsonl, test: test.jsonl}")) == ["train", "test"]
    stages = reads("{root: c}")
    assert data_warnings(stages, stored(stages)) == [
        "Not read, as part of no split: train_small.jsonl."
    ]


def test_among_topics_only_a_plain_test_file_makes_a_split(write, splits):
    for number, name in enumerate(["bus", "car", "plane", "train"]):
        write(f"topics/{name}.jsonl", rows([number]))
    assert {name: len(examples) for name, examples in splits("topics").items()} == {"": 4}
    for number, name in enumerate(["bus", "car", "plane", "test"]):
        write(f"other/{name}.jsonl", rows([number]))
    assert {name: len(examples) for name, examples in splits("other").items()} == {
        "train": 3,
        "test": 1,
    }


def test_a_list_of_corpora_keeps_their_splits_apart(write, reads):
    files = {"a/train": [1, 2], "a/dev": [3], "a/test": [4], "b/train": [5], "b/test": [6]}
    for name, numbers in (files | {"c/more": [7], "d/more": [8]}).items():
        write(f"{name}.jsonl", rows(numbers))
    expected = {"train": ["1", "5", "2"], "validation": ["3"], "test": ["4", "6"]}
    assert ids(reads("{train: [a, b]}")) == expected
    assert ids(reads("{train: [a, b], validation: [a, b], test: [a, b]}")) == expected
    assert ids(reads("{train: [c, d], test: b}")) == {"train": ["7", "8"], "test": ["6"]}
    for asked in "{limit: 5}", "{split: validation}":
        assert ids(reads(f"{{train: [a, b], validation: {asked}, test: [a, b]}}")) == expected
    for other in "c", "c/more.jsonl":
        with pytest.raises(InputError, match=f"a holds its own splits, and .*{other} names none"):
            reads(f"{{train: [a, {other}]}}")


def test_a_limit_takes_from_each_of_the_joined_corpora(write, reads):
    files = {"a/train": [1, 2, 3], "a/test": [4], "b/train": [5], "b/test": [6]}
    for name, numbers in files.items():
        write(f"{name}.jsonl", rows(numbers))
    assert ids(reads("{train: {path: [a, b], limit: 3}}"))["train"] == ["1", "5", "2"]
    # The same files as a plain list are read one after the other, and cached apart.
    listed = reads("{train: [a/train.jsonl, b/train.jsonl], test: a}")
    assert ids(listed)["train"] == ["1", "2", "3", "5"]
    assert listed["train"].folder != reads("{train: [a, b]}")["train"].folder


def test_a_hash_splits_one_file_the_same_however_it_grows_or_is_sorted(write, reads):
    write("all.jsonl", rows(range(1000)))
    first = ids(reads("{train: all.jsonl}"))
    assert sorted(map(int, sum(first.values(), []))) == list(range(1000))  # noqa: RUF017
    assert 70 < len(first["test"]) < 130 and 70 < len(first["validation"]) < 130
    assert ids(reads("{train: all.jsonl}", "seed=2")) == first
    assert ids(reads("{train: all.jsonl, holdout: {seed: 2}}"))["test"] != first["test"]
    assert ids(reads("{train: all.jsonl, limit: 5}"))["test"] == first["test"][:5]

    copies = [
        row | {"id": f"copy {row['id']}", "text": row["text"].upper()} for row in rows(range(99))
    ]
    write("all.jsonl", rows(reversed(range(1500))) + copies)
    for name, later in ids(reads("{train: all.jsonl}")).items():
        assert set(first[name]) <= set(later)
        assert all(id.removeprefix("copy ") in later for id in later)


@pytest.mark.parametrize("size", range(3, 16))
def test_a_tiny_corpus_leaves_no_split_empty(write, reads, size):
    by_split = ids(reads(f"{{train: {write('all.jsonl', rows(range(size)))}}}"))
    assert len(by_split) == 3 and sum(map(len, by_split.values())) == size


def test_too_few_sources_cannot_be_split(write, reads):
    write("all.jsonl", rows([1, 2]))
    with pytest.raises(InputError, match="2 different sources, too few to split"):
        ids(reads("{train: all.jsonl}"))
    assert list(ids(reads("{train: all.jsonl, holdout: {validation: 0}}"))) == ["train", "test"]


def test_a_split_column_is_obeyed(write, reads):
    write("all.jsonl", rows([1], Split="TEST", summary=None) + rows([2, 3], Split="training"))
    assert ids(reads("{train: all.jsonl}")) == {"train": ["2", "3"], "test": ["1"]}
    shutil.copy("all.jsonl", "test.jsonl")
    assert ids(reads("{train: all.jsonl, test: test.jsonl}"))["test"] == ["1", "2", "3"]


def test_a_store_in_the_corpus_folder_is_no_part_of_the_corpus(write, reads):
    write("all.jsonl", rows(range(30)))
    before = reads("{root: .}")
    stored(before)
    assert reads("{root: .}")["train"].key == before["train"].key


def test_rows_of_no_split_are_told_of_and_a_bad_one_is_counted_once(write):
    labels = ["train", "", "test", "dev", "holdout"]
    rows = "".join(f"text {n},summary,{label}\n" for n, label in enumerate(labels))
    report = survey_arguments(
        [write("c.csv", f"text,summary,split\n{rows}a,b,c,d\n"), "skip_bad_rows=true"]
    )
    assert list(report["splits"]) == ["train", "validation", "test", "unnamed", "holdout"]
    assert report["skipped_rows"] == 1
    assert "Rows whose split is unnamed or holdout are not used" in report["notes"][-1]


def test_a_split_overrules_what_all_share(write, reads):
    write("a.csv", "x,y,z\n1,2,3\n")
    data = (
        "{columns: {source: x, summary: y}, train: a.csv, test: {path: a.csv, columns.source: z}}"
    )
    first = {name: next(read.corpus.examples()) for name, read in reads(data).items()}
    assert (first["train"].documents, first["test"].documents) == (["1"], ["3"])
    assert first["test"].summaries == ["2"]


def test_keys_follow_content_and_not_place(write, reads):
    write("a/train.source", "a\n")
    write("a/train.target", "s\n")
    write("a/test.source", "b\n")
    keys = [read.key for read in reads("{root: a}").values()]
    shutil.copytree("a", "b")
    assert [read.key for read in reads("{root: b}").values()] == keys
    os.utime(write("b/train.target", "t\n"), (1, 1))
    train, test = (read.key for read in reads("{root: b}").values())
    assert train != keys[0] and test == keys[1]


def test_bad_rows_stop_a_run_unless_they_are_skipped_and_counted(write, reads, here):
    write("all.jsonl", [*rows(range(200)), {"text": "No summary."}])
    with (here / "all.jsonl").open("ab") as file:
        file.write(b'{"text": \n{"text": "\\ud83d", "summary": "s"}\n')
    with pytest.raises(InputError, match=r"all.jsonl:201: .*no summary.*data\.skip_bad_rows"):
        stored(reads("{train: all.jsonl}"))
    stages = reads("{train: all.jsonl, skip_bad_rows: yes}")
    store = stored(stages)
    assert [read.metadata(store)["skipped_rows"] for read in stages.values()] == [3, 0, 0]
    assert sum(len(list(stored_examples(store, read.folder))) for read in stages.values()) == 200
    (warning,) = data_warnings(stages, store)
    assert "3 bad rows were skipped (no summary: 1, broken JSON: 2)" in warning


def test_warnings_name_duplicates_leaks_and_missing_references(write, reads):
    write("train.jsonl", rows(range(300)) + rows([200], text="Another."))
    leak = {"id": "leak", "text": "story  NUMBER 7."}
    write("test.jsonl", [{"text": "New."}, leak, {"text": "", "gist": "s"}])
    stages = reads("{train: train.jsonl, test: test.jsonl}")
    assert data_warnings(stages, Store("runs")) == []
    assert data_warnings(stages, stored(stages)) == [
        "data.train: the id is a duplicate in 1 of 301 examples, first '200'.",
        "data.test: the source is empty in 1 of 3 examples.",
        "data.test: it has no references, so it can be decoded but not scored.",
        "data.test: the source is also in data.train for 1 of 3 examples, first 'leak'.",
        "data.train: 1 of 301 examples are left out of training, because a test set has their "
        "source.",
        "No column is known to hold summaries. The columns are 'text', 'gist'. "
        "data.columns.summary can name one.",
    ]


def test_reading_holds_no_more_for_a_larger_corpus(write, reads):
    peaks = []
    for size in (9, 400, 1600):  # the first pays for imports
        file = write(f"{len(peaks)}.jsonl", rows(range(size), summary="word" * 500))
        read = reads(f"{{train: {file}}}")["train"]
        tracemalloc.start()
        read.compute(Store("runs"), 0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]
