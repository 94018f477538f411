"""Ways to write predictions and references. Each takes rows, and returns the path that it wrote."""

import csv
import gzip
import json
from pathlib import Path
from typing import NamedTuple

import pandas as pd


class Item(NamedTuple):
    number: int  # its position in the test set
    text: str

    @property
    def id(self):
        return f"doc-{self.number}"


MARKERS = {
    "stops": lambda sentences: " ".join(f"{sentence}." for sentence in sentences),
    "presumm": "<q>".join,
    "opennmt": lambda sentences: " ".join(f"<t> {sentence} . </t>" for sentence in sentences),
    "pointer-generator": lambda sentences: " ".join(
        f"<s> {sentence} </s>" for sentence in sentences
    ),
    "pegasus": lambda sentences: "<n>".join(f"{sentence} ." for sentence in sentences),
    "prophetnet": " [X_SEP] ".join,
    "bart": lambda sentences: f"</s><s>{'. '.join(sentences)}.</s><pad><pad>",
    "t5": lambda sentences: f"<pad> {'. '.join(sentences)}.</s>",
    "bert": lambda sentences: f"[CLS] {' . '.join(sentences)} . [SEP] [PAD]",
    "chat": lambda sentences: f"{'. '.join(sentences)}.<|eot_id|>",
    "escaped": lambda sentences: ".\\n".join(sentences) + ".",  # where a text must fit on one line
    "bpe": lambda sentences: " . ".join(sentences).replace("ferr", "fer@@ r") + " .",
    "line breaks": "\n".join,  # where it need not
}


def text(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(content, encoding="utf-8", newline="")
    return name


def lines(name, form, items, end="\n"):
    return text(name, "".join(form.format(item.text, n=item.number) + end for item in items))


def jsonl(name, record, items):
    return text(name, "".join(json.dumps(record(item)) + "\n" for item in items))


def as_json(name, value):
    return text(name, json.dumps(value, indent=1))


def table(name, header, row, items, delimiter=","):
    with Path(name).open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([header, *map(row, items)])
    return name


def frame(name, columns, method, **options):
    getattr(pd.DataFrame(columns), method)(name, **options)
    return name


def folder(name, form, items):
    for item in items:
        text(f"{name}/{form.format(item.number)}", item.text)
    return name


def zipped(name):
    Path(f"{name}.gz").write_bytes(gzip.compress(Path(name).read_bytes()))
    return f"{name}.gz"


def paired(items):
    lines("c/train.source", "Another source.", items[:1])
    lines("c/train.target", "Another target.", items[:1])
    lines("c/test.source", "A source.", items)
    lines("c/test.target", "{}", items)
    return "c"


def texts(items):
    return [item.text for item in items]


def reply(item):
    body = {"choices": [{"message": {"role": "assistant", "content": item.text}}]}
    return {"id": f"batch-{item.number}", "custom_id": item.id, "response": {"body": body}}


def chat(item):
    return [{"role": "user", "content": "A source."}, {"role": "assistant", "content": item.text}]


FAIRSEQ = "S-{n}\ta source\nT-{n}\ta target\nH-{n}\t-0.5\t7 8\nD-{n}\t-0.5\t{}\nP-{n}\t-0.1"

# Grouped by what identifies a row: its order, a row number, or an id. Layouts whose names start
# with "lines" cannot hold a line break.
PREDICTIONS = {
    "order": {
        "lines": lambda items: lines("p.txt", "{}", items),
        "lines, Windows, packed": lambda items: zipped(lines("p.hypo", "{}", items, "\r\n")),
        "lines, scored": lambda items: lines("p.txt", "-0.25\t{}", items),
        "array": lambda items: as_json("p.json", texts(items)),
        "column": lambda items: as_json("p.json", {"model": "m", "predictions": texts(items)}),
        "pipeline": lambda items: as_json("p.json", [[{"summary_text": t}] for t in texts(items)]),
        "chat pipeline": lambda items: as_json(
            "p.json", [{"generated_text": chat(item)} for item in items]
        ),
        "GEM": lambda items: as_json(
            "p.json", {"values": [{"generated": t} for t in texts(items)]}
        ),
        "LLaMA-Factory": lambda items: jsonl(
            "p.txt",
            lambda item: {"prompt": "Sum it all up.", "predict": item.text, "label": "x"},
            items,
        ),
        "beside": lambda items: jsonl(
            "p.jsonl", lambda item: {"summary": "x", "Pred": item.text}, items
        ),
        "pandas CSV": lambda items: frame("p.csv", {"Generated Text": texts(items)}, "to_csv"),
        "pandas JSON": lambda items: frame("p.json", {"prediction": texts(items)}, "to_json"),
        "PEGASUS": lambda items: lines("p.txt", "-----:{n}\n{}", items),
    },
    "number": {
        "lines, fairseq": lambda items: lines("p.log", FAIRSEQ, items),
        "lines, n-best": lambda items: lines("p.txt", "H-{n}\t-0.1\t{}\nH-{n}\t-0.9\tworse", items),
        "lines, Marian": lambda items: lines("p.txt", "{n} ||| {} ||| F0= -3.2 ||| -1.6", items),
        "lines, OpenNMT": lambda items: lines("p.txt", "PRED {n}: {}\nPRED SCORE: -1.5", items),
    },
    "id": {
        "JSON Lines": lambda items: jsonl(
            "p.jsonl", lambda item: {"ID": item.id, "output": item.text}, items
        ),
        "summarize": lambda items: as_json(
            "p.json", {"summaries": [{"id": item.id, "summary": item.text} for item in items]}
        ),
        "SCROLLS": lambda items: as_json("p.json", {item.id: item.text for item in items}),
        "batch API": lambda items: jsonl("p.jsonl", reply, items),
        "TSV": lambda items: table(
            "p.tsv", ["gem_id", "hyp"], lambda item: [item.id, item.text], items, "\t"
        ),
        "Parquet": lambda items: frame(
            "p.parquet",
            {"doc_id": [item.id for item in items], "decoded": texts(items)},
            "to_parquet",
        ),
        "lines, with ids": lambda items: lines("p.txt", "doc-{n}\t-0.5\t{}", items),
        "folder": lambda items: folder("p", "doc-{}.txt", items),
    },
}
REFERENCES = {
    "order": {
        "lines": lambda items: lines("r.txt", "{}", items),
        "lines, a corpus": paired,
        "lines, its sources": lambda items: paired(items) + "/test.source",
        "array": lambda items: as_json("r.json", [[t] for t in texts(items)]),
        "chat": lambda items: jsonl("r.jsonl", lambda item: {"messages": chat(item)}, items),
        "pandas JSON": lambda items: frame(
            "r.json", {"text": "a", "summary": texts(items)}, "to_json"
        ),
    },
    "number": {"lines, fairseq": lambda items: lines("r.log", "T-{n}\t{}\nH-{n}\t-0.5\tx", items)},
    "id": {
        "JSON Lines": lambda items: jsonl(
            "r.jsonl",
            lambda item: {"article_id": item.id, "article": "a", "highlights": item.text},
            items,
        ),
        "CSV": lambda items: table(
            "r.csv", ["Gold", "Id"], lambda item: [item.text, item.id], items, ";"
        ),
        "folder": lambda items: folder("r", "doc-{}.txt", items),
    },
}
