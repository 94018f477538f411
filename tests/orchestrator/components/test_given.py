"""Graphs from a column of the corpus."""

import json
from pathlib import Path

import pandas as pd
import pytest

from orchestrator import InputError, graph_of
from tests.orchestrator.studies import command, fill_cache, plan_of, run_here

SPLITS = "train", "validation", "test"


def change_rows(folder, change):
    for split in SPLITS:
        file = folder / f"corpus/{split}.jsonl"
        rows = [change(json.loads(line)) for line in file.read_text().splitlines()]
        file.write_text("".join(json.dumps(row) + "\n" for row in rows))


def first_word(row, word=0):
    text = row["documents"][0].split(" ")
    start = sum(len(earlier) + 1 for earlier in text[:word])
    return {"nodes": [{"spans": [[0, start, start + len(text[word])]]}], "edges": []}


def test_the_printed_graph_trains_the_same_model_as_the_built_in(experiment, tmp_path):
    variants = {"built": {}, "given": {"graph.builder": "given"}}
    file = experiment(
        sweep={"variants": variants}, data__max_source_tokens=62, corpus={"sentences": 2}
    )
    change_rows(tmp_path, lambda row: row | {"graph": graph_of(row["documents"])})
    built, given = run_here(file)[0].trials
    assert built.counts["train"]["truncated_sources"] == 0 < given.counts["train"]["edges"]
    weights = [Path(trial.path, "model/model.safetensors").read_bytes() for trial in (built, given)]
    assert weights[0] == weights[1]


def test_dgabs_takes_them_without_framenet(experiment, tmp_path):
    variants = {"graph": {}, "control": {"graph.nodes": "random"}}
    file = experiment(model__kind="dgabs", graph__builder="given", sweep={"variants": variants})
    change_rows(tmp_path, lambda row: row | {"graph": graph_of(row["documents"])})
    results, executor = run_here(file)
    assert executor.work().keys() == {"examples", "encoded", "models", "predictions", "scores"}
    losses = [trial.training.validation[-1][1] for trial in results.trials]
    assert len({*losses, results.trials[0].training.loss_without_graph}) == 3


def test_each_graph_stays_with_its_example_past_rows_that_are_left_out(experiment, tmp_path):
    grid = {"data.columns.graph": ["first", "second"]}
    file = experiment(graph__builder="given", data__skip_bad_rows=True, sweep={"grid": grid})
    change_rows(
        tmp_path, lambda row: row | {"first": first_word(row), "second": first_word(row, 1)}
    )
    train, test = (tmp_path / f"corpus/{split}.jsonl" for split in ("train", "test"))
    train.write_text(f"{test.read_text().splitlines()[0]}\nnot JSON\n{train.read_text()}")
    fill_cache(file, until="annotate")
    plan = plan_of(file)
    for word, trial in enumerate(plan.trials):
        stage = trial.train.data.graph.given
        examples = stage.read.examples(plan.store, 0)
        assert [graph.title(0) for graph in stage.graphs(plan.store, 0)] == [
            example.documents[0].split()[word] for example in examples
        ]
    assert len(plan.trials) == 2 and 0 in trial.train.left_out


TEXT = "\n Cafe\u0301 Rose,\r\nit shut. "
GRAPH = {"nodes": [{"spans": [[0, 2, 12]]}, {"spans": [[0, 18, 22]]}], "edges": [[1, 0]]}


@pytest.mark.parametrize("name", ["t.jsonl", "t.json", "t.parquet", "t.csv", "json.csv", "t.tsv"])
@pytest.mark.parametrize("text", [TEXT, "  Cafe\u0301 Rose - it shut"])
def test_spans_count_the_text_as_the_file_has_it(tmp_path, name, text):
    graph = json.dumps(GRAPH) if name == "json.csv" else GRAPH
    frame, file = (
        pd.DataFrame({"text": [text], "summary": ["s"], "Graph": [graph]}),
        tmp_path / name,
    )
    if name.endswith("sv"):
        frame.to_csv(file, sep="\t" if name.endswith("tsv") else ",")
    elif name.endswith("parquet"):
        frame.to_parquet(file)
    else:
        frame.to_json(file, orient="records", lines=name.endswith("l"))
    shown = command("graph", file, "--builder", "given")
    assert [node["phrases"] for node in shown["nodes"]] == [["Café Rose"], ["shut"]]
    (tmp_path / "again.jsonl").write_text(
        json.dumps({"text": text.replace("\r", "" if "sv" in name else "\r"), "graph": shown})
    )
    assert command("graph", tmp_path / "again.jsonl", "--builder", "given") == shown


def test_an_empty_document_keeps_its_number(tmp_path):
    row = {"documents": ["", "A mill."], "graph": {"nodes": [{"spans": [[1, 2, 6]]}], "edges": []}}
    (tmp_path / "t.jsonl").write_text(json.dumps(row))
    assert (
        command("graph", tmp_path / "t.jsonl", "--builder", "given")["nodes"][0]["label"] == "mill"
    )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"amr": {}}, "no column is named graph.*'amr'.*data.columns.graph"),
        ({"graph": None}, "it is empty"),
        ({"graph": "(s / sell-01)"}, "not JSON"),
        ({"graph": {"nodes": [{"spans": [[1, 0, 1]]}], "edges": []}}, "outside the text"),
    ],
)
def test_plan_names_the_line_of_a_wrong_one(experiment, tmp_path, fields, message):
    file = experiment(graph__builder="given")
    change_rows(
        tmp_path,
        lambda row: row | (fields if row["id"] == "test-4" else {"graph": first_word(row)}),
    )
    with pytest.raises(InputError, match=rf"test\.jsonl:5: .*'test-4'.*{message}"):
        command("plan", file)


def test_spans_that_count_tokens_are_doubted(experiment, tmp_path):
    file, nodes = experiment(graph__builder="given"), [{"spans": [[0, n, n + 1]]} for n in range(9)]
    change_rows(tmp_path, lambda row: row | {"graph": {"nodes": nodes, "edges": []}})
    assert "within a word" in command("plan", file)["warnings"][0]
