"""`compare`, `export` and `score --scores`."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from orchestrator import InputError
from orchestrator.cli.app import app
from orchestrator.reporting import build
from tests.orchestrator.studies import command, run_here, write_experiment

SEEDS = "sweep.seeds=[1,2]"


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


def printed(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def stored(tmp_path_factory, backbones):
    folder = tmp_path_factory.mktemp("compared")
    keys = {"train__steps": 25, "train__pretrained__learning_rate": 0.02}
    file = write_experiment(folder, backbones("bart"), tracking_uri="none://", **keys)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(build, "build_report", lambda *_: {"report.html": b""})
        both, _ = run_here(file, SEEDS, "sweep.variants={bass: {}, plain: {model.kind: seq2seq}}")
        run_here(file, SEEDS, "name=plain", "model.kind=seq2seq")
        run_here(file, SEEDS, "name=graph")
        run_here(file, "sweep.seeds=[2,3]", "name=graph", "decode.beam_size=1")
        for name, words in ("short", 3), ("long", 9):
            baselines = "evaluate.baselines=[lead,oracle]", f"evaluate.baseline_words={words}"
            kind = "model.kind=seq2seq" if words == 3 else "model.lora_rank=1"
            run_here(file, f"name={name}", "sweep.grid.decode.max_length=[4,8]", kind, *baselines)
        for name, other in {"fewer": "limit=4", "duc": "protocol=duc2004"}.items():
            run_here(file, f"name={name}", f"data.test.{other}")
    return folder, both


@pytest.fixture
def runs(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return stored[0] / "runs"


def test_two_experiments_compare_as_their_variants_do_within_one(stored, runs, tmp_path):
    document = command("compare", runs / "plain", runs / "graph/history/1")

    def interval(comparisons):
        (primary,) = (entry for entry in comparisons if entry["primary"])
        return primary["seeds"], primary["difference"], primary["low"], primary["high"]

    assert interval(document["comparisons"]) == pytest.approx(interval(stored[1].comparisons))
    assert document["reference"] == "plain/seq2seq" and list(document["baselines"]) == ["lead"]
    assert document["settings"] == {
        "model.kind": {"plain/seq2seq": "seq2seq", "graph/history/1/bass": "bass"}
    }
    page = (tmp_path / "comparison.html").read_text()
    assert "Settings that differ" in page and "test-0" in page

    shown = printed(
        "compare", runs / "graph/history/1", runs / "graph", "--reference", "graph/bass"
    )
    assert "| graph/history/1/bass | 1, 2 | 2 |" in shown and "| graph/bass | 2, 3 | 1 |" in shown
    assert "Against graph/bass" in shown and "| graph/history/1/bass | 2 | " in shown


def test_one_grid_is_compared_point_by_point_and_all_that_differs_is_named(runs):
    document = command("compare", runs / "short", runs / "long")
    main = [
        entry
        for entry in document["comparisons"]
        if (entry["kind"], entry["metric"]) == ("reference", "rouge2")
    ]
    assert [(entry["point"], entry["confounds"]) for entry in main] == [
        ({"decode.max_length": length}, ["model.lora_rank"]) for length in (4, 8)
    ]
    assert list(document["baselines"]) == ["lead", "oracle", "long/lead"]
    assert document["settings"]["words"] == {"lead": 3, "long/lead": 9}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fewer"], "different test sets, from example 5 on"),
        (["duc"], "signatures do not match: plain has rouge:default, and duc rouge:duc2004"),
        (["plain"], "given twice"),
        (["graph", "--reference=best"], "one of plain/seq2seq, graph/bass"),
        (["graph", "--metric=bertscore"], "one that all have: rouge1"),
        (["graph", "--html=mine.html"], "is not a page that --html wrote"),
    ],
)
def test_what_cannot_be_compared_is_refused(runs, tmp_path, arguments, message):
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(InputError, match=message):
        command("compare", runs / "plain", runs / arguments[0], *arguments[1:])


def test_an_exported_split_comes_back_as_another_systems_summaries(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(stored[0] / "corpus", tmp_path / "corpus").parent)
    (file := tmp_path / "held.yaml").write_text(
        "data: {train: corpus/train.jsonl, holdout.test: 0.3}"
    )
    (tmp_path / "test.jsonl").write_text(exported := printed("export", file))
    tests, training = rows(exported), rows(printed("export", file, "--split", "train"))
    assert len(tests) == command("inspect", file)["splits"]["test"]["count"] > 2
    assert not {row["id"] for row in tests} & {row["id"] for row in training}
    assert rows(printed("export", "corpus")) == rows((tmp_path / "corpus/test.jsonl").read_text())

    predictions = [{"id": row["id"], "prediction": "Nothing"} for row in tests[::-1]]
    predictions[0]["prediction"] = tests[-1]["summaries"][0]
    (tmp_path / "theirs.jsonl").write_text("\n".join(map(json.dumps, predictions)))
    for _ in range(2):  # it replaces a file of its own
        means = command("score", "theirs.jsonl", "test.jsonl", "--scores", "scores.jsonl")
    scores = rows((tmp_path / "scores.jsonl").read_text())
    assert [(row["id"], row["rouge1"]) for row in scores] == [
        (row["id"], 100 * (n == 0)) for n, row in enumerate(predictions)
    ]
    assert means["rouge1"] == pytest.approx(100 / len(tests))
    for taken in "theirs.jsonl", "held.yaml":
        with pytest.raises(InputError, match="--scores"):
            command("score", "theirs.jsonl", "test.jsonl", "--scores", taken)


def test_score_gives_each_sentences_support(stored, backbones, tmp_path):
    (tmp_path / "out.txt").write_text("It sold. It shut.\n" * 8)
    options = "--metric=faithfulness", "--faithfulness-model", backbones("nli"), "--scores"
    files = tmp_path / "out.txt", stored[0] / "corpus/test.jsonl"
    means = command("score", *files, *options, tmp_path / "scores.jsonl")
    scores = rows((tmp_path / "scores.jsonl").read_text())
    supports = [sentence["support"] for row in scores for sentence in row["sentence_support"]]
    assert len(supports) == 16 and means["faithfulness"] == pytest.approx(sum(supports) / 16)
