"""A run's own copy of the experiment file means that run, wherever and whenever it is run."""

import os
import shutil

import pytest
import yaml

from tests.orchestrator.studies import bassline, command, contents, plan_of, run_here

MINE = """\
from nets import Bass


def first(documents):
    return {"nodes": [{"spans": [[0, 0, 3]]}], "edges": []}


first.needs_parse = False


def letters(summary, references, documents):
    return len(summary)


class Plain(Bass):
    pass
"""


@pytest.fixture
def with_code(experiment, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "other.py").write_text(MINE.replace("0, 0, 3", "0, 0, 2"))
    variants = {
        "own": {"model.kind": "mine.py:Plain"},
        "other": {"graph.builder": "other.py:first"},
    }
    return experiment(
        graph__builder="mine.py:first",
        evaluate__metrics=["rouge", "mine.py:letters"],
        sweep={"variants": variants},
    )


def keys(file):
    return [trial.key for trial in plan_of(file).trials]


@pytest.mark.parametrize("version", [1, 2])
def test_it_runs_the_code_that_is_stored_beside_it(with_code, tmp_path, version):
    run_here(with_code)
    ran, folder = keys(with_code), tmp_path / "runs/tiny"
    if version == 1:  # which named the originals
        document = plan_of(with_code).study.written() | {"provenance": {"format_version": 1}}
        (folder / "experiment.yaml").write_text(yaml.safe_dump(document, sort_keys=False))
    (tmp_path / "mine.py").write_text(MINE.replace("3", "4").replace("len", "hash"))
    (tmp_path / "other.py").unlink()
    assert keys(folder / "trials/own/config.yaml") == ran[:1]
    for _ in range(2):
        assert run_here(folder / "experiment.yaml")[1].work() == {}
    assert not (folder / "history").exists()
    run_here(folder / "experiment.yaml", "decode.beam_size=1")
    assert keys(folder / "history/1/experiment.yaml") == ran
    assert run_here(folder / "experiment.yaml")[1].work() == {}


def test_so_it_does_if_the_environment_names_the_codes_folder(with_code, tmp_path, monkeypatch):
    monkeypatch.setenv("PROJECT", str(tmp_path))
    run_here(with_code, "data.root=${oc.env:PROJECT}")
    (tmp_path / "mine.py").unlink()
    assert run_here(tmp_path / "runs/tiny/experiment.yaml")[1].work() == {}


def test_history_never_gives_edited_code_for_its_own(with_code, tmp_path):
    run_here(with_code)
    (metric,) = (folder := tmp_path / "runs/tiny").glob("code/letters-*/mine.py")
    metric.write_text(edited := MINE.replace("len(summary)", "1"))
    assert run_here(folder / "experiment.yaml")[0].trials[0].metrics["letters"] == 1
    assert (folder / "history/1/results.json").exists() and metric.read_text() == edited
    assert edited.encode() not in contents(folder / "history").values()


def test_a_file_outside_a_folder_of_results_keeps_its_storage(experiment, tmp_path):
    run_here(experiment(model__kind="seq2seq"))
    for name in "experiment.yaml", "results.json":
        shutil.copy(tmp_path / "runs/tiny" / name, tmp_path)
    assert command("plan", tmp_path / "experiment.yaml")["storage"] == str(tmp_path / "runs")


def test_a_jobs_inputs_are_taken_from_the_working_directory(with_code, tmp_path, monkeypatch):
    job = tmp_path / "session_1/runtime_resources/working_dir_files/_ray_pkg_0a1b"
    shutil.copytree(tmp_path / "corpus", job / "corpus")
    for name in "tiny.yaml", "mine.py", "other.py":
        shutil.move(tmp_path / name, job)
    run_here(job / "tiny.yaml")
    shutil.rmtree(job)
    monkeypatch.chdir(tmp_path)
    assert run_here(tmp_path / "runs/tiny/experiment.yaml")[1].work() == {}


@pytest.mark.parametrize("name", ["tiny", "reproduction"])
def test_a_copied_folder_of_results_runs_where_it_lies(experiment, empty_database, tmp_path, name):
    run_here(experiment(model__kind="seq2seq"))
    before = contents(tmp_path / "runs")
    copy = shutil.copytree(tmp_path / "runs/tiny", tmp_path / "elsewhere" / name)
    shutil.copy(empty_database, copy.parent)
    planned = command("plan", copy / "experiment.yaml")
    assert (planned["storage"], planned["name"]) == (str(copy.parent), name)
    assert run_here(copy / "experiment.yaml")[1].work()["models"] == 1
    assert contents(tmp_path / "runs") == before
    assert command("plan", copy / "experiment.yaml", "storage=/a")["storage"] == "/a"


def test_an_accented_name_under_an_ascii_locale(experiment, tmp_path):
    file = experiment(name="résumé", model__kind="seq2seq")
    run_here(file)
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    ended = bassline("run", file, env=os.environ | ascii_only)
    assert ended.returncode == 0 and "runs/résumé/report.html" in ended.stdout
