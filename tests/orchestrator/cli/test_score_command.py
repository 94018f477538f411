import json
import os
from threading import Thread

import pytest
from typer.testing import CliRunner

from orchestrator.cli.app import app
from orchestrator.errors import InputError


@pytest.fixture
def score(tmp_path):
    def score(texts, *options):
        paths = [tmp_path / f"{number}.txt" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8")
        arguments = ["score", *map(str, paths), *options]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return score


def test_the_protocol_decides_how_references_count(score):
    texts = ["a b\nc\n", "a b\nd\n", "a x y z\nd\n"]
    best = json.loads(score(texts, "--json").stdout)
    assert [best[name] for name in ("rouge1", "rouge2", "rougeL", "rougeLsum")] == [50] * 4
    pooled = json.loads(score(texts, "--protocol", "duc2004", "--json").stdout)
    assert pooled["rouge1"] == 25
    assert "duc2004" in pooled["signature"]
    assert "ROUGE-Lsum   50.00" in score(texts).stdout


def test_warnings_leave_standard_output_as_json(score):
    result = score(["Мельница продана\n"] * 2, "--json")
    assert "outside a-z" in result.stderr
    assert "outside a-z" in json.loads(result.stdout)["warnings"][0]


def test_novelty_is_refused_for_want_of_sources(score):
    with pytest.raises(InputError, match="needs the sources"):
        score(["a\n", "a\n"], "--metric", "novel_ngrams")


def test_a_corpus_brings_its_sources_and_the_output_says_what_was_read(score):
    rows = [{"id": n, "text": "a b c", "summary": "a b"} for n in "xy"]
    predictions = [{"uid": "y", "pred": "a z<q>b"}, {"uid": "x", "pred": "a b<q>c"}]
    texts = ["\n".join(map(json.dumps, side)) for side in (predictions, rows)]
    scores = json.loads(score(texts, "--metric", "novel_ngrams", "--json").stdout)
    assert scores["novel_1grams"] == pytest.approx(100 / 6)
    shown = score(texts).stdout
    assert all(
        part in shown for part in ["column pred", "column summary", "<q> ×2", "by uid and id"]
    )


def test_one_file_of_lines_is_not_scored_against_itself(score):
    with pytest.raises(InputError, match="Give the references too"):
        score(["a b\n"])
    assert "have their reference as their summary" in score(["a b\n", "a b\n"]).stderr


@pytest.mark.parametrize(("protocol", "rouge1"), [("default", 100), ("gigaword", 80)])
def test_an_unknown_token_is_a_word_only_to_the_perl_scripts_protocols(score, protocol, rouge1):
    ended = score(["a <unk> b\n", "a b\n"], "--protocol", protocol, "--json")
    assert json.loads(ended.stdout)["rouge1"] == rouge1


def test_either_side_may_be_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    Thread(target=pipe.write_text, args=["a b\n"], daemon=True).start()
    ended = CliRunner().invoke(app, ["score", "-", str(pipe), "--json"], input='["a c"]')
    assert json.loads(ended.stdout)["rouge1"] == 50
