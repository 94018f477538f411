"""A kill at any moment of publishing."""

import shutil
from itertools import count

import pytest

from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.reporting.folder import ReportWriter
from orchestrator.store.cache_store import Store
from orchestrator.study.publishing.publish import publish
from tests.orchestrator.kills import killed_after
from tests.orchestrator.studies import plan_of, run_here


def whole_results(store):
    """The files of each folder that has a results.json, less the views that are built from them."""
    files = store.files("tiny")
    roots = [name.removesuffix("/results.json") for name in files if name.endswith("/results.json")]
    by_folder = []
    for root in sorted(roots, key=lambda root: (root == "tiny", root)):
        results = RunFolder(store, root).results()
        folders = [f"{root}/trials/{trial.name}/" for trial in results.trials]
        names = [n for n in files if n.startswith((*folders, f"{root}/baselines/"))]
        kept = [name for name in names if not name.endswith((".part", "config.yaml"))]
        by_folder.append({name.removeprefix(root): store.read(name) for name in kept})
    return by_folder


def check_every_kill(plan, results, restore, stride=1):
    """`restore` puts the earlier results back. Returns the number of changes in publishing."""
    store = plan.store
    after, files = whole_results(store), sorted(store.files("tiny"))
    for changes in count(0, stride):
        restore()
        (before,) = whole_results(store)
        with killed_after(changes) as kill:
            publish(plan, results, ReportWriter())
        readable = whole_results(store)
        assert all(each in (before, after[-1]) for each in readable)
        assert before in readable or readable == after
        publish(plan, results, ReportWriter())
        assert whole_results(store) == after and sorted(store.files("tiny")) == files
        if not kill.struck:
            break
    return changes


@pytest.fixture
def short_report(monkeypatch):
    """Figures take a second to draw, and are published as any other file is."""

    def pages(results, samples):
        return {"tables/results.md": results.trials[0].name.encode(), "report.html": b""}

    monkeypatch.setattr("orchestrator.reporting.build.build_report", pages)


@pytest.mark.parametrize("override", ["train.steps=2", "sweep.seeds=[1,2]"])
def test_the_earlier_results_stay_readable_and_the_next_run_completes_the_work(
    experiment, tmp_path, short_report, override
):
    file, runs = experiment(), tmp_path / "runs"
    run_here(file)
    shutil.copytree(runs / "tiny", tmp_path / "before")
    results, _ = run_here(file, override)

    def restore():
        shutil.rmtree(runs / "tiny")
        shutil.copytree(tmp_path / "before", runs / "tiny")

    assert check_every_kill(plan_of(file, override), results, restore) > 25


def test_another_run_after_the_kill_takes_no_half_published_files_for_results(
    experiment, tmp_path, short_report
):
    file, runs = experiment(), tmp_path / "runs"
    plans = [plan_of(file, f"seed={seed}") for seed in (3, 2, 1)]
    results, states = [], []
    for seed in 3, 2, 1:
        shutil.rmtree(runs / "tiny", ignore_errors=True)
        results.append(run_here(file, f"seed={seed}")[0])
        states += whole_results(Store(str(runs)))
    shutil.copytree(runs / "tiny", tmp_path / "before")
    for changes in range(70):
        shutil.rmtree(runs / "tiny")
        shutil.copytree(tmp_path / "before", runs / "tiny")
        with killed_after(changes) as kill:
            publish(plans[1], results[1], ReportWriter())
        finished = states[1] in whole_results(plans[1].store)
        publish(plans[0], results[0], ReportWriter())
        assert whole_results(plans[0].store) == [states[2], *[states[1]] * finished, states[0]]
        assert len(list(runs.glob("tiny/history/*"))) == 1 + finished
    assert not kill.struck
