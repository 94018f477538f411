"""A guess about a corpus is right or asks, and the setting that it names settles it."""

import json

import pandas as pd
import pytest

from orchestrator.cli.data_arguments import survey_arguments
from orchestrator.errors import InputError

STORY = (
    "The orchestra moved its autumn concert to the grain hall, because the roof of the theatre "
    "leaks, and tickets that were already sold stay valid."
)
GIST = "Concert moves to grain hall"


def rows(count, **more):
    return [{"text": f"Story {n}.", "summary": f"Gist {n}", **more} for n in range(count)]


def sizes(splits):
    return {name: len(examples) for name, examples in splits.items()}


@pytest.mark.parametrize(
    "names",
    [
        ("Ward-TrainingSet", "Ward-ValidationSet", "Ward-TestSet-1"),
        ("trainset", "devset", "testset"),
        ("TRAINDATA", "VALDATA", "TESTDATA"),
        ("WardTrain", "WardDev", "WardTest"),
        ("WardTrainSet", "WardValData2", "WardTest_v1"),
        ("train", "ValidationSet", "TestSplit"),
        ("TrainingSet/a", "DevSet/a", "TestSet/a"),
        ("SummEval_train", "SummEval_dev", "SummEval_test"),
    ],
)
def test_a_splits_name_may_be_joined_to_another_word(write, splits, names):
    for name, count in zip(names, (5, 1, 2), strict=True):
        write(f"c/{name}.jsonl", rows(count))
    assert sizes(splits("c")) == {"train": 5, "validation": 1, "test": 2}


def test_words_that_only_hold_a_splits_name_are_no_splits(write, splits):
    for name in "latest", "contest", "restraint", "SummEval", "DevOps", "TrainStations":
        write(f"c/{name}.jsonl", rows(1))
    assert sizes(splits("c")) == {"": 6}


TOPICS = [f"topic-{n}" for n in range(9)]


@pytest.mark.parametrize(
    ("names", "problem"),
    [
        (["wardtrain", "wardtest"], "wardtrain.jsonl and wardtest.jsonl may be training and test"),
        (["ward_trn", "ward_tst"], "may be training and test"),
        (["notes", "dev", "test_eval"], "test_eval.jsonl may be test data"),
        (["notes", "dev", "held-out"], "held-out.jsonl may be test data"),
        (["night-train", "blood-test", *TOPICS], "only 2 of 11 files name a split"),
    ],
)
def test_names_that_may_be_splits_are_asked_about(write, splits, names, problem):
    for name in names:
        write(f"c/{name}.jsonl", rows(1))
    with pytest.raises(InputError, match=rf"{problem}.*data\.train"):
        splits("c")
    assert sizes(splits("c/*")) == {"": len(names)}


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["Training Set", "test_set", "test_set"], {"train": 1, "test": 2}),
        (["fit", "test", "test"], {"fit": 1, "test": 2}),
        (["even", "odd", "odd"], {"": 3}),
    ],
)
def test_a_split_column_that_names_a_test_set_is_never_passed_over(write, splits, labels, expected):
    file = write("WardTest.jsonl", [row for label in labels for row in rows(1, split=label)])
    assert sizes(splits(file)) == expected


def test_a_split_column_of_too_many_values_is_refused(write, splits):
    labels = ["train", "test", *range(60)]
    file = write("all.jsonl", [row for label in labels for row in rows(1, split=label)])
    with pytest.raises(InputError, match=r"over 50 values.*data\.columns\.split"):
        splits(file)


def write_texts(write, source, *references, names=("a", "b", "c")):
    for name in names:
        write(source.replace("*", name), f"{STORY} {name}")
        for number, reference in enumerate(references):
            write(reference.replace("*", name), f"{GIST} {name}{number}")
    return [
        ([f"{STORY} {name}"], [f"{GIST} {name}{number}" for number in range(len(references))])
        for name in names
    ]


def test_summaries_find_their_sources_in_a_sister_folder_of_any_name(write, splits):
    expected = {
        split: write_texts(
            write, f"c/{split}/hearings/*.txt", f"c/{split}/expert_summaries/*.txt", names=names
        )
        for split, names in {"test": ["x"], "train": ["a", "b"]}.items()
    }
    read = {
        name: [(e.documents, e.summaries) for e in examples]
        for name, examples in splits("c").items()
    }
    assert read == expected
    write("c/train/expert_summaries/z.txt", GIST)
    with pytest.raises(InputError, match=r"z\.txt is the reference of no source"):
        splits("c")


@pytest.mark.parametrize(
    ("other", "problem"),
    [
        ("c/redacted/*.txt", "hearings and redacted could both hold the sources"),
        ("c/titles/*.txt", r"summaries/a.txt \(summaries\) or titles/a.txt \(titles\)"),
        ("c/generated_summaries/*.txt", "a system's output"),
    ],
)
def test_rival_sister_folders_are_asked_about(write, read, other, problem):
    expected = write_texts(write, "c/hearings/*.txt", "c/summaries/*.txt")
    write_texts(write, other)
    with pytest.raises(InputError, match=f"{problem}.*`references`"):
        read("c")
    assert read("c/hearings", "references=c/summaries") == expected


def test_a_sister_folder_of_far_shorter_texts_is_asked_about(write, read):
    expected = write_texts(write, "c/long/*.txt", "c/brief/*.txt")
    with pytest.raises(InputError, match=r"brief may hold the summaries of long.*`references`"):
        read("c")
    assert read("c/long", "references=c/brief") == expected
    assert len(read("c/*/*")) == 6


def test_summaries_under_other_names_than_their_sources_are_no_sources(write, read):
    write_texts(write, "c/hearings/*.txt", "c/summaries/short-*-v.txt")
    with pytest.raises(InputError, match="summaries may hold the summaries of hearings"):
        read("c")


def test_folders_of_topics_may_number_their_texts_alike(write, read):
    expected = write_texts(write, "c/arts/*.txt") + write_texts(write, "c/sport/*.txt")
    assert read("c") == expected


def test_sister_folders_of_files_named_for_splits_hold_lines(write, splits):
    for split, count in ("train", 3), ("test", 2):
        write(f"c/articles/{split}.txt", f"{STORY}\n" * count)
        write(f"c/summaries/{split}.txt", f"{GIST}\n" * count)
    assert sizes(splits("c")) == {"train": 3, "test": 2}


@pytest.mark.parametrize(
    ("source", "references"),
    [
        ("c/reviews/*.txt", ["c/gold/*/*.1.gold", "c/gold/*/*.2.gold"]),
        ("c/reviews/*.txt.data", ["c/gold/*/*.1.gold", "c/gold/*/*.2.gold"]),
        ("c/reviews/*.txt", ["c/gold/*/ann.txt", "c/gold/*/bob.txt"]),
        ("c/reviews/*.txt", ["c/gold/ann/*.txt", "c/gold/bob/*.txt"]),
    ],
)
def test_references_may_lie_in_a_folder_for_each_source_or_writer(write, read, source, references):
    expected = write_texts(write, source, *references, names=("kettle", "lamp", "phone"))
    assert read("c/reviews", "references=c/gold") == expected


def test_references_that_fit_by_folder_and_by_name_are_asked_about(write, read):
    write_texts(write, "long/*.txt", "short/*/1.txt", "short/*/2.txt", names=("1", "2"))
    with pytest.raises(InputError, match="named like its folder, or like itself"):
        read("long", "references=short")


@pytest.mark.parametrize("suffix", ["json", "csv", "parquet"])
@pytest.mark.parametrize("title", [{"doc": "Notes on the music of the season"}, {"source": "Wire"}])
def test_a_title_is_not_taken_for_the_source(read, suffix, title):
    table, file = pd.DataFrame([title | {"whole": STORY, "summary": GIST}] * 3), f"t.{suffix}"
    getattr(table, f"to_{suffix}")(file)
    with pytest.raises(InputError, match=r"could be \w+ or whole.*'summary'.*columns\.source"):
        read(file)
    assert read(file, "columns.source=whole") == [([STORY], [GIST])] * 3
    assert read(file, f"columns.source={next(iter(title))}")[0][0] == list(title.values())


def test_a_longer_column_beside_a_plausible_source_is_passed_over(write, read):
    page = {"text": STORY, "html": STORY * 5, "summary": GIST}
    assert read(write("a.jsonl", [page])) == [([STORY], [GIST])]
    usual, odd = {"doc": STORY, "remark": "None"}, {"doc": "Withdrawn", "remark": STORY}
    assert len(read(write("b.jsonl", [odd, usual, usual]))) == 3


def test_an_objects_text_may_be_a_list_of_sentences(write, read):
    record = {
        "documents": [{"name": "x", "text": ["A.", "B."]}, {"name": "y", "text": ["C."]}],
        "references": [{"by": "z", "text": ["S.", "T."]}],
    }
    assert read(write("t.jsonl", [record])) == [(["A. B.", "C."], ["S. T."])]


NESTED = {
    "meta": {"key": "k7", "Short Form": "S."},
    "articles": [{"body": {"full": "A."}}, {"body": {"full": "B."}}],
}


@pytest.mark.parametrize("file", ["t.jsonl", "t.json", "t.parquet"])
def test_a_column_may_be_a_path_into_objects(write, splits, file):
    if file.endswith("parquet"):
        pd.DataFrame([NESTED]).to_parquet(file)
    else:
        write(file, json.dumps(NESTED))
    paths = ["columns.id=meta.key", "columns.summary=meta.short_form"]
    (example,) = splits(file, *paths, "columns.source=articles.body.full")[""]
    assert example.to_json() == {"id": "k7", "documents": ["A.", "B."], "summaries": ["S."]}
    assert splits(file, *paths, "columns.source=articles.1.body.full")[""][0].documents == ["B."]
    with pytest.raises(InputError, match=r"no column is named articles\.lead"):
        splits(file, *paths, "columns.source=articles.lead")


def test_the_error_for_an_object_offers_its_paths(write, read):
    with pytest.raises(InputError, match=r"Set data\.columns\.source to articles\.body\b"):
        read(write("t.jsonl", [NESTED]))


def test_objects_that_pandas_wrote_into_cells_give_their_texts_and_other_json_stays(read):
    cells = {"documents": [{"text": "A."}, {"text": "B's."}], "summary": '{"mood": "calm"}'}
    pd.DataFrame([cells]).to_csv("t.csv")
    assert read("t.csv") == [(["A.", "B's."], ['{"mood": "calm"}'])]


@pytest.mark.parametrize("summary", [GIST.replace(" ", ""), "positive"])
def test_references_that_are_single_words_are_warned_of(write, summary):
    (warning,) = survey_arguments([write("t.jsonl", [{"text": STORY, "target": summary}])])[
        "warnings"
    ]
    assert "most references are single words" in warning


def test_a_further_column_of_parquet_keeps_its_values(reads):
    pd.DataFrame(rows(1, genre="news")).to_parquet("t.parquet")
    (row,) = reads("{train: t.parquet, test: t.parquet}")["test"].corpus.rows(fields=True)
    assert row.fields["genre"] == "news"
