import gzip
import json
import lzma

import pytest

from orchestrator.errors import InputError
from orchestrator.scoring.files import predictions_for, read_pairs

PAIRS = [("a b", ["x"]), ("", ["y"]), ("c\u2028é", ["z"])]
LINES = "a b\n\nc\u2028é\n"


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


BY_ID = jsonl(*({"id": n, "summary": PAIRS[n][0]} for n in (2, 0, 1)))
REFERENCES = jsonl(*({"id": str(n), "summaries": texts} for n, (_, texts) in enumerate(PAIRS)))


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("out.txt", LINES),
        ("out.txt", LINES.rstrip()),
        ("out.txt", LINES + "\n \n"),
        ("out.txt", "\ufeff" + LINES.replace("\n", "\r\n")),
        ("out.hypo", LINES.replace("\n", "\r")),
        ("out.txt.gz", gzip.compress(LINES.encode(), mtime=0)),
        ("out.txt.xz", lzma.compress(LINES.encode())),
        ("out.jsonl", BY_ID),
        ("OUT.JSON", BY_ID.replace("\n", "\n\n").replace("summary", "Summary")),
        ("out.txt", BY_ID),
        ("out.json", json.dumps([summary for summary, _ in PAIRS])),
        ("out.json", json.dumps([*map(json.loads, BY_ID.splitlines())], indent=2)),
        ("out.jsonl", jsonl(*({"summary": "gold", "prediction": text} for text, _ in PAIRS))),
    ],
    ids=range(13),
)
def test_every_way_of_saving_gives_the_same_examples(write, name, content):
    path = write(name, content)
    assert read_pairs(path, [write("gold.jsonl", REFERENCES)]) == PAIRS
    assert predictions_for(path, ["0", "1", "2"]) == [summary for summary, _ in PAIRS]


def test_a_blank_line_is_an_empty_summary(write):
    assert predictions_for(write("a.txt", "a\n\n"), ["0", "1"]) == ["a", ""]


def test_reference_files_join_and_may_have_gaps(write):
    references = [write("ref0.txt", "w\nx\n\n"), write("ref1.txt", "y\n\n")]
    assert read_pairs(write("out.txt", "a\n\n"), references) == [("a", ["w", "y"]), ("", ["x"])]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("out.txt", "Title\n" + LINES, "out.txt has 4 examples, but .*gold.jsonl has 3"),
        ("out.txt", "a\nb\n", "has 2 examples"),
        ("out.txt", "", "is empty"),
        ("out.txt", LINES.encode("utf-16"), "not UTF-8"),
        ("out.txt.gz", LINES, "Cannot read"),
        ("out.csv", LINES, "is a table"),
        ("out.json", '[\n{"summary": "a"},', "line 1 is not a JSON object"),
        ("out.json", "[" * 100_000, "line 1 is not a JSON object"),
        ("out.json", '["a", 7, "c"]', "item 2 is not a JSON object"),
        ("out.jsonl", BY_ID + '{"id": 3, "summ', "line 4 is not a JSON object"),
        ("out.jsonl", jsonl({"text": "a"}), "line 1 has the fields text"),
        ("out.jsonl", jsonl({"summary": None}), "line 1: summary is not text"),
        ("out.jsonl", jsonl({"summary": ["a", "b"]}), "summary is not text"),
        ("out.jsonl", BY_ID + jsonl({"summary": "a"}), "line 4: some records have an id"),
        ("out.jsonl", BY_ID.replace('"id": 1', '"id": 0'), "line 3: the id '0' occurs twice"),
        ("out.jsonl", BY_ID.replace('"id": 1', '"id": 9'), "line 3: the id '9' is not in"),
        ("out.jsonl", jsonl({"id": 0, "summary": ""}), "lacks 2 of the examples.*first '1'"),
    ],
    ids=range(17),
)
def test_a_file_that_cannot_be_matched_is_refused_with_the_cause(write, name, content, message):
    with pytest.raises(InputError, match=message):
        read_pairs(write(name, content), [write("gold.jsonl", REFERENCES)])


@pytest.mark.parametrize(("text", "line"), [("x\n\nz\n", 2), ("\n", 1)])
def test_an_example_needs_a_reference(write, text, line):
    with pytest.raises(InputError, match=f"gold.txt, line {line}: the reference is empty"):
        read_pairs(write("out.txt", text), [write("gold.txt", text)])
