"""`evaluate.predictions` reads what `score` reads."""

import json

import pytest

from orchestrator.errors import InputError
from tests.orchestrator.studies import command, run_here


@pytest.fixture
def file(experiment):
    return experiment(model__kind="seq2seq", train__steps=0)


def rewrite(path, change):
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    return "".join(json.dumps(change(number, row)) + "\n" for number, row in enumerate(rows))


def test_the_setting_that_an_error_names_gives_the_scores_of_score(file, tmp_path):
    test, theirs = tmp_path / "corpus/test.jsonl", tmp_path / "theirs.jsonl"
    lines = rewrite(test, lambda _, row: row | {"mine": row["documents"][0].replace(". ", "<q>")})
    theirs.write_text("".join(reversed(lines.splitlines(keepends=True))))
    system = f"evaluate.predictions.theirs={theirs}"
    with pytest.raises(InputError, match=r"'mine'.*Set evaluate\.predictions\.theirs\.column"):
        run_here(file, system)
    results, _ = run_here(file, system, "evaluate.predictions.theirs.column=mine")
    scored = command("score", theirs, test, "predictions.column=mine")
    assert results.baselines["theirs"] == pytest.approx(
        {n: scored[n] for n in results.baselines["theirs"]}
    )
    assert "theirs: Markers removed from the summaries: <q> ×16." in results.warnings
    assert run_here(tmp_path / "runs/tiny/experiment.yaml")[1].work() == {}


@pytest.mark.parametrize(("first", "step"), [(0, 1), (1, -1)], ids=["its own ids", "our numbers"])
def test_a_test_set_without_ids_is_paired_by_order_or_by_row_number(file, tmp_path, first, step):
    test, theirs = tmp_path / "corpus/test.jsonl", tmp_path / "theirs.jsonl"
    lines = rewrite(test, lambda n, row: {"id": first + n, "pred": row["summaries"][0]})
    theirs.write_text("\n".join(lines.splitlines()[::step]))
    test.write_text(rewrite(test, lambda _, row: {k: v for k, v in row.items() if k != "id"}))
    results, _ = run_here(file, f"evaluate.predictions.theirs={theirs}")
    assert results.baselines["theirs"]["rouge2"] == 100
