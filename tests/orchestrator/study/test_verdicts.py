"""What a run records beside its verdict, and the same verdict from its files alone."""

import json
import shutil

import pytest

from orchestrator.reporting import build
from tests.orchestrator.studies import command, fill_cache, plan_of, run_here, write_experiment

VARIANTS = {
    "graph": {"graph.builder": "oracle.py:first"},
    "no-graph": {"model.kind": "seq2seq"},
    "control": {"graph.builder": "oracle.py:first", "graph.edges": "none"},
    "positive": {"graph.builder": "oracle"},
    "positive-edges": {"graph.builder": "oracle-edges"},
}
BUILDER = """
def first(documents):
    return {"nodes": [{"spans": [[0, 0, 3]]}, {"spans": [[0, 4, 7]]}], "edges": [[0, 1]]}
"""


@pytest.fixture(scope="module", autouse=True)
def no_pages():
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(build, "build_report", lambda *_: {"report.html": b""})
        yield


@pytest.fixture(scope="module")
def study(tmp_path_factory, backbones):
    folder = tmp_path_factory.mktemp("verdicts")
    keys = {"train__steps": 20, "train__pretrained__learning_rate": 0.02, "tracking_uri": "none://"}
    keys["sweep"] = {"variants": VARIANTS, "seeds": [1, 2]}
    file = write_experiment(folder, backbones("bart"), {"sizes": (60, 6, 25)}, **keys)
    test = folder / "corpus/test.jsonl"
    rows = test.read_text()
    test.write_text(rows + "".join(rows.splitlines(True)[:9]).replace("test-", "again-"))
    (folder / "oracle.py").write_text(BUILDER)
    return file, run_here(file)[0]


def test_a_runs_own_predictions_give_its_intervals(study):
    file, results = study
    flags = [
        f"--{trial.cells[0].variant}={trial.path}/predictions.jsonl" for trial in results.trials
    ]
    again = command("verdict", file.parent / "corpus/test.jsonl", *flags)

    def intervals(comparisons):
        return {
            (each["variant"], each["against"], each["metric"], end): each[end]
            for each in comparisons
            for end in ("difference", "low", "high", "level")
            if each["kind"] != "baseline"
        }

    assert len(results.test_set.groups) == 9 == len(again["test_sets"]["test"]["groups"])
    assert intervals(again["comparisons"]) == pytest.approx(intervals(results.comparisons))
    assert len(intervals(results.comparisons)) == 5 * 4 * 4


def test_a_changed_margin_is_told_under_any_name(study):
    file, first = study
    assert "changed_rule" not in [caution.kind for caution in first.cautions]
    results, _ = run_here(file, "name=kinder", "evaluate={margin: 2, primary_metric: rouge1}")
    (said,) = (caution.text for caution in results.cautions if caution.kind == "changed_rule")
    assert "first scored under ROUGE-2 with a margin of 0.5, in tiny" in said
    assert "to ROUGE-1 with a margin of 2" in said
    stored = json.loads((file.parent / "runs/kinder/results.json").read_text())
    assert stored["test_sets"]["test"]["first_scored"]["margin"] == 0.5
    assert {"kind": "changed_rule", "text": said} in stored["cautions"]


def test_compare_knows_code_and_data_by_their_content(study, tmp_path, monkeypatch):
    file, _ = study
    monkeypatch.chdir(tmp_path)
    copy = shutil.copytree(file.parent, tmp_path / "copy") / file.name
    arguments = f"storage={copy.parent / 'runs'}", "sweep.seeds=[1]"
    run_here(copy, "name=moved", *arguments)
    (copy.parent / "oracle.py").write_text(BUILDER.replace("4, 7", "4, 9"))
    run_here(copy, "name=edited", *arguments)
    folders = file.parent / "runs/tiny", copy.parent / "runs/moved", copy.parent / "runs/edited"
    settings = command("compare", *folders)["settings"]
    builders = settings["graph.builder"]
    assert builders["tiny/graph"] == builders["moved/graph"] != builders["edited/graph"]
    assert not [key for key in settings if key.startswith("data.")]


def test_leads_length_ignores_a_sweep_and_fits_each_further_test_set(experiment, tmp_path):
    file = experiment(data__tests__long="long.jsonl", model__kind="seq2seq", train__steps=0)
    text = " ".join(f"word{n}" for n in range(50))
    (tmp_path / "long.jsonl").write_text(json.dumps({"text": text, "summary": "long " * 30}))
    train = tmp_path / "corpus/train.jsonl"
    odd = {"id": "odd", "documents": [text[::-1]], "summaries": ["Short"]}
    train.write_text(f"{json.dumps(odd)}\n{train.read_text()}")

    def lead_words(*overrides):
        fill_cache(file, *overrides)
        plan = plan_of(file, *overrides)
        leads = plan.baselines["lead"].values()
        return [len(next(score.predictions.rows(plan.store))["summary"].split()) for score in leads]

    assert lead_words("sweep.grid.data.train.limit=[1, 20]") == lead_words() == [5, 30]
