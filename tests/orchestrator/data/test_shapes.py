"""Tables in one JSON object, nested records, and releases whose splits are lists or names."""

import json

import pandas as pd
import pytest

from orchestrator.errors import InputError
from tests.orchestrator.studies import command, plan_of

ROWS = [{"text": f"Story {n} is long.", "summary": f"Gist {n}"} for n in range(11)]
READ = [([row["text"]], [row["summary"]]) for row in ROWS]


@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table"])
@pytest.mark.parametrize("indent", [0, 2])
def test_each_orientation_of_pandas_that_names_its_columns(read, orient, indent):
    pd.DataFrame(ROWS, index=range(30, 19, -1)).to_json("t.json", orient=orient, indent=indent)
    assert read("t.json") == READ


def test_a_table_in_one_object_may_be_larger_than_one_record(read):
    pd.DataFrame([{"text": "word " * 500_000, "summary": "s"}] * 9).to_json("t.json")
    assert len(read("t.json")) == 9


def test_lists_of_one_length_are_columns_unless_they_could_be_a_cluster(write, read):
    assert read(write("a.json", json.dumps(pd.DataFrame(ROWS).to_dict("list")))) == READ
    assert read(write("b.json", '{"documents": ["a", "b"]}')) == [(["a", "b"], [])]
    write("c.json", '{"documents": ["a", "b"], "summaries": ["s", "t"]}')
    with pytest.raises(InputError, match=r"could be 2 examples, or one.*columns.*jsonl"):
        read("c.json")
    assert read("c.json", "format=columns") == [(["a"], ["s"]), (["b"], ["t"])]
    assert read("c.json", "format=jsonl") == [(["a", "b"], ["s", "t"])]


def test_one_of_several_files_is_one_record(write, read):
    for n in 1, 2:
        write(f"c/{n}.json", '{"src": ["a", "b"], "tgt": ["s", "t"]}')
    with pytest.raises(InputError, match="src is a list"):
        read("c")
    record = {"id": 7, "documents": ["a", "b"], "summaries": [{"text": "s"}, {"text": "t"}]}
    assert read(write("d.json", json.dumps(record))) == [(["a", "b"], ["s", "t"])]


def test_arrays_beside_other_keys(write, read, splits):
    assert read(write("a.json", json.dumps({"version": 1, "data": ROWS}))) == READ
    assert read(write("b.json", json.dumps({"data": ROWS, "version": 1}))) == READ
    by_split = splits(write("c.json", json.dumps({"train": ROWS[:9], "dev": ROWS[9:]})))
    assert {name: len(examples) for name, examples in by_split.items()} == {
        "train": 9,
        "validation": 2,
    }
    with pytest.raises(InputError, match="further rows"):
        read(write("d.json", json.dumps({"data": ROWS, "more": ROWS})))


def turns(*pairs, speaker="role", text="content"):
    return [{speaker: who, text: what} for who, what in pairs]


@pytest.mark.parametrize(
    "record",
    [
        {"messages": turns(("system", "Be brief."), ("user", "a"), ("assistant", "s"))},
        {"messages": turns(("user", "x"), ("assistant", "y"), ("user", "a"), ("assistant", "s"))},
        {"messages": turns(("user", [{"type": "text", "text": "a"}]), ("assistant", "s"))},
        {"conversations": turns(("human", "a"), ("gpt", "s"), speaker="from", text="value")},
        {"messages": turns(("user", "x")), "text": "a", "summary": "s", "ids": [1]},
        {"prompt": "a", "completion": "s"},
        {"articles": [{"title": "t", "text": "a"}], "summary": "s"},
        {"headlines": "s", "text": "a"},
        {"text": "a", "Gold Summary": "s"},
        {"text": "a", "summary": "s", "headlines": "h", "label": 3},
    ],
)
def test_chats_and_rarer_names(write, read, record):
    assert read(write("t.jsonl", [record])) == [(["a"], ["s"])]
    pd.DataFrame([record]).to_json("t.json", orient="records")
    assert read("t.json") == [(["a"], ["s"])]


def test_a_chat_in_parquet_and_one_that_is_itself_summarised(write, read):
    chat = turns(("user", "Hello."), ("assistant", "Yes?"))
    pd.DataFrame([{"messages": chat}]).to_parquet("t.parquet")
    assert read("t.parquet") == [(["Hello."], ["Yes?"])]
    file = write("t.jsonl", [{"messages": chat, "summary": "s"}])
    assert read(file) == [(["user: Hello.\nassistant: Yes?"], ["s"])]


def test_plural_and_numbered_references(write, read):
    assert read(write("a.jsonl", [{"text": "a", "refs": ["s", "t"]}])) == [(["a"], ["s", "t"])]
    assert read(write("b.csv", "text,ref_1,ref_2\na,s,t\n")) == [(["a"], ["s", "t"])]


def test_opennmts_names(write, splits):
    for split in "train", "val":
        write(f"c/{split}.txt.src", "a b .\n")
        write(f"c/{split}.txt.tgt.tagged", "<t> s . </t> <t> t . </t>\n")
    assert [examples[0].summaries for examples in splits("c").values()] == [["s .\nt ."]] * 2
    assert splits("c/val.txt.src")[""][0].summaries == ["s .\nt ."]


def test_processed_references_go_with_the_file_that_is_named_as_their_source(write, read):
    for number in range(20):
        write(f"c/{number}.txt", "notes\n")
        write(f"c/{number}.src.tok", "a b .\n")
        write(f"c/{number}.tgt.tagged", "s .\n")
    assert read("c") == [(["a b ."], ["s ."])] * 20


@pytest.mark.parametrize(
    ("mark", "heading", "suffix"),
    [("SN", "FIRST-SENTENCE", "summary"), ("XSUM", "INTRODUCTION", "data")],
)
def test_xsum(write, splits, mark, heading, suffix):
    for n in 1, 2, 3:
        sections = {"URL": "u", heading: f"Gist {n}.", "RESTBODY": "Share this with\nOne.\nTwo."}
        page = "".join(f"[{mark}]{name}[{mark}]\n{text}\n\n" for name, text in sections.items())
        write(f"x/pages/{n}.{suffix}", page)
    write("x/XSum-TRAINING-DEV-TEST-SPLIT.json", '{"train": ["2", "9"], "test": ["1"]}')
    by_split = {name: [e.to_json() for e in examples] for name, examples in splits("x").items()}
    assert by_split == {
        name: [{"id": n, "documents": ["One.\nTwo."], "summaries": [f"Gist {n}."]}]
        for name, n in [("train", "2"), ("test", "1")]
    }
    assert command("inspect", "x")["notes"] == [
        "1 of the 2 train examples that XSum-TRAINING-DEV-TEST-SPLIT.json lists have no file.",
        f"Not read, as part of no split: pages/3.{suffix}.",
    ]


def test_govreport(write, splits):
    def section(title, *paragraphs, below=()):
        return {"section_title": title, "paragraphs": paragraphs, "subsections": below}

    body = section("", "A.", below=[section("Cost", "B.", below=[section("Tax", "C.")])])
    write("g/crs/R1.json", json.dumps({"id": "R1", "summary": ["S.", "T."], "reports": body}))
    report = [section("Letter", "Dear Sir", below=[section("Cost", "B.")]), section("End", "C.")]
    highlight = [section("What GAO Found", "S."), section("What GAO Recommends", "R.")]
    write("g/gao/G-1.json", json.dumps({"id": "G-1", "highlight": highlight, "report": report}))
    write("g/split_ids/crs_train.ids", "R1\n")
    write("g/split_ids/gao_valid.ids", "G-1\n")
    assert {
        name: (examples[0].documents, examples[0].summaries)
        for name, examples in splits("g").items()
    } == {
        "train": (["A.\nCost\nB.\nTax\nC."], ["S.\nT."]),
        "validation": (["Cost\nB.\nEnd\nC."], ["S."]),
    }


def test_several_test_files_are_several_test_sets(write, splits, reads, here):
    for name, rows in [
        ("north_train", ROWS[:6]),
        ("north_test", ROWS[6:8]),
        ("east_test", ROWS[8:]),
    ]:
        write(f"c/{name}_final.jsonl", rows)
    sizes = {name: len(examples) for name, examples in splits("c").items()}
    assert sizes == {"train": 6, "test_north": 2, "test_east": 3}
    files = {name: read.corpus.files for name, read in reads("{root: c}").items()}
    assert files == {"train": "train", "test": "test_north", "tests.east": "test_east"}
    command("init", "c")
    for file in "e.yaml", "experiment.yaml":
        assert list(plan_of(here / file).trials[0].scores) == ["test", "tests.east"]


@pytest.mark.parametrize(
    "names",
    [
        ("test-1", "test-2"),
        ("test_part_aa", "test_part_ab"),
        ("test-0-abc4567890123456", "test-1-1234567890123456"),
    ],
)
def test_the_shards_of_one_test_set_stay_one(write, splits, names):
    for name in names:
        write(f"c/{name}.jsonl", ROWS)
    assert {name: len(examples) for name, examples in splits("c").items()} == {"test": 22}


def test_no_file_is_passed_over_without_a_word(write):
    for name in "train.jsonl", "test.jsonl", "test.jsonl.bak", "more.xlsx", "notes.txt":
        write(f"c/{name}", ROWS)
    assert command("inspect", "c")["notes"] == [
        "Not read, as part of no split: more.xlsx, notes.txt, test.jsonl.bak."
    ]
    for name, text in {"a.txt": "A.", "b.txt": "", "c.html": "C."}.items():
        write(f"d/{name}", text)
    assert command("inspect", "d")["notes"] == [
        "Not read, as no part of the corpus: c.html.",
        "d/b.txt is empty, so it is no example.",
    ]


def test_one_file_in_another_encoding_is_named_and_never_skipped(write, read):
    write("c/1.txt", "It cost £5.")
    write("c/2.txt", "It cost £6.".encode("cp1252"))
    with pytest.raises(InputError, match=r"c/2\.txt is not UTF-8.*Save this file.*only if every"):
        read("c", "skip_bad_rows=true")
    write("c/2.txt", "It cost £6.")
    assert read("c") == [(["It cost £5."], []), (["It cost £6."], [])]
