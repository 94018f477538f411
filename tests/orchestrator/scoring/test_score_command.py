import json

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
