"""Graphs with attributes in whole studies, and graphs that are taken out of one."""

import json
from collections import Counter
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

from experiments.plugins.meeting_graph import meeting
from graphs import Document
from graphs.given import read_graph
from orchestrator import InputError, Summarizer, graph_of
from orchestrator.evaluation.rule.main_comparisons import main_comparisons
from orchestrator.store import formats
from orchestrator.study.callbacks import Callback
from orchestrator.study.graph_export import build_graphs, graph_trial
from tests.graphs.frames.tiny_framenet import use_framenet
from tests.orchestrator.studies import (
    PROGRAM,
    InProcessExecutor,
    command,
    fill_cache,
    plan_of,
    run_here,
    write_experiment,
)

PLUGINS = Path(__file__).parents[3] / "experiments/plugins"
SPLITS = ("train", "validation", "test")


def meeting_graphs(text):
    """One meeting's graph in several forms, by the name of their column."""
    typed = meeting([Document(text, [], len(text))])
    nodes, edges = typed["nodes"], [{**edge, "weight": None} for edge in typed["edges"]]
    said = [edge for edge in edges if edge["type"] == "says"]
    turned = [{**e, "from": e["to"], "to": e["from"]} if e in said else e for e in edges]
    bare = [{"id": node["id"], "spans": node.get("spans")} for node in nodes]
    pairs = [[edge["from"], edge["to"]] for edge in edges]
    return {
        "typed": {"nodes": nodes, "edges": edges},
        "blank": {"nodes": bare, "edges": pairs},
        "repeated": {"nodes": nodes, "edges": edges + said[:1] * 2},
        "reversed": {"nodes": nodes, "edges": turned},
        "blank_reversed": {"nodes": bare, "edges": [pair[::-1] for pair in pairs]},
        "featured": {"nodes": [n | {"features": [len(n["id"])]} for n in bare], "edges": pairs},
    }


@pytest.fixture
def file(tmp_path, backbones):
    rows = map(json.loads, (PLUGINS / "meetings.jsonl").read_text().splitlines())
    rows = [row | meeting_graphs(row["text"]) for row in rows]
    rows[-1]["typed"]["edges"][0]["type"] = "shouts"
    file = write_experiment(
        tmp_path, backbones("bart"), graph__builder="given", data__max_source_tokens=160
    )
    for split, part in zip(SPLITS, (rows[:28], rows[28:32], rows[32:]), strict=True):
        lines = [json.dumps(row) + "\n" for row in part]
        (tmp_path / f"corpus/{split}.jsonl").write_text("".join(lines))
    return file


def variants(*columns):
    return [f"sweep.variants.{column}.data.columns.graph={column}" for column in columns]


def weights(file, *overrides):
    fill_cache(file, *overrides, until="train")
    plan = plan_of(file, *overrides)
    return [plan.store.entry(t.train.folder).files["model.safetensors"][1] for t in plan.trials]


def test_four_forms_of_a_meetings_graph_give_four_models(file):
    four = variants("typed", "blank", "repeated", "reversed")
    assert command("plan", file, *four)["warnings"] == []
    assert len(set(weights(file, *four))) == 4


@pytest.mark.parametrize(
    "overrides",
    [
        variants("blank", "blank_reversed"),
        [*variants("typed", "reversed"), "graph.attributes=[]"],
        [*variants("blank"), "data.columns.graph=blank", "sweep.variants.more.graph.attributes=[]"],
        [
            "graph.builder=sentences",
            "sweep.variants={a: {}, b: {graph.attributes: [edge_weights]}}",
        ],
        [
            "graph.builder=sentences",
            "model.kind=dgabs",
            "sweep.variants={a: {}, b: {graph.attributes: []}}",
        ],
    ],
)
def test_two_variants_that_would_be_one_computation_are_refused(file, overrides):
    with pytest.raises(InputError, match="would be the same computation"):
        command("plan", file, *overrides)


def test_two_points_of_a_grid_that_would_be_one_computation_get_a_warning(file):
    planned = command("plan", file, "sweep.grid.data.columns.graph=[blank,typed,blank_reversed]")
    [warning] = planned["warnings"]
    assert "blank_reversed" in warning and "typed" not in warning and "score alike" in warning
    grid = "sweep.grid.graph.attributes=[[],[edge_types]]"
    planned = command("plan", file, "data.columns.graph=blank", grid)
    assert len(planned["warnings"]) == 2 and planned["trials"][0]["name"] == "bass,attributes=none"


def test_a_graph_is_judged_against_its_own_control_alone(file):
    arms = "{a: {}, b: {data.columns.graph: typed}, c: {data.columns.graph: reversed}}"
    controls = (
        "b-random={data.columns.graph: typed, graph.nodes: random}",
        "a-random={graph.nodes: random}",
    )
    for split in SPLITS:  # `a` reads the default column, on enough examples for a verdict
        rows = (file.parent / "corpus/train.jsonl").read_text().replace('"blank"', '"graph"')
        (file.parent / f"{split}.jsonl").write_text(rows)
    keys = [f"data.{split}={file.parent}/{split}.jsonl" for split in SPLITS]
    keys += [
        "data.keep_overlap=true",
        "evaluate.primary_metric=log_likelihood",
        "sweep.seeds=[1,2]",
    ]
    results, _ = run_here(
        file, *keys, f"sweep.variants={arms}", *(f"sweep.variants.{c}" for c in controls)
    )
    mains = main_comparisons(results.comparisons)
    assert [(c.variant, c.against, c.level) for c in mains] == [
        ("a", "a-random", 0.95),
        ("b", "b-random", 0.95),
    ]
    assert "c cannot be judged" in results.verdict.text
    assert any("no verdict on c:" in warning for warning in results.warnings)


def test_a_node_with_only_a_label_is_exported_if_labels_are_read(file):
    for split in SPLITS:
        corpus = file.parent / f"corpus/{split}.jsonl"
        lone = '"nodes": [{"id": "lone", "label": "victory"}, '
        corpus.write_text(corpus.read_text().replace('"nodes": [', lone))
    for reads, label in ("[node_labels]", "victory"), ("[]", None):
        [line, *_] = exported(file, "test", "data.columns.graph=blank", f"graph.attributes={reads}")
        assert json.loads(line)["graph"]["nodes"][0].get("label") == label


def test_what_is_refused_would_have_given_the_same_weights(file):
    assert len(set(weights(file, *variants("blank", "blank_reversed")))) == 1


def test_the_plan_names_what_a_graph_holds_and_a_variant_does_not_read(file):
    planned = command("plan", file, *variants("reversed", "blank", "repeated"), "model.kind=dgabs")
    assert planned["unread_attributes"] == {
        "reversed": ["node_types", "node_labels"],
        "repeated": ["edge_weights", "node_types", "node_labels"],
    }
    assert "repeated: its graphs have edge_weights, node_types" in planned["warnings"][-1]
    asked = command("plan", file, *variants("blank"), "graph.attributes=[node_labels]")
    assert asked["warnings"] == ["blank: its first graphs have no node_labels to read."]


def test_types_are_stored_with_the_model_and_new_ones_are_counted(file):
    reads = "graph.attributes=[edge_types,node_types,node_labels]"
    [trial] = run_here(file, "data.columns.graph=typed", reads)[0].trials
    stored = json.loads(Path(trial.path, "model/model.json").read_text())["attributes"]
    assert stored["edge_types"] == ["answers", "follows", "says"]
    assert stored["node_types"] == ["speaker", "turn"] and stored["node_labels"]
    assert (
        trial.counts["test"]["edges_of_new_types"],
        trial.counts["test"]["nodes_of_new_types"],
    ) == (1, 0)
    assert any("type that training lacked" in text for text in trial.warnings)
    rows = [json.loads(line) for line in (file.parent / "corpus/test.jsonl").open()]
    with pytest.warns(UserWarning, match="'shouts'"):
        summaries = Summarizer.load(f"{trial.path}/model").summarize(
            [row["text"] for row in rows], [row["typed"] for row in rows]
        )
    written = Path(trial.path, "predictions.jsonl").read_text().splitlines()
    assert summaries == [json.loads(line)["summary"] for line in written]


def test_too_many_types_are_refused_with_a_remedy(file, monkeypatch):
    monkeypatch.setitem(vars(plan_of(file).trials[0].system.model.spec), "max_types", 2)
    [trial] = run_here(file, "data.columns.graph=typed")[0].trials
    assert "3 edge_types, and this model takes 2" in trial.error


def test_a_control_that_reads_other_attributes_is_confounded(file):
    arms = "sweep.variants={a: {}, b: {graph.nodes: random, graph.attributes: []}}"
    results, _ = run_here(file, "data.columns.graph=typed", arms)
    assert {tuple(c.confounds) for c in results.comparisons if c.kind != "baseline"} == {
        ("graph.attributes",)
    }


@pytest.mark.parametrize(("column", "trainings"), [("blank", 0), ("featured", 1)])
def test_graphs_that_were_stored_without_their_features_are_read_again(
    file, monkeypatch, column, trainings
):
    with monkeypatch.context() as earlier:
        earlier.setitem(vars(formats.ENTRY), "migrations", formats.ENTRY.migrations[:2])
        earlier.setattr("graphs.given._features", lambda *_: ())
        earlier.setattr("orchestrator.migrations.graphs.ATTRIBUTES_FORMAT", 3)
        fill_cache(file, f"data.columns.graph={column}")
    assert fill_cache(file, f"data.columns.graph={column}").work().get("models", 0) == trainings
    assert fill_cache(file, f"data.columns.graph={column}").work() == {}


def test_the_sentence_graph_joins_similar_sentences_by_their_cosine():
    text = "The mill was sold. Storms came.\n\nA mill was sold again.  "
    graph = graph_of(text, "sentences")
    assert [node["phrases"] for node in graph["nodes"]] == [
        ["The mill was sold."],
        ["Storms came."],
        ["A mill was sold again."],
    ]
    shared, single = 3 * 0.693147**2, 1.386294**2  # the squares of log(4 / 2) and log(4 / 1)
    cosine = shared / ((shared + single) * (shared + 2 * single)) ** 0.5
    assert graph["edges"] == [{"from": 0, "to": 2, "weight": pytest.approx(cosine, abs=1e-5)}]
    assert graph_of(" ", "sentences") == {"nodes": [], "edges": []}


def exported(file, split, *overrides, variant=None):
    plan = plan_of(file, *overrides)
    executor = InProcessExecutor(plan.store)
    stage = build_graphs(plan, graph_trial(plan, variant), split, executor, Callback())
    return list(stage.lines(plan.store))


ALL = "graph.attributes=[edge_types,edge_weights,node_types,node_labels]"
MEETING = f"graph.builder={PLUGINS}/meeting_graph.py:meeting"


@pytest.mark.parametrize(
    ("built", "shared"),
    [
        (["graph.builder=semantic"], []),
        (["graph.builder=semantic"], [ALL]),
        (["graph.builder=semantic"], ["model.kind=dgabs", "graph.attributes=[edge_types]"]),
        (["graph.builder=sentences"], []),
        ([MEETING], [ALL]),
        ([MEETING, "graph.edges=shuffled"], []),
    ],
)
def test_training_on_exported_graphs_gives_the_weights_of_training_on_the_builder(
    file, built, shared
):
    shared = [*shared, "data.max_source_tokens=100"]
    for split in SPLITS:
        lines = exported(file, split, *built, *shared)
        (file.parent / f"{split}.jsonl").write_text("\n".join(lines))
    given = [f"data.{split}={file.parent}/{split}.jsonl" for split in SPLITS]
    assert weights(file, *given, *shared) == weights(file, *built, *shared)


def test_an_export_has_the_subwords_and_the_control_that_the_model_gets(file):
    arms = MEETING, "sweep.variants={real: {}, random: {graph.nodes: random}}"
    real, moved = (exported(file, "test", *arms, variant=name) for name in (None, "random"))
    plan = plan_of(file, *arms)
    fill_cache(file, *arms, until="encode")
    for trial, lines in zip(plan.trials, (real, moved), strict=True):
        model = trial.train.untrained_model()
        example, row = trial.data.encodings["test"].encoded(plan.store, 0)[0], json.loads(lines[0])
        subwords = [position for node in row["graph"]["nodes"] for position in node["subwords"]]
        assert model.collate([example]).graph.pooling.columns.tolist() == subwords
    first, other = (json.loads(lines[0]) for lines in (real, moved))
    assert list(first) == ["id", "documents", "summaries", "graph"] and first["id"] == "meeting-33"
    assert first["graph"]["edges"] == other["graph"]["edges"] and first["graph"] != other["graph"]
    assert Counter(edge["type"] for edge in first["graph"]["edges"])["says"] >= 1


def test_a_clusters_frame_graph_and_a_positive_control_are_exported(
    backbones, tmp_path, monkeypatch
):
    use_framenet(tmp_path / "nltk", monkeypatch)
    file = write_experiment(tmp_path, backbones("bart"), {"documents": 2, "sentences": 1})
    for keys in ["graph.builder=frames", "graph.edges=shuffled"], ["graph.builder=oracle-edges"]:
        for row in map(json.loads, lines := exported(file, "test", *keys)):
            assert len(read_graph(row["graph"], row["documents"]).nodes) == len(
                row["graph"]["nodes"]
            )
        assert any("[[1, " in line for line in lines)  # a span in the second document


def test_a_parquet_column_of_nested_graphs_is_read_as_json_is(file):
    tables = []
    for split in SPLITS:
        rows = [json.loads(line) for line in (file.parent / f"corpus/{split}.jsonl").open()]
        rows = [{key: row[key] for key in ("id", "text", "summary", "typed")} for row in rows]
        parquet.write_table(pa.Table.from_pylist(rows), file.parent / f"{split}.parquet")
        tables.append(f"data.{split}={file.parent}/{split}.parquet")
    typed = "data.columns.graph=typed"
    assert exported(file, "test", typed, *tables) == exported(file, "test", typed)


def test_the_command_prints_what_is_stored_and_graph_shows_the_same(file):
    lines = exported(file, "validation", MEETING)
    with redirect_stdout(StringIO()) as printed:
        arguments = ["export", str(file), MEETING, "--graphs", "--split", "dev"]
        PROGRAM.main(arguments, standalone_mode=False)
    assert printed.getvalue().splitlines() == lines
    row = json.loads(lines[2])
    shown = command("graph", file, MEETING, "--split", "validation", "--example", row["id"])
    assert shown["edges"] == row["graph"]["edges"]
    assert [node["spans"] for node in shown["nodes"]] == [n["spans"] for n in row["graph"]["nodes"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["export", "{file}", "--graphs", "--variant", "other"], "has no graph named other"),
        (["export", "{file}", "model.kind=seq2seq", "--graphs"], "no variant with a graph"),
        (["export", "{file}", "--variant", "bass"], "Add --graphs"),
        (["export", "corpus.csv", "--graphs"], "needs an experiment file"),
        (["graph", "{file}", MEETING, "--example", "none"], "has no example 'none'"),
        (["graph", "{file}", "--coref", "none"], "says how its graphs are built"),
    ],
)
def test_a_request_for_graphs_that_cannot_be_met_says_why(file, arguments, message):
    with pytest.raises(InputError, match=message):
        PROGRAM.main([part.format(file=file) for part in arguments], standalone_mode=False)
