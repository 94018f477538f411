import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import feather, parquet

from orchestrator.data.readers import json as json_reader
from orchestrator.data.records import MAX_RECORD_CHARACTERS
from orchestrator.errors import InputError

ROWS = [
    {"text": 'The café said, "no; never".\nIt shut.', "summary": "Café shuts"},
    {"text": "A ferry\tsank | twice.", "summary": "007"},
]
READ = [([row["text"]], [row["summary"]]) for row in ROWS]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
QUICK = settings(
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
TEXT = st.text('ab é,;|\t\n"\\{}]', min_size=1, max_size=12).map(lambda text: f"{text}x".strip())
RECORDS = st.lists(st.fixed_dictionaries({"text": TEXT, "summary": TEXT}), min_size=1, max_size=5)


def table(rows=ROWS, header=("text", "summary"), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(
        [header, *((row["text"], row["summary"]) for row in rows)]
    )
    return text.getvalue()


def zipped(content):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("inside", content)
    return stream.getvalue()


def as_parquet():
    parquet.write_table(pa.Table.from_pylist(ROWS), stream := io.BytesIO())
    return stream.getvalue()


SAVED = {
    "lines.jsonl": LINES,
    "lines.json": "\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n"),
    "lines.txt": LINES,
    "no-suffix": LINES,
    "upper.JSONL": LINES.replace('"text"', '"Text "').replace('"summary"', '"SUMMARY"'),
    "array.json": json.dumps(ROWS),
    "indented.json": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"data": ROWS}, indent=2),
    "objects.json": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "plain.csv": table(),
    "excel.csv": "\ufeffsep=;\r\n" + table(header=("Article", "HIGHLIGHTS"), delimiter=";") + ";\n",
    "titled.csv": "Text\n\nExported,2 May\n" + table(quoting=csv.QUOTE_ALL) + "\n  \n,\n",
    "mac.csv": table(lineterminator="\r"),
    "joined.csv": table(ROWS[:1]) + table(ROWS[1:]),
    "tabs.tsv": table(delimiter="\t"),
    "tabs.txt": table(delimiter="\t"),
    "table.parquet": as_parquet(),
    "by-pandas.parquet.gz": as_parquet(),
    "decomposed.jsonl": LINES.replace("é", "e\u0301"),
}
COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
    "zip": zipped,
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_to_save_a_table_reads_the_same(write, read, name):
    assert read(write(name, SAVED[name])) == READ


@pytest.mark.parametrize("name", ["lines.jsonl", "array.json", "plain.csv", "table.parquet"])
@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_files_are_read_whole_or_refused(write, read, name, suffix):
    content = SAVED[name] if isinstance(SAVED[name], bytes) else SAVED[name].encode()
    packed = COMPRESSORS[suffix](content)
    assert read(write(f"{name}.{suffix}", packed)) == READ
    with pytest.raises(InputError, match=rf"cut/{name}\.{suffix}.*cut off"):
        read(write(f"cut/{name}.{suffix}", packed[:-12]))


def test_feather(read):
    feather.write_feather(pa.Table.from_pylist(ROWS), "table.feather")
    assert read("table.feather") == READ


@QUICK
@given(RECORDS, st.sampled_from(",;\t|"))
def test_what_the_csv_module_writes_is_read_back(write, read, rows, delimiter):
    examples = read(write("t.csv", table(rows, delimiter=delimiter)))
    assert examples == [([row["text"]], [row["summary"]]) for row in rows]


@QUICK
@given(RECORDS, st.integers(2, 40), st.sampled_from([None, 1]))
def test_an_array_reads_the_same_in_chunks(write, read, monkeypatch, rows, chunk, indent):
    monkeypatch.setattr(json_reader, "_CHUNK", chunk)
    examples = read(write("t.json", json.dumps(rows, indent=indent)))
    assert examples == [([row["text"]], [row["summary"]]) for row in rows]


def test_tsv_without_quoting_may_start_a_text_with_a_quotation(write, read):
    assert read(write("t.tsv", 'source\ttarget\n"No," she said.\tNo\n')) == [
        (['"No," she said.'], ["No"])
    ]


def test_lists_that_pandas_wrote_into_cells_are_lists(read):
    documents = ['It\'s "one".', "Two\nlines"]
    pd.DataFrame({"documents": [documents], "summary": ["s"]}).to_csv("t.csv")
    assert read("t.csv") == [(documents, ["s"])]


def test_a_last_column_without_a_name_may_only_number_the_rows(write, read):
    assert read(write("t.csv", "text,summary,\na,b,0\nc,d,1\n")) == [(["a"], ["b"]), (["c"], ["d"])]
    with pytest.raises(InputError, match="the header has 2 columns, but this row has 3"):
        read(write("spilt.csv", "text,summary,\na,It cost 3,000\n"))


FAULTS = {
    "broken.jsonl": (LINES + '\n{"text": "a" "summary"}\n', r"broken.jsonl:4: .*not valid JSON"),
    "list.jsonl": (LINES + "[1]\n", r"list.jsonl:3: .*JSON object"),
    "twice.jsonl": ('{"text": "a", "text": "b"}\n', r"twice.jsonl:1: .*'text' occurs twice"),
    "null.jsonl": (LINES + '{"text": null}\n', r"null.jsonl:3: text has no value"),
    "half.jsonl": ('{"text": "a\\ud83d"}\n', r"half.jsonl:1: .*whole UTF-8 character"),
    "object.jsonl": ('{"text": {"0": "a"}}\n', r"object.jsonl:1: text is an object"),
    "deep.jsonl": ('{"text": ' + "[" * 100_000, r"deep.jsonl:1: .*nested too deeply"),
    "cut.json": (json.dumps(ROWS, indent=1)[:-2], r"cut.json:9: the file is cut off"),
    "bad.json": (json.dumps(ROWS, indent=1).replace('"007"', "x"), r"bad.json:8: .*not valid"),
    "two.json": (json.dumps(ROWS) + "\n" + json.dumps(ROWS), r"two.json:2: more follows"),
    "latin.jsonl": (LINES.encode("cp1252"), r"latin.jsonl is not UTF-8 .*caf\\xe9.*data.encoding"),
    "latin.csv": (b'text,summary\na,b\n"c\nd\xe9",e\n', r"latin.csv is not UTF-8"),
    "wide.csv": (table().encode("utf-16"), r"wide.csv is not UTF-8"),
    "comma.csv": ("text,summary\na,b\nc, d,e\n", r"comma.csv:3: .*2 columns, but this row has 3"),
    "open.csv": ('text,summary\n"a,b\nc,d\n', r"open.csv:2: a quotation mark is left open"),
    "other.csv": ("a;kind\nx;article\ny;z\n", r"other.csv:1: .*'a', 'kind'.*data.columns.source"),
    "same.csv": ("text,summary,Summary\na,b,c\n", r"several columns are named summary"),
    "header.csv": ("text,summary\n", r"header.csv is empty"),
    "empty.jsonl": ("\n", r"empty.jsonl is empty"),
    "cut.parquet": (as_parquet()[:-20], r"cut.parquet: .*cut off"),
    "book.xlsx": (b"PK", r"book.xlsx is a workbook"),
    "all.tar.gz": (b"", r"all.tar.gz is an archive"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_told_with_its_file_and_line(write, read, name):
    content, message = FAULTS[name]
    with pytest.raises(InputError, match=message):
        read(write(name, content))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_read_when_it_is_named(write, read, encoding):
    assert read(write("t.csv", table().encode(encoding)), f"encoding={encoding}") == READ


@pytest.mark.parametrize(
    ("name", "start"), [("a.jsonl", '{"text": "'), ("a.json", '[{"text": "'), ("a.txt", "")]
)
def test_a_record_over_the_limit_is_refused(write, read, name, start):
    member = gzip.compress(b"a" * (MAX_RECORD_CHARACTERS // 10), 1)
    with pytest.raises(InputError, match="over the limit of 20,000,000 characters"):
        read(write(f"{name}.gz", gzip.compress(start.encode()) + member * 100))
