"""`bassline verdict`, on files of summaries."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from rouge_score.rouge_scorer import RougeScorer
from typer.testing import CliRunner

from orchestrator import InputError
from orchestrator.cli.app import app
from orchestrator.evaluation.results.schema import Results
from tests.orchestrator.studies import command

WORDS = [f"w{number}" for number in range(500)]


@pytest.fixture(autouse=True)
def test_set(tmp_path, monkeypatch):
    """Sixty sources, whose references lie in their middle."""
    monkeypatch.chdir(tmp_path)
    rng = random.Random(0)
    sources = [rng.sample(WORDS, 90) for _ in range(60)]
    rows = [
        {"id": f"e{n}", "text": " ".join(words), "summary": " ".join(words[25:80]), "show": n // 6}
        for n, words in enumerate(sources)
    ]
    write("test.jsonl", rows)
    return rows


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def flags(rows, seeds=3, **shares):
    """Write each arm's files. A share is of the reference's words that its summaries get right."""
    arguments = []
    for arm, share in shares.items():
        for seed in range(seeds):
            rng = random.Random(f"{arm} {seed}")
            right, words = share if isinstance(share, tuple) else (share, 55)
            texts = (
                " ".join(w if rng.random() < right else "x" for w in row["summary"].split()[:words])
                for row in rows
            )
            Path(name := f"{arm}{seed}.txt").write_text("\n".join(texts))
            arguments += [f"--{arm.replace('_', '-')}", name]
    return arguments


def verdict(*arguments):
    return Results.from_json(command("verdict", "test.jsonl", "--margin=5", *arguments))


def primary(results):
    return next(entry for entry in results.comparisons if entry["primary"])


@pytest.mark.parametrize(
    ("shares", "outcome", "message"),
    [
        ({"graph": 0.9, "control": 0.8}, "helps", "The graph helps: graph scores"),
        ({"graph": 0.9, "control": 0.9}, "inconclusive", "not clearly beat the control"),
        ({"graph": 0.9}, "inconclusive", "give --control"),
        ({"graph": 0.8, "positive": 0.95}, "no_gain", "nodes alone"),
        ({"graph": 0.8, "positive_edges": 0.95}, "no_gain", "could have seen a gain from edges"),
        ({"graph": 0.8}, "inconclusive", "Give --positive"),
        ({"graph": 0.7}, "hurts", "The graph hurts"),
        ({"graph": 0.3, "no_graph": 0.3, "positive": 0.9}, "undertrained", "ahead of Lead"),
    ],
)
def test_files_get_the_verdict_that_a_run_would(test_set, shares, outcome, message):
    answer = verdict(*flags(test_set, seeds=4, **{"no_graph": 0.8} | shares)).verdict
    assert answer.outcome == outcome and message in answer.text
    assert "variant" not in answer.text and "retraining" not in answer.text


def test_one_file_for_each_arm_speaks_of_those_outputs(test_set):
    results = verdict(*flags(test_set, seeds=1, graph=0.9, no_graph=0.8, control=0.8))
    assert results.verdict.outcome == "helps" and "not of retraining" in results.verdict.text
    assert primary(results)["low"] > 10 and primary(results)["seed_error"] is None


@pytest.mark.parametrize(("right", "outcome"), [(0.9, "inconclusive"), (1.0, "helps")])
def test_a_gain_from_longer_summaries_must_hold_at_equal_length(test_set, right, outcome):
    shorter = {"no_graph": (0.9, 40), "control": (0.9, 40)}
    results = verdict(*flags(test_set, graph=right, **shorter), "--html", "page.html")
    main = primary(results)
    assert main["low"] > 5 and (results.verdict.outcome, main["verdict"]) == (outcome, outcome)
    assert (main["equal_length"][0] > 5) == (outcome == "helps")
    assert "38% longer than those of no-graph" in results.verdict.text
    assert "ROUGE-2 precision" in Path("page.html").read_text()


@pytest.mark.parametrize("right", [0.9, 1.0])
def test_a_loss_from_shorter_summaries_must_too(test_set, right):
    results = verdict(*flags(test_set, graph=(right, 28), no_graph=0.9, positive=1.0))
    assert primary(results)["high"] < -5 and results.verdict.outcome == "inconclusive"
    assert "Decode both to one length" in results.verdict.text


def test_precision_and_recall_are_rouge_scores(test_set):
    results = verdict(*flags(test_set, seeds=1, graph=(0.9, 40), no_graph=0.8))
    scorer, lines = RougeScorer(["rouge2"], use_stemmer=True), Path("graph0.txt").read_text()
    pairs = zip(test_set, lines.split("\n"), strict=True)
    scores = [scorer.score(row["summary"], line)["rouge2"] for row, line in pairs]
    assert results.test_set.precision_recall["graph,seed=1"] == {
        f"rouge2_{part}": pytest.approx(100 * sum(getattr(score, part) for score in scores) / 60)
        for part in ("precision", "recall")
    }


def test_copies_of_a_row_add_no_certainty_and_a_group_is_one_unit(test_set):
    arguments = flags(test_set, graph=0.85, no_graph=0.8)
    once = primary(verdict(*arguments))
    assert "there are 10" in verdict("columns.group=show", *arguments).verdict.text
    write("test.jsonl", [row | {"id": f"{row['id']}-{n}"} for n in range(3) for row in test_set])
    for file in map(Path, arguments[1::2]):
        file.write_text("\n".join([file.read_text()] * 3))
    copied = primary(verdict(*arguments))
    assert copied["examples"] == 180
    assert (copied["low"], copied["high"]) == pytest.approx((once["low"], once["high"]))


def test_files_are_paired_by_id_whatever_their_form(test_set):
    arguments = flags(test_set, seeds=1, graph=0.9, no_graph=0.8)
    plain, lines = primary(verdict(*arguments)), Path("graph0.txt").read_text().split("\n")
    rows = [f"{row['id']};{line}" for row, line in zip(test_set, lines, strict=True)]
    Path("graph.csv").write_text("\r\n".join(["ID;Prediction", *rows[::-1]]))
    assert primary(verdict("--graph", "graph.csv", *arguments[2:])) == plain


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--no-graph", "other.txt"], "--graph has 2 and --no-graph 3 files"),
        (["--graph", "other.txt"], "--graph has 3 and --no-graph 2 files"),
        (["--control", "other.txt", "--control", "./other.txt"], "names other.txt twice"),
        (["--control", "short.txt"], "short.txt has 1 examples, but test.jsonl has 60"),
        (["--control", "other.txt", "graph0.txt"], "graph0.txt stands after no flag"),
        (["--metric", "log_likelihood"], "--metric must be one of rouge1"),
        (["--margin", "0"], "--margin must be above 0"),
        (["--html", "other.txt"], "is not a page that --html wrote"),
    ],
)
def test_what_cannot_be_judged_is_refused(test_set, more, message):
    arguments = flags(test_set, seeds=2, graph=0.9, no_graph=0.8)
    Path("other.txt").write_text(Path("graph0.txt").read_text())
    Path("short.txt").write_text("one line")
    with pytest.raises(InputError, match=message):
        verdict(*arguments, *more)


def test_it_prints_the_verdict_and_imports_neither_ray_nor_torch(test_set):
    arguments = ["verdict", "test.jsonl", *flags(test_set, graph=0.7, no_graph=0.8)]
    assert "The graph hurts" in CliRunner().invoke(app, arguments).stdout
    script = (
        "import sys; from orchestrator.cli.app import app;"
        "app(sys.argv[1:], standalone_mode=False);"
        "assert not {'ray', 'torch', 'mlflow'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, *arguments, "--html=page.html"], check=True)
    assert "The graph hurts" in Path("page.html").read_text()
