"""Which texts `score` takes, how it pairs them, and that each remedy of its errors works."""

import gzip
import json
import re

import pytest

from orchestrator.cli.data_arguments import parse_score_arguments
from orchestrator.data.predictions import pair_with_references
from orchestrator.data.predictions.summary_files import read_references
from orchestrator.errors import InputError

OURS = ["Storm sinks ferry today", "", "Café\u2028reopens after flooding"]
GOLD = ["Storm sinks small ferry", "Mill sold to builders", "Café reopens after flooding ends"]
PAIRS = [(ours, [gold]) for ours, gold in zip(OURS, GOLD, strict=True)]
LINES = "".join(f"{text}\n" for text in OURS)


def rows(order=(0, 1, 2), **columns):
    return [{name: values[n] for name, values in columns.items()} for n in order]


BY_ID = rows((2, 0, 1), id="abc", summary=OURS)


@pytest.fixture
def pairs(write):
    write("gold.txt", "\n".join(GOLD))
    write("gold.jsonl", rows(id="abc", text=["Source."] * 3, summary=GOLD))

    def pairs(*arguments):
        settings, sources = parse_score_arguments(arguments)
        references = list(map(read_references, sources))
        paired = pair_with_references(settings, references, "default", "predictions")
        return [(s, e.summaries) for s, e in zip(paired.summaries, paired.examples, strict=True)]

    return pairs


SAVED = {
    "plain.txt": LINES,
    "unended.txt": LINES.rstrip(),
    "padded.txt": LINES + "\n \n",
    "windows.txt": "\ufeff" + LINES.replace("\n", "\r\n"),
    "mac.hypo": LINES.replace("\n", "\r"),
    "headed.txt": "Prediction\n" + LINES,
    "packed.txt.gz": gzip.compress(LINES.encode(), mtime=0),
    "array.txt": json.dumps(OURS),
    "column.csv": f'Results\n\nsummary\n{OURS[0]}\n""\n{OURS[2]}\n',
    "ids.jsonl": BY_ID,
    "ids.txt": BY_ID,
    "other-name.jsonl": rows((2, 0, 1), uid="abc", id="xyz", pred=OURS),
    "counted.jsonl": rows(idx=range(3), prediction=[OURS[0], None, OURS[2]]),
    "with-source.jsonl": rows(text=["A source of many words."] * 3, summary=OURS, model="mmm"),
    "beside-reference.jsonl": rows(reference=GOLD, summary=OURS),
    "harness.jsonl": rows(target=GOLD, filtered_resps=[[text] for text in OURS]),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_pairs(write, pairs, name):
    assert pairs(write(name, SAVED[name]), "gold.jsonl") == PAIRS


@pytest.mark.parametrize(
    "columns",
    [
        {"summary": GOLD, "predicted_summary": OURS},
        {"summary": OURS, "reference": GOLD},
        {"label": GOLD, "predict": OURS},
        {"input": "abc", "label": GOLD, "output": OURS},
        {
            "article": "abc",
            "abstract": GOLD,
            "references": [["A book", "A paper"]] * 3,
            "pred": OURS,
        },
        {"text": "abc", "summary": GOLD, "ref": "xyz", "pred": OURS},
    ],
)
def test_one_file_may_hold_both(write, pairs, columns):
    file = write("both.jsonl", rows(**columns))
    assert pairs(file) == pairs(file, file) == PAIRS


@pytest.mark.parametrize(
    ("prediction_id", "reference_id", "settings"),
    [("idx", "id", []), ("pmid", "pmid", []), ("link", "link", ["columns.id=link"])],
)
def test_ids_pair_rows_under_other_names_too(write, pairs, prediction_id, reference_id, settings):
    write("p.jsonl", rows(pred=OURS, model_id="mmm", **{prediction_id: range(3)}))
    write("r.jsonl", rows((2, 0, 1), summary=GOLD, model_id="mmm", **{reference_id: range(3)}))
    assert sorted(pairs("p.jsonl", "r.jsonl", *settings)) == sorted(PAIRS)


def test_no_setting_scores_a_column_against_itself(write, pairs):
    with pytest.raises(InputError, match="cannot hold the predictions too"):
        pairs("gold.jsonl", "predictions.column=summary")


def test_reference_files_join_and_may_have_gaps(write, pairs):
    references = write("ref0.txt", "w\nx\n\n"), write("ref1.txt", "y\n\n")
    assert pairs(write("out.txt", "a\n\n"), *references) == [("a", ["w", "y"]), ("", ["x"])]


def test_blank_lines_that_stand_for_no_example_are_passed_over(write, pairs):
    expected = [("a", ["x"]), ("b", ["y"])]
    assert pairs(write("a.txt", "a\n\nb\n\n"), write("b.txt", "x\ny")) == expected
    assert pairs(write("a.txt", "\na\n\n\nb"), write("b.txt", "\nx\n\n\ny")) == expected


def test_folders_are_paired_by_the_names_of_their_files(write, pairs):
    for n in range(3):
        write(f"decoded/{n:06}_decoded.txt", OURS[n])
        write(f"reference/{n}.ref", GOLD[n])
        write(f"c/articles/{n}.txt", "A source.")
        write(f"c/summaries/{n}.txt", GOLD[n])
    write("decoded/log.json", "{}")
    assert pairs("decoded", "reference") == pairs("decoded", "c") == PAIRS


def test_a_split_column_gives_its_test_rows(write, pairs):
    train = [{"summary": "Other", "split": "train"}]
    file = write("all.jsonl", train + rows(summary=GOLD, split=["test"] * 3))
    assert pairs(write("out.txt", LINES), file) == pairs("out.txt", file, "split=test") == PAIRS
    both = write("both.jsonl", rows(summary=GOLD, pred=OURS, split=["test", "dev", "test"]))
    assert pairs(both, "split=test") == PAIRS[::2]


LOWER = [f"{text.lower()} ." for text in GOLD]
SOURCES = ["A source."] * 3
# The files, what the error says, and the setting that it offers.
REMEDIES = {
    "unknown name": (
        {"p.jsonl": rows(summary=GOLD, bart=OURS)},
        "could be summary or bart",
        "predictions.column=bart",
    ),
    "a copy of the references": (
        {"p.jsonl": rows((1, 0, 2), id="abc", text=SOURCES, summary=LOWER, bart=OURS)},
        "summary holds the references.*'bart'",
        "predictions.column=bart",
    ),
    "two systems": (
        {"p.jsonl": rows(pred_1=GOLD, pred_2=OURS)},
        "could be pred_1 or pred_2",
        "predictions.column=pred_2",
    ),
    "a table": (
        {"p.csv": "".join(f"{n};{text}\n" for n, text in enumerate(["Ours", *OURS]))},
        "no column of a known name.*'Ours'",
        "predictions.column=Ours",
    ),
    "candidates": (
        {"p.jsonl": rows(prediction=[[text, "Worse"] if text else [] for text in OURS])},
        "is a list",
        "predictions.list=first",
    ),
    "foreign ids": (
        {"p.jsonl": rows(doc_id=range(3), prediction=OURS)},
        "the id '0' is not in gold.jsonl",
        "predictions.id=none",
    ),
    "gathered out of order": (
        {"p.jsonl": rows((2, 0, 1), idx=range(3), prediction=OURS), "r.txt": "\n".join(GOLD)},
        "out of the order of idx",
        "predictions.id=idx",
    ),
    "PowerShell": ({"p.txt": LINES.encode("utf-16")}, "not UTF-8", "predictions.encoding=utf-16"),
    "Windows references": (
        {"p.txt": LINES, "r.txt": "\n".join(GOLD).encode("cp1252")},
        "r.txt is not UTF-8",
        "data.encoding=cp1252",
    ),
    "sentences": (
        {"p.txt": LINES, "r.jsonl": rows(source=[["a", "b"]] * 3, target=[[g, ""] for g in GOLD])},
        "target is a list",
        "data.summary_list=sentences",
    ),
    "bare lists": (
        {"p.txt": LINES, "r.json": json.dumps([[text, ""] for text in GOLD])},
        "is a list",
        "data.summary_list=sentences",
    ),
    "an index that only counts": (
        {"p.jsonl": rows(index=range(3), pred=OURS), "r.jsonl": rows(id=(2, 0, 1), summary=GOLD)},
        "far better in its own order",
        "predictions.id=none",
    ),
    "two references": (
        {"p.txt": LINES, "r.jsonl": rows(abstract=SOURCES, tldr=GOLD)},
        "could be abstract or tldr",
        "data.columns.summary=tldr",
    ),
}


@pytest.mark.parametrize("case", REMEDIES)
def test_the_setting_that_an_error_names_cures_it(write, pairs, case):
    files, message, setting = REMEDIES[case]
    paths = [*(write(name, content) for name, content in files.items()), "gold.jsonl"][:2]
    with pytest.raises(InputError, match=f"{message}.*{re.escape(setting.partition('=')[0])}"):
        pairs(*paths)
    assert pairs(*paths, setting) == PAIRS


def test_one_of_several_test_sets_must_be_named(write, pairs):
    write("c/a_test.jsonl", rows(text=SOURCES, summary=LOWER))
    write("c/b_test.jsonl", rows(text=SOURCES, summary=GOLD))
    with pytest.raises(InputError, match=r"has only test_a, test_b. Set `split`"):
        pairs(write("p.txt", LINES), "c")
    assert pairs("p.txt", "c", "split=test_b") == PAIRS


def test_an_empty_last_line_that_was_lost_is_named(write, pairs):
    with pytest.raises(InputError, match=r"If the last summary is empty.*add a line break"):
        pairs(write("p.txt", "\n".join(["a", "b", ""])), "gold.txt")
    assert [summary for summary, _ in pairs(write("p.txt", "a\nb\n\n"), "gold.txt")] == [
        "a",
        "b",
        "",
    ]


FAULTS = {
    "title.txt": ("Run 7\na\nb\nc\n", r"has 4 examples, but gold.jsonl has 3.*title.*line break"),
    "blank.txt": ("a\nb\n\nc\n", r"blank lines .* blank.txt:3"),
    "n-best.txt": ("a\nb\nc\nd\ne\nf\n", "2 candidates for each"),
    "empty.txt": ("", "is empty"),
    "cut.txt.gz": (LINES, "cut off"),
    "book.xlsx": ("PK", "is a workbook"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "number.json": ('["a", 7, "c"]', r"\(record 2\): a record must be"),
    "source.jsonl": (rows(text=OURS), "no column of a known name"),
    "gap.log": ("H-0\t-0.1\ta\nH-2\t-0.1\tb\nH-3\t-0.1\tc\n", "example 1 is missing"),
    "late.log": ("H-1\t-0.1\ta\nH-2\t-0.1\tb\nH-3\t-0.1\tc\n", "example 0 is missing"),
    "twice.log": ("H-0\t-0.1\ta\nH-1\t-0.1\tb\nH-0\t-0.1\tc\n", "twice.log:3: example 0 was also"),
    "subwords.log": ("H-0\t-0.1\t7 80\nH-1\t-0.1\t9\nH-2\t-0.1\t5\n", "numbers of subwords"),
    "some.jsonl": ([*BY_ID, {"summary": "a"}], r"some.jsonl:4: some records have an id"),
    "twice.jsonl": (rows(id="aac", summary=OURS), r"twice.jsonl:2: the id 'a' occurs twice"),
    "few.jsonl": (BY_ID[:1], "lacks 2 of the examples.*first 'a'"),
    "gold.jsonl": (rows(summary=GOLD), "summary holds the references"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_file_that_cannot_be_paired_is_refused_with_the_cause(write, pairs, name):
    content, message = FAULTS[name]
    with pytest.raises(InputError, match=message):
        pairs(write(name, content), "gold.jsonl")


def test_an_example_needs_a_reference(write, pairs):
    with pytest.raises(InputError, match=r"r\.txt:2: the reference is empty"):
        pairs(write("p.txt", "a\nb\nc\n"), write("r.txt", "x\n\nz\n"))
