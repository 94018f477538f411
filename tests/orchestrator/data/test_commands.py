import json
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from orchestrator.cli.app import app
from orchestrator.cli.data_arguments import parse_data_arguments
from orchestrator.cli.starter.template import starter
from orchestrator.errors import InputError
from orchestrator.machine.hardware import Machine
from orchestrator.study.load import load_study
from orchestrator.study.plan import make_plan
from tests import tiny


def bassline(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def planned(file):
    return make_plan(load_study(Path(file)), download=False)


def test_inspect_counts_lengths_duplicates_and_overlaps(write):
    write("c/train.jsonl", [{"id": 1, "text": "word " * n, "summary": "s"} for n in (9, 20, 900)])
    write("c/test.jsonl", [{"id": "\x1b[2J", "text": "Word " * 20, "summary": "s"}])
    report = json.loads(bassline("inspect", "c", "--json"))
    assert report["count"] == 4
    assert report["examples"][0] == {
        "id": "1",
        "documents": ["word " * 8 + "word"],
        "summaries": ["s"],
    }
    train = report["splits"]["train"]
    assert [train["lengths"]["source_words"][p] for p in ("p5", "p50", "p100")] == [9, 20, 900]
    assert [train["truncated"]["sources"][n] for n in ("512", "1024")] == [0.3333, 0]
    assert train["duplicate_ids"] == 2
    assert report["shared_sources"] == [{"splits": ["train", "test"], "count": 1}]
    shown = bassline("inspect", "c/test.jsonl") + bassline("inspect", "c")
    assert "33%" in shown and "also in train" in shown and "\x1b[2J" not in shown


def test_inspect_reads_an_experiment_as_run_would(write, here):
    tiny.write_corpus(here / "c")
    write("e.yaml", "data: {root: c, limit: 7}\nsweep: {grid: {data.max_source_tokens: [8, 99]}}")
    splits = json.loads(bassline("inspect", "e.yaml", "--json"))["splits"]
    assert [split["count"] for split in splits.values()] == [7, 6, 7]
    assert [splits["test"]["truncated"]["sources"][n] for n in ("8", "99")] == [1, 0]


@pytest.mark.parametrize("name", ["corpus.csv", "007.csv", "my data/no: [1] #${x}, é.csv"])
def test_init_writes_a_comparison_that_plans(write, name):
    write(name, "a;b\n" + "".join(f"Story {n}.;Gist\n" for n in range(30)))
    bassline("init", name, "columns.source=a", "columns.summary=b", "-o", "studies/e.yaml")
    trials = planned("studies/e.yaml").trials
    roles = ["control", "control", "graph", "no-graph", "positive", "positive"]
    assert sorted((trial.train.seed, trial.role) for trial in trials) == [
        (seed, role) for seed in range(1, 13) for role in roles
    ]
    assert {trial.train.augmentation.nodes for trial in trials} == {"parsed", "random"}
    assert json.loads(bassline("inspect", "studies/e.yaml", "--json"))["count"] == 30


def test_init_gives_the_gigaword_release_its_protocols(write):
    for name in ("train/train.article", "train/train.title", "Giga/input", "Giga/task1_ref0"):
        write(f"sumdata/{name}.txt", f"{name}\n")
    write("sumdata/DUC2004/input.txt", "talks end\n")
    write("sumdata/DUC2004/task1_ref0.txt", "end\n")
    bassline("init", "sumdata")
    scores = planned("experiment.yaml").trials[0].scores
    assert [score.protocol for score in scores.values()] == ["gigaword", "duc2004"]


def test_init_needs_no_data_and_overwrites_only_when_told(write, here):
    write("experiment.yaml", "mine")
    with pytest.raises(InputError, match="--force"):
        bassline("init")
    assert (here / "experiment.yaml").read_text() == "mine"
    assert json.loads(bassline("init", "--force", "--json"))["path"] == "experiment.yaml"
    assert bool(planned("experiment.yaml").base) != bool(Machine.here().gpus)
    bassline("init", "--force", "--full")
    assert len(planned("experiment.yaml").trials) == 6 * 12
    assert not (here / ".cache/reuters").exists()


def test_init_writes_nothing_for_a_corpus_without_summaries(write, here):
    with pytest.raises(InputError, match=r"no summary.*'gist'.*data\.columns\.summary"):
        bassline("init", write("t.csv", "text,gist\na,b\n"))
    assert not (here / "experiment.yaml").exists()


def test_the_budget_follows_the_data_and_the_machine(here):
    tiny.write_corpus(here / "short", sizes=(600, 9, 9))
    tiny.write_corpus(here / "long", sizes=(600, 9, 9), sentences=120)

    def sized(corpus, machine):
        written = starter(parse_data_arguments([corpus]), Path("e.yaml"), machine, full=True)
        data, train = (yaml.safe_load(written.text)[key] for key in ("data", "train"))
        return data["max_source_tokens"], train["steps"] * train["batch_size"]

    laptop, desktop, server = Machine(2, False, 0), Machine(16, True, 0), Machine(8, False, 1)
    lengths, seen = zip(
        *(sized("long", machine) for machine in (laptop, desktop, server)), strict=True
    )
    assert lengths == (512, 512, 1024) and seen[0] < seen[1] < seen[2]
    assert sized("short", laptop)[0] == 64


def test_init_writes_a_screen_where_it_cannot_train_every_arm_to_the_end(here):
    tiny.write_corpus(here / "long", sizes=(2000, 9, 9), sentences=120)
    tiny.write_corpus(here / "small")

    def drafted(corpus, machine, **options):
        return starter(parse_data_arguments([corpus]), Path("e.yaml"), machine, **options)

    laptop, server = Machine(2, False, 0), Machine(8, False, 1)
    assert not drafted("small", laptop).budget.base_steps
    assert not drafted("long", server).budget.base_steps
    (here / "e.yaml").write_text(drafted("long", laptop).text)
    plan, full = planned("e.yaml"), drafted("long", laptop, full=True).budget
    base = plan.base.train.settings
    assert base.steps * base.batch_size > 10 * full.steps * full.batch_size
    assert len(plan.trials) == 1 + 3 * 12 and all(t.train.model.freeze for t in plan.trials)
    assert [trial.name for trial in plan.trials if trial.scores["test"].decodes] == ["no-graph"]


ROWS = [{"text": f"Text {number}.", "summary": "s"} for number in range(9)]


def name_given(*arguments):
    file = json.loads(bassline("init", *arguments, "--json"))["path"]
    return load_study(Path(file)).shared.experiment.name


def test_init_gives_two_experiments_two_names(write, here):
    corpora = [write(f"{folder}/en/train.jsonl", ROWS) for folder in "ab"]
    first, second = (name_given(corpus, "-o", f"{corpus[0]}/e.yaml") for corpus in corpora)
    assert first != second and first.startswith("en-")

    corpora = [write(f"{folder}/news.jsonl", ROWS) for folder in "ab"]
    assert [name_given(corpus, "-o", f"{corpus[0]}.yaml") for corpus in corpora] == [
        "news",
        "news-2",
    ]

    write("runs/news/experiment.yaml", f"data.root: {here / corpora[0]}")
    names = [name_given(corpus, "-o", "c/e.yaml", "--force") for corpus in corpora]
    assert names == ["news", "news-2"]


def test_init_replaces_no_file_of_another_kind(write, here):
    write("environment.yml", "name: a\nchannels: [b]\ndependencies: [{pip: [c]}]")
    (here / "link.yaml").symlink_to(write("news.jsonl", ROWS))
    for output in "environment.yml", "link.yaml":
        with pytest.raises(InputError, match="is not an experiment file"):
            bassline("init", "news.jsonl", "--force", "-o", output)
