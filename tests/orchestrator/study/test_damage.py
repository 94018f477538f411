"""A published file that has changed is never believed, and a rerun restores it."""

import json
import random
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from orchestrator import InputError, Summarizer, load_results
from orchestrator.cli.app import app
from tests.orchestrator.studies import command, contents, plan_of, run_here

MINE = 'def first(documents):\n    return {"nodes": [{"spans": [[0, 0, 3]]}], "edges": []}\n'
VARIANTS = {"bass": {}, "plain": {"model.kind": "seq2seq"}}
DAMAGES = {
    "cut": lambda content: content[: len(content) // 2],
    "cut at a line": lambda content: content[: content.rfind(b"\n", 0, -1) + 1],
    "zeroed": lambda content: content[:-9] + bytes(8) + content[-1:],
}


@pytest.fixture
def study(experiment, tmp_path):
    (tmp_path / "mine.py").write_text(f"{MINE}first.needs_parse = False\n")
    keys = {"graph__builder": "mine.py:first", "train__pretrained__learning_rate": 0.02}
    file = experiment(**keys, train__steps=20, sweep={"variants": VARIANTS})
    run_here(file)
    run_here(file, "name=other", "sweep.variants.plain=null")
    return file


@pytest.fixture
def folder(study, tmp_path):
    return tmp_path / "runs/tiny"


def compared(folder):
    page = folder.parent.parent / "comparison.html"
    return command("compare", folder, folder.with_name("other"), "--html", page)["comparisons"]


def readers(study, folder):
    """What each command gives, by the start of the names of the files that it may read."""
    model, scratch = folder / "trials/bass/model", folder.parent.parent

    def report():
        (folder / "report.html").unlink(missing_ok=True)
        return Path(command("report", folder)["report"]).read_text().count("<td")

    def ranking():
        shutil.rmtree(scratch / "sheets", ignore_errors=True)
        command("rank", "export", folder, "--max-length-ratio", 99, "-o", scratch / "sheets")
        return contents(scratch / "sheets")

    def further():
        plan = plan_of(study, f"model.backbone={model}", "sweep=null", trust_code=True)
        return plan.trials[0].key

    return {
        "trials/bass/model/": [
            lambda: command("summarize", model, scratch / "corpus/test.jsonl", "--trust-code"),
            further,
        ],
        "": [
            report,
            ranking,
            lambda: compared(folder),
            lambda: load_results(folder).to_json(),
            lambda: command("status", folder),
            lambda: [entry["used_by"] for entry in command("cache", folder.parent)["entries"]],
        ],
    }


def test_each_command_refuses_each_damaged_file_by_name_or_does_not_read_it(study, folder):
    by_place, refused = readers(study, folder), set()
    expected = {read: read() for reads in by_place.values() for read in reads}
    # The other variant's files are of the same kinds, and the report is built, never read.
    skipped = ("trials/plain/", "figures/", "tables/", "report.html")
    names = [name for name in contents(folder) if not name.startswith(skipped)]
    for name in [*names, "written.json", "uses.json"]:
        whole = (folder / name).read_bytes()
        reads = next(reads for place, reads in by_place.items() if name.startswith(place))
        is_text = name.endswith((".yaml", ".md")) or name.startswith("code/")
        for damage in [DAMAGES["cut"]] if is_text else DAMAGES.values():
            for read in reads:
                (folder / name).write_bytes(damage(whole))
                try:
                    assert read() == expected[read], name
                except InputError as error:
                    assert Path(name).name in str(error) and "again" in str(error)
                    refused.add(Path(name).name)
        (folder / name).write_bytes(whole)
    assert refused == {
        *("results.json", "written.json", "uses.json", "predictions.jsonl", "scores.jsonl"),
        *("model.safetensors", "model.json", "summarizer.json", "manifest.json", "mine.py"),
        *("tokenizer.json", "tokenizer_config.json"),
    }


@pytest.mark.parametrize("damage", ["cut", "zeroed"])
def test_a_rerun_restores_every_result_and_keeps_the_changed_copy(study, folder, damage):
    before = contents(folder)
    documents = ("README.md", ".yaml", ".tex", ".csv", ".md", ".png", ".svg")
    names = [name for name in before if not name.endswith(documents)]
    for name in names:
        with (folder / name).open("r+b") as file:  # in place, as a failing disk would
            file.write(damaged := DAMAGES[damage](before[name]))
            file.truncate(len(damaged))
    assert run_here(study)[1].work() == {}
    after = contents(folder)
    assert not (folder / "history").exists() and len(names) > 20
    for name in map(Path, names):
        assert after[str(name)] == before[str(name)] or name.name == "report.html"
        kept = str(name.with_stem(f"{name.stem}.yours-1"))
        assert after[kept] == DAMAGES[damage](before[str(name)])
    assert Summarizer.load(folder / "trials/plain/model").summarize(["The mill."])


@pytest.mark.parametrize("sorted_files", ["*/bass/scores.jsonl", "*/*/*.jsonl"])
@pytest.mark.parametrize("has_record", [True, False])
def test_rows_are_paired_by_id(folder, sorted_files, has_record):
    expected = compared(folder)
    for number, file in enumerate(folder.glob(sorted_files)):
        lines = file.read_text().splitlines()
        random.Random(number).shuffle(lines)
        file.write_bytes("\r\n".join(lines).encode())
    if not has_record:
        (folder / "written.json").unlink()
    assert compared(folder) == expected
    scores = (folder / "trials/bass/scores.jsonl").read_text().splitlines()
    assert len({json.loads(line)["rouge1"] for line in scores}) > 2  # or any order would do


def test_a_run_whose_results_another_has_replaced_still_prints_its_own(study, folder, monkeypatch):
    from orchestrator.study import run

    def overtaken(*arguments):
        results = run_study(*arguments)
        run_here(study, "sweep.variants.bass=null", "evaluate.baselines=[]")
        return results

    run_study = run.run_study
    monkeypatch.setattr(run, "run_study", overtaken)
    monkeypatch.setattr("orchestrator.cli.terminal._point", lambda *_: None)
    ended = CliRunner().invoke(app, ["run", str(study)], catch_exceptions=False)
    assert ended.exit_code == 0 and "bass" in ended.stdout
