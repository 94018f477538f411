"""The manual against the product: its links, its commands, its files and its tutorial."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import pytest
import typer.main
import yaml

from orchestrator import graph_of, load_results
from orchestrator.cli.app import app
from orchestrator.study.callbacks import Callback
from orchestrator.study.graph_export import build_graphs
from orchestrator.study.load import load_study
from tests.orchestrator.studies import InProcessExecutor, command, plan_of, run_here

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
PROGRAM = typer.main.get_command(app)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)


def write_files(page):
    """Save each block whose first line names a file."""
    for _, text in blocks(page):
        if named := re.match(r"# (\w+\.(?:py|yaml))\n", text):
            Path(named[1]).write_text(text)


def rows(file):
    return [json.loads(line) for line in Path(file).read_text().splitlines()]


def commands(page):
    lines = [
        line
        for kind, text in blocks(page)
        if kind in ("sh", "console")
        for line in text.splitlines()
    ]
    return [line.removeprefix("$ ") for line in lines]


@each_page
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text().lower(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings
            ]


@each_page
def test_commands_and_their_options_exist(page):
    inline = re.findall(r"`(bassline [^`\n]+)`", page.read_text())
    piped = [part.strip() for line in commands(page) for part in line.split(" | ")]
    for line in piped + inline:
        if line.startswith("bassline ") and "--help" not in line:
            words, called = shlex.split(line, comments=True)[1:], PROGRAM
            while words and hasattr(called, "commands"):
                called = called.commands[words.pop(0)]
            flags = {name for param in called.params for name in param.opts + param.secondary_opts}
            assert {word for word in words if word.startswith("--")} <= flags, line


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(text, id=f"{page.name}-{number}")
        for page in PAGES
        for number, (kind, text) in enumerate(blocks(page))
        if kind == "yaml" and page.name != "tutorial.md"
    ],
)
def test_yaml_is_a_valid_part_of_an_experiment(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(ROOT / "docs/components.md")
    Path("base.yaml").write_text("data: {train: corpus}")
    Path("shown.yaml").write_text(yaml.safe_dump(yaml.safe_load(text) | {"extends": "base.yaml"}))
    assert load_study(Path("shown.yaml"), []).runs


def test_the_components_that_the_manual_shows_run(experiment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(ROOT / "docs/components.md")
    chain = graph_of("One two three", builder="chain.py:chain", options={"step": 2})
    assert (len(chain["nodes"]), chain["edges"]) == (3, [[0, 2]])
    keys = ["graph.builder=chain.py:chain", "model.kind=lazy.py:Lazy", "model.options.steps=3"]
    run_here(experiment(), *keys, "evaluate.metrics=[rouge, 'brevity.py:words']")
    (lazy,) = load_results("runs/tiny").dropna(subset="model.kind").to_dict("records")
    assert (lazy["status"], lazy["model.options.steps"]) == ("done", 3)
    summaries = {row["id"]: row["summary"] for row in rows(f"{lazy['path']}/predictions.jsonl")}
    ratios = [
        len(summaries[row["id"]].split()) / len(row["summaries"][0].split())
        for row in rows("corpus/test.jsonl")
    ]
    assert all(ratios) and lazy["words"] == pytest.approx(fmean(ratios))


def test_exported_graphs_load_into_networkx_as_the_manual_shows(experiment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [code] = [text for kind, text in blocks(ROOT / "docs/attributes.md") if kind == "python"]
    for attributes, has_types in ("[]", False), ("[edge_types]", True):
        plan = plan_of(experiment(), f"graph.attributes={attributes}")
        stage = build_graphs(
            plan, plan.trials[0], "train", InProcessExecutor(plan.store), Callback()
        )
        Path("train.jsonl").write_text("\n".join(stage.lines(plan.store)))
        exec(code, names := {})
        first, graph = rows("train.jsonl")[0], names["graphs"]["train-0"]
        assert graph.number_of_edges() == len(first["graph"]["edges"]) > 0
        assert graph.nodes[0]["subwords"] and len(names["graphs"]) == 24
        assert ("nsubj" in [kind for *_, kind in graph.edges(data="type")]) == has_types


def test_graphs_alone_finds_the_model_that_bassline_has_downloaded():
    expected = graph_of(["The council sold the mill.", "The mill was empty."])
    [code] = [text for _, text in blocks(ROOT / "docs/python.md") if "load_parser(" in text]
    exec(code, names := {})
    assert names["graph"].to_json() == expected


def test_the_tutorial_ends_in_a_verdict(backbones, empty_database, tmp_path, monkeypatch):
    """As it is written, but on a tiny model and fewer examples, and without Ray."""
    monkeypatch.chdir(tmp_path)
    write_files(page := ROOT / "docs/tutorial.md")
    Path("runs").mkdir()
    Path("runs/mlflow.db").write_bytes(empty_database.read_bytes())
    small = [f"model.backbone={backbones('t5')}", "model.feed_forward=16", "train.steps=2"]
    small += [f"data.{split}.limit=20" for split in ("train", "validation", "test")]
    small += ["decode.max_length=4", "data.max_source_tokens=32"]
    for line in commands(page):
        match shlex.split(line):
            case ["bassline", "run", file, *keys]:
                run_here(Path(file), *keys, *small)
            case ["bassline", "plan", *words]:
                assert len(command("plan", *words, *small)["trials"]) == 12
            case ["bassline", *words]:
                command(*words)
            case _:
                subprocess.run(line.replace("python", sys.executable), shell=True, check=True)
    results = json.loads(Path("runs/study/results.json").read_text())
    assert results["complete"]
    assert {(row["variant"], row["against"], row["seeds"]) for row in results["comparisons"]} >= {
        ("graph", "no-graph", 3),
        ("graph", "random-nodes", 3),
        ("positive", "no-graph", 3),
    }
    assert "parser" in Path("graph.html").read_text()
    assert Path("explained.html").exists()
