"""The examples of experiments/plugins, on a tiny backbone."""

import json
import math
import shutil
from pathlib import Path

import pytest
import torch

from nets.data.augmentation import augment
from nets.settings import Augmentation
from orchestrator import InputError, Summarizer, graph_of, load_results
from orchestrator.components.user_code import find_code
from tests.nets.samples import graph_of as arrays_of
from tests.orchestrator.studies import command, run_here

PLUGINS = Path(__file__).parents[3] / "experiments/plugins"
ROWS = {row["id"]: row for row in map(json.loads, (PLUGINS / "triples.jsonl").open())}


@pytest.fixture
def run(experiment, backbones, tmp_path):
    keys = [f"storage={tmp_path / 'runs'}", f"model.backbone={backbones('bart')}", "train.steps=3"]
    keys += ["model.feed_forward=48", "train.precision=fp32"]
    return lambda name: {t.name: t for t in run_here(PLUGINS / f"{name}.yaml", *keys)[0].trials}


def predictions(trial):
    rows = map(json.loads, Path(trial.path, "predictions.jsonl").read_text().splitlines())
    return {row["id"]: row["summary"] for row in rows}


@pytest.mark.parametrize(
    ("file", "most"), [("entity_graph", 25), ("unsupported", 10), ("heat_kernel", 40)]
)
def test_each_is_short(file, most):
    assert len((PLUGINS / f"{file}.py").read_text().splitlines()) <= most


def test_the_entity_graph_joins_entities_that_are_near():
    text, builder = (
        "Boeing left Paris. Boeing chose London. Dublin lost.",
        f"{PLUGINS}/entity_graph.py:entities",
    )
    near, far = (graph_of(text, builder=builder, options={"window": n}) for n in (1, 2))
    assert [node["phrases"] for node in near["nodes"]] == [
        ["Boeing"] * 2,
        ["Paris"],
        ["London"],
        ["Dublin"],
    ]
    assert near["edges"] == [[0, 1], [0, 2]]
    assert far["edges"] == [[0, 1], [0, 2], [0, 3], [1, 2], [2, 3]]


def test_a_builder_runs_to_a_report_and_goes_home_with_its_model(run, tmp_path):
    trials = run("builder")
    assert list(trials) == ["no-graph", "entities,window=1", "entities,window=2"]
    near, far = (trials[f"entities,window={n}"] for n in (1, 2))
    assert near.counts["train"]["nodes"] == far.counts["train"]["nodes"] > 0
    assert 0 < near.counts["train"]["edges"] < far.counts["train"]["edges"]
    assert "graph.options.window" in (tmp_path / "runs/builder/report.html").read_text()
    (kept,) = (tmp_path / "runs/builder/code").glob("entities-*/entity_graph.py")
    assert kept.read_bytes() == (PLUGINS / "entity_graph.py").read_bytes()

    model, expected = shutil.copytree(f"{far.path}/model", tmp_path / "home"), predictions(far)
    with pytest.raises(InputError, match=r"entity_graph\.py.*--trust-code"):
        Summarizer.load(model)
    summarizer, texts = Summarizer.load(model, trust_code=True), [ROWS[n]["text"] for n in expected]
    assert summarizer.summarize(texts) == [*expected.values()]
    assert 'data-node="1">Paris<' in summarizer.explain("Boeing left Paris.")[1]


def test_the_meeting_graph_is_read_with_its_attributes_and_without(run):
    trials = run("typed")
    read = {
        name: json.loads(Path(trials[name].path, "model/model.json").read_text())["attributes"]
        for name in ("typed", "plain")
    }
    assert read["plain"] is None and read["typed"]["node_types"] == ["speaker", "turn"]
    assert read["typed"]["edge_weights"] and "says" in read["typed"]["edge_types"]


def test_given_graphs_run_beside_their_control_and_are_asked_for_at_home(run, tmp_path):
    trials = run("given")
    assert [trial.role for trial in trials.values()] == ["no-graph", "graph", "control"]
    counts = trials["triples"].counts["test"]
    assert counts["nodes"] <= 8 * counts["examples"] and counts["edges"] >= 3 * counts["examples"]
    assert not (tmp_path / "runs/cache/annotations").exists()

    model, expected = f"{trials['triples'].path}/model", predictions(trials["triples"])
    summaries = command("summarize", model, PLUGINS / "triples.jsonl")["summaries"]
    assert {row["id"]: row["summary"] for row in summaries}.items() >= expected.items()
    row, summarizer = ROWS[min(expected)], Summarizer.load(model)
    assert summarizer.summarize([row["text"]], [row["graph"]]) == [expected[row["id"]]]
    with pytest.raises(InputError, match="needs one for each text"):
        summarizer.summarize([row["text"]])
    shown = command(
        "graph", PLUGINS / "triples.jsonl", "--builder", "given", "--example", row["id"]
    )
    assert [node["spans"] for node in shown["nodes"]] == [n["spans"] for n in row["graph"]["nodes"]]


def test_the_heat_kernel_is_the_matrix_exponential():
    network = find_code(f"{PLUGINS}/heat_kernel.py:HeatKernelBass", "model.kind").load()
    graph = augment([arrays_of([[[1]], [[2]], [[3]]], [(0, 1), (1, 2)])], 4, Augmentation())
    settings, nodes = type("Settings", (), {"time": 2.0, "terms": 25}), torch.eye(4)[None]
    expected = torch.matrix_exp(2 * graph.adjacency(nodes)) * math.exp(-2)
    torch.testing.assert_close(network.propagate(settings, nodes, graph), expected)


def test_a_model_runs_beside_the_one_that_it_extends(run):
    trials = run("model")
    ours, bass = trials["heat-kernel"], trials["bass"]
    assert (ours.role, ours.params["model.options.time"]) == ("graph", 2)
    assert ours.counts == bass.counts and ours.training.validation != bass.training.validation
    expected, summarizer = predictions(ours), Summarizer.load(f"{ours.path}/model", trust_code=True)
    assert summarizer.summarize(ROWS[n]["text"] for n in expected) == [*expected.values()]
    assert summarizer._model.time == 2


def test_a_metric_is_reported_as_it_is_returned(run, tmp_path):
    trial = run("metric")["bass"]
    shares = [
        sum(word not in ROWS[n]["text"].lower().split() for word in words) / max(len(words), 1)
        for n, summary in predictions(trial).items()
        for words in [summary.lower().split()]
    ]
    frame = load_results(tmp_path / "runs/metric")
    assert frame.loc["bass", "unsupported_words"] == pytest.approx(sum(shares) / len(shares))
    assert frame.loc["bass", "unsupported_words"] > frame.loc["lead", "unsupported_words"] == 0
    table = (tmp_path / "runs/metric/tables/results.md").read_text()
    assert "**0.0000**" in table and "Lower is better in unsupported" in table
