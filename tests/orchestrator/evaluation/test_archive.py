"""Scores that are archived without their text, and the intervals that are computed from them."""

import json
import re
import shutil
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from orchestrator import InputError
from orchestrator.evaluation.archive import packing
from orchestrator.evaluation.archive.checking import discrepancies, intervals, recomputed
from orchestrator.evaluation.archive.reading import Archive
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.statistics.comparisons import compare
from tests.orchestrator.evaluation.studies import simulate, store
from tests.orchestrator.studies import PROGRAM, command, run_here, write_experiment

ROOT = Path(__file__).parents[3]
PUBLISHED = sorted(ROOT.glob("experiments/results/*.zip"))
SWEEP = {
    "variants": {"bass": {}, "no-graph": {"model.kind": "seq2seq"}},
    "grid": {"data.max_source_tokens": [24, 48]},
    "seeds": [1, 2],
}


def exit_status(*arguments):
    return PROGRAM.main([*map(str, arguments)], standalone_mode=False) or 0


@pytest.fixture(scope="module")
def archived(tmp_path_factory, backbones, empty_database):
    (storage := tmp_path_factory.mktemp("archived") / "runs").mkdir()
    shutil.copy(empty_database, storage)
    folder, tests = storage.parent, {"other": "corpus/validation.jsonl"}
    results, _ = run_here(
        write_experiment(folder, backbones("bart"), sweep=SWEEP, data__tests=tests)
    )
    exit_status("archive", storage / "tiny", "--output", folder / "tiny.zip")
    return folder, results


def edited(original, copy, edit):
    with zipfile.ZipFile(original) as file, zipfile.ZipFile(copy, "w") as new:
        rows = [json.loads(line) for line in file.read("scores.jsonl").splitlines()]
        edit(results := json.loads(file.read("results.json")), rows)
        new.writestr("results.json", json.dumps(results))
        new.writestr("scores.jsonl", "\n".join(map(json.dumps, rows)))
    return copy


def test_an_archive_gives_the_studys_intervals_and_verdict(archived):
    folder, results = archived
    again, stored = command("recompute", folder / "tiny.zip"), results.to_json()
    assert {c["test_set"] for c in again["comparisons"]} == {None, "other"} and again["trends"]
    assert all(again[name] == stored[name] for name in ("comparisons", "trends", "verdict"))
    assert command("recompute", folder / "tiny.zip", "--margin", 7)["margin"] == 7


def test_an_archive_holds_no_text_and_no_path(archived):
    folder, results = archived
    with zipfile.ZipFile(folder / "tiny.zip") as file:
        content = b"".join(map(file.read, file.namelist())).decode()
    row = json.loads((folder / "corpus/test.jsonl").read_text().splitlines()[0])
    for text in row["documents"][0][:30], row["summaries"][0], str(folder.parent.parent):
        assert text not in content
    assert results.trials[0].params["model.backbone"].startswith(str(folder.parent.parent))


def test_what_may_quote_a_corpus_or_name_a_private_place_is_left_out():
    results, _ = simulate({"full": 0, "no-graph": 0}, examples=2, seeds=1)
    one, other = results.trials
    results.warnings = one.warnings = ["train.jsonl:61: broken at 'Patient Jane Roe'"]
    other.error = 'File "/home/ada/mine.py": Jane Roe'
    one.params |= {"data.root": "s3://ada/a/corpus", "graph.options.files": {"words": ["/ada/é"]}}
    other.params |= {"data.root": "/home/ada/b/corpus", "data.test": "reuters://test"}
    results.best = {"full": {"model.backbone": "/home/ada/my bart"}}
    document = packing._publishable(results)
    assert not re.search("Jane|/home|s3://|/ada/é", json.dumps(document, ensure_ascii=False))
    one, other = (trial["params"] for trial in document["trials"])
    assert one["data.root"] != other["data.root"] and other["data.test"] == "reuters://test"
    assert document["best"] == {"full": {"model.backbone": "my bart"}}


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        (lambda _, rows: rows[1]["columns"]["rouge2"].__setitem__(0, 99.5), "against no-graph"),
        (lambda results, _: results["verdict"].update(outcome="helps"), "the verdict"),
        (lambda results, _: results["trials"][0]["metrics"].update(rouge1=1.5), "mean rouge1"),
        (lambda results, _: results["trends"].clear(), "over data.max_source_tokens"),
    ],
)
def test_a_changed_figure_is_found_out(archived, edit, named, tmp_path, capsys):
    assert exit_status("recompute", archived[0] / "tiny.zip") == 0
    assert exit_status("recompute", edited(archived[0] / "tiny.zip", tmp_path / "a.zip", edit)) == 1
    assert named in capsys.readouterr().err


def test_only_an_archive_is_replaced_and_only_an_archive_is_read(archived, tmp_path):
    folder, _ = archived
    copy = shutil.copy(folder / "tiny.zip", tmp_path)
    exit_status("archive", folder / "runs/tiny", "--output", copy)
    assert Path(copy).read_bytes() == (folder / "tiny.zip").read_bytes()
    with zipfile.ZipFile(mine := tmp_path / "mine.zip", "w") as file:
        file.writestr("notes.txt", "mine")
    with pytest.raises(InputError, match="exists, and is not a file that --output wrote"):
        exit_status("archive", folder / "runs/tiny", "--output", mine)
    short = edited(copy, tmp_path / "a.zip", lambda _, rows: rows[1]["columns"]["rouge2"].pop())
    content = Path(copy).read_bytes()
    Path(copy).write_bytes(content[:100] + bytes(100) + content[200:])
    for path in mine, short, copy, folder / "tiny.yaml", folder:
        with pytest.raises(InputError, match="not a file that `bassline archive` wrote"):
            exit_status("recompute", path)


@pytest.mark.parametrize(("margin", "is_rouge"), [(0.5, True), (3, True), (0.5, False)])
def test_a_gain_at_equal_length_is_archived_for_any_margin(margin, is_rouge, tmp_path, monkeypatch):
    results, scores = simulate({"full": 2, "random-nodes": 0, "no-graph": 0}, examples=30)
    for trial in results.trials[:3]:
        scores[trial.name]["summary_words"] += 20
    texts = SimpleNamespace(at_equal_length=lambda *_: np.linspace(-1, 1, 30))
    results.margin = margin
    results.comparisons = compare(results, scores, texts=texts)
    store(tmp_path / "study", conclude(results).to_json(), scores)
    if not is_rouge:  # no other metric can be computed again from a folder
        texts.at_equal_length = lambda *_: None
    monkeypatch.setattr(packing, "stored_texts", lambda *_: texts)
    monkeypatch.setattr(packing, "source_features", lambda _: {"source words": [2] * 30})
    exit_status("archive", tmp_path / "study", "--output", tmp_path / "study.zip")
    main = command("recompute", tmp_path / "study.zip", "--margin", 1)["comparisons"]
    [primary] = [comparison for comparison in main if comparison["primary"]]
    assert primary["low"] > 1 and primary["equal_length"][0] < 0 < primary["equal_length"][1]
    assert primary["standing"] == "inconclusive"


@pytest.mark.parametrize("path", PUBLISHED, ids=lambda path: path.stem)
def test_our_own_studies_follow_from_their_scores(path):
    packed = Archive.read(path)
    assert intervals(packed.results) and not discrepancies(packed, recomputed(packed))
