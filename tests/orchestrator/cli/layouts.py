"""Ways to write predictions and references. Each takes rows, and returns the path that it wrote."""

import csv
import gzip
import json
from pathlib import Path
from typing import NamedTuple

import pandas as pd


class Item(NamedTuple):
    number: int  # its place in the test set
    text: str

    @property
    def id(self):
        return f"doc-{self.number}"


MARKERS = {
    "stops": lambda own: " ".join(f"{sentence}." for sentence in own),
    "presumm": "<q>".join,
    "opennmt": lambda own: " ".join(f"<t> {sentence} . </t>" for sentence in own),
    "pointer-generator": lambda own: " ".join(f"<s> {sentence} </s>" for sentence in own),
    "pegasus": lambda own: "<n>".join(f"{sentence} ." for sentence in own),
    "prophetnet": " [X_SEP] ".join,
    "bart": lambda own: f"</s><s>{'. '.join(own)}.</s><pad><pad>",
    "t5": lambda own: f"<pad> {'. '.join(own)}.</s>",
    "bert": lambda own: f"[CLS] {' . '.join(own)} . [SEP] [PAD]",
    "chat": lambda own: f"{'. '.join(own)}.<|eot_id|>",
    "escaped": lambda own: ".\\n".join(own) + ".",  # where a text must fit on one line
    "bpe": lambda own: " . ".join(own).replace("ferr", "fer@@ r") + " .",
    "line breaks": "\n".join,  # where it need not
}


def text(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(content, encoding="utf-8", newline="")
    return name


def lines(name, form, items, end="\n"):
    return text(name, "".join(form.format(own.text, n=own.number) + end for own in items))


def jsonl(name, record, items):
    return text(name, "".join(json.dumps(record(own)) + "\n" for own in items))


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
    for own in items:
        text(f"{name}/{form.format(own.number)}", own.text)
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
    return [own.text for own in items]


def reply(own):
    body = {"choices": [{"message": {"role": "assistant", "content": own.text}}]}
    return {"id": f"batch-{own.number}", "custom_id": own.id, "response": {"body": body}}


def chat(own):
    return [{"role": "user", "content": "A source."}, {"role": "assistant", "content": own.text}]


FAIRSEQ = "S-{n}\ta source\nT-{n}\ta target\nH-{n}\t-0.5\t7 8\nD-{n}\t-0.5\t{}\nP-{n}\t-0.1"

# By what tells a row's place: its order, a number of its own, or an id. Names that start with
# "lines" cannot hold a line break.
PREDICTIONS = {
    "order": {
        "lines": lambda own: lines("p.txt", "{}", own),
        "lines, Windows, packed": lambda own: zipped(lines("p.hypo", "{}", own, "\r\n")),
        "lines, scored": lambda own: lines("p.txt", "-0.25\t{}", own),
        "array": lambda own: as_json("p.json", texts(own)),
        "column": lambda own: as_json("p.json", {"model": "m", "predictions": texts(own)}),
        "pipeline": lambda own: as_json("p.json", [[{"summary_text": t}] for t in texts(own)]),
        "chat pipeline": lambda own: as_json("p.json", [{"generated_text": chat(o)} for o in own]),
        "GEM": lambda own: as_json("p.json", {"values": [{"generated": t} for t in texts(own)]}),
        "LLaMA-Factory": lambda own: jsonl(
            "p.txt", lambda o: {"prompt": "Sum it all up.", "predict": o.text, "label": "x"}, own
        ),
        "beside": lambda own: jsonl("p.jsonl", lambda o: {"summary": "x", "Pred": o.text}, own),
        "pandas CSV": lambda own: frame("p.csv", {"Generated Text": texts(own)}, "to_csv"),
        "pandas JSON": lambda own: frame("p.json", {"prediction": texts(own)}, "to_json"),
        "PEGASUS": lambda own: lines("p.txt", "-----:{n}\n{}", own),
    },
    "number": {
        "lines, fairseq": lambda own: lines("p.log", FAIRSEQ, own),
        "lines, n-best": lambda own: lines("p.txt", "H-{n}\t-0.1\t{}\nH-{n}\t-0.9\tworse", own),
        "lines, Marian": lambda own: lines("p.txt", "{n} ||| {} ||| F0= -3.2 ||| -1.6", own),
        "lines, OpenNMT": lambda own: lines("p.txt", "PRED {n}: {}\nPRED SCORE: -1.5", own),
    },
    "id": {
        "JSON Lines": lambda own: jsonl("p.jsonl", lambda o: {"ID": o.id, "output": o.text}, own),
        "summarize": lambda own: as_json(
            "p.json", {"summaries": [{"id": o.id, "summary": o.text} for o in own]}
        ),
        "SCROLLS": lambda own: as_json("p.json", {o.id: o.text for o in own}),
        "batch API": lambda own: jsonl("p.jsonl", reply, own),
        "TSV": lambda own: table("p.tsv", ["gem_id", "hyp"], lambda o: [o.id, o.text], own, "\t"),
        "Parquet": lambda own: frame(
            "p.parquet", {"doc_id": [o.id for o in own], "decoded": texts(own)}, "to_parquet"
        ),
        "lines, with ids": lambda own: lines("p.txt", "doc-{n}\t-0.5\t{}", own),
        "folder": lambda own: folder("p", "doc-{}.txt", own),
    },
}
REFERENCES = {
    "order": {
        "lines": lambda own: lines("r.txt", "{}", own),
        "lines, a corpus": paired,
        "lines, its sources": lambda own: paired(own) + "/test.source",
        "array": lambda own: as_json("r.json", [[each] for each in texts(own)]),
        "chat": lambda own: jsonl("r.jsonl", lambda o: {"messages": chat(o)}, own),
        "pandas JSON": lambda own: frame("r.json", {"text": "a", "summary": texts(own)}, "to_json"),
    },
    "number": {"lines, fairseq": lambda own: lines("r.log", "T-{n}\t{}\nH-{n}\t-0.5\tx", own)},
    "id": {
        "JSON Lines": lambda own: jsonl(
            "r.jsonl", lambda o: {"article_id": o.id, "article": "a", "highlights": o.text}, own
        ),
        "CSV": lambda own: table("r.csv", ["Gold", "Id"], lambda o: [o.text, o.id], own, ";"),
        "folder": lambda own: folder("r", "doc-{}.txt", own),
    },
}
