"""A run shows each trial as it ends, and says from the store whether it is alive."""

import json
import subprocess
import sys
import time
from dataclasses import replace
from threading import Timer
from types import SimpleNamespace

import pytest

from orchestrator import load_results
from orchestrator.cli.summaries import show_results
from orchestrator.evaluation.results import status
from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.stages.train_job import TrainJob
from orchestrator.study.train_jobs import TrainingProgress
from tests.orchestrator.studies import (
    InProcessExecutor,
    command,
    fill_cache,
    mlflow_runs,
    plan_of,
    run_here,
    run_on,
)

SWEEP = {"variants": {"bass": {}, "none": {"model.kind": "seq2seq"}}, "seeds": [1, 2]}


class Watched(InProcessExecutor):
    """Looks at the store after each training, and may be killed there."""

    def __init__(self, store, look):
        super().__init__(store)
        self.look = look

    def train(self, jobs, post_trial):
        return super().train(jobs, lambda: (post_trial(), self.look()))


class WithoutEvaluation(InProcessExecutor):
    """Leaves decoding and scoring to the pools, as a cluster with idle nodes does."""

    def train(self, jobs, post_trial):
        return super().train([replace(job, evaluation=()) for job in jobs], post_trial)


def run_watched(file, look, *overrides):
    plan = plan_of(file, *overrides)
    return run_on(Watched(plan.store, look), plan)


def test_results_follow_each_trial_and_end_as_those_of_a_run_by_phases(experiment, tmp_path):
    file, folder, seen = experiment(sweep=SWEEP), tmp_path / "runs/tiny", []

    def look():
        document = json.loads((folder / "results.json").read_text())
        scored = [run for run in mlflow_runs(folder.parent)[1] if "rouge1" in run.data.metrics]
        assert (document["complete"], document["comparisons"], [*document["baselines"]]) == (
            False,
            [],
            ["lead"],
        )
        assert "No verdict yet" in (folder / "report.html").read_text()
        assert len(scored) == len(document["trials"]) and command("status", folder)["running"]
        seen.append({trial["name"] for trial in document["trials"]})

    results = run_watched(file, look)
    assert seen[:2] == [{"bass,seed=1"}, {"bass,seed=1", "none,seed=1"}] and len(seen[2]) == 3
    assert results.complete and not (folder / "history").exists()
    assert [run.info.status for run in mlflow_runs(folder.parent)[1]] == ["FINISHED"] * 5
    other = plan_of(
        file,
        f"storage={tmp_path / 'other'}",
        f"tracking_uri=sqlite:///{folder.parent}/mlflow.db",
        "name=other",
    )
    by_phases = run_on(WithoutEvaluation(other.store), other)
    assert [t.metrics for t in results.trials] == [t.metrics for t in by_phases.trials]
    assert results.comparisons == by_phases.comparisons != []
    ended = command("status", folder)
    assert not ended["running"] and ended["trials"][0] == {
        "name": "bass,seed=1",
        "status": "done",
        "step": 4,
        "steps": 4,
    }


def test_a_changed_run_that_is_killed_midway_loses_nothing(experiment, tmp_path):
    def die():
        raise KeyboardInterrupt

    file, folder = experiment(sweep=SWEEP | {"seeds": [1]}), tmp_path / "runs/tiny"
    run_here(file)
    before = (folder / "results.json").read_bytes()
    with pytest.raises(KeyboardInterrupt):
        run_watched(file, die, "train.steps=2")
    assert (folder / "history/1/results.json").read_bytes() == before
    assert list(load_results(folder).index) == ["bass,seed=1", "lead"]
    shown = command("status", folder)
    assert (shown["state"], [trial["status"] for trial in shown["trials"]]) == (
        "stopped",
        ["done", "pending"],
    )
    assert run_here(file, "train.steps=2")[1].work()["models"] == 1
    assert [path.name for path in (folder / "history").iterdir()] == ["1"]
    assert "RUNNING" not in {run.info.status for run in mlflow_runs(folder.parent)[1]}


@pytest.mark.parametrize("host", ["here", "elsewhere"])
def test_a_dead_driver_is_told_from_one_that_runs(tmp_path, monkeypatch, host):
    monkeypatch.setattr(status, "BEAT_SECONDS", 0.3)
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        beat = status.this_process() | {"pid": ended.pid, "format_version": 1, "state": "running"}
    beat |= {"time": time.time() + 9999, "progress": ""} | (
        {"host": host} if host != "here" else {}
    )
    beat["trials"] = [{"name": "bass", "status": "training", "step": 1, "steps": 4}]
    (file := tmp_path / status.status_file("tiny")).parent.mkdir(parents=True)
    file.write_text(json.dumps(beat))
    shown = command("status", tmp_path / "tiny")
    assert (shown["running"], shown["state"], shown["trials"][0]["status"]) == (
        False,
        "dead",
        "interrupted",
    )
    (later := tmp_path / "later").write_text(json.dumps(beat | {"time": 0}))
    Timer(0.1, later.replace, [file]).start()
    assert command("status", tmp_path / "tiny")["running"]


def test_progress_names_the_trial_its_step_its_loss_and_the_time_left(experiment):
    plan, notes = plan_of(experiment(sweep=SWEEP)), []
    jobs = [TrainJob(trial.train, trial.name, {}) for trial in plan.trials]
    record = {
        "first_step": 1,
        "step": 10,
        "steps": 70,
        "seconds": 30,
        "curves": {"loss": [(10, 2.314)]},
    }
    jobs[1].stage.save_progress(plan.store, record)
    TrainingProgress(plan.store, jobs, SimpleNamespace(on_progress=notes.append)).show()
    assert notes[0].trial == "bass,seed=2"
    assert notes[0].text.startswith(
        "bass,seed=2 (trial 2 of 4): step 10 of 70, loss 2.31. 3 min left"
    )
    jobs[1].stage.save_progress(plan.store, record | {"step": 0, "steps": 0, "curves": {}})
    TrainingProgress(plan.store, jobs, SimpleNamespace(on_progress=notes.append)).show()
    assert notes[1].text == "bass,seed=2 (trial 2 of 4): nothing to train"


def test_the_time_left_for_all_leaves_out_how_long_the_workers_took_to_start(
    experiment, monkeypatch
):
    plan, notes = plan_of(experiment(sweep=SWEEP)), []
    jobs = [TrainJob(trial.train, trial.name, {}) for trial in plan.trials]
    progress = TrainingProgress(plan.store, jobs, SimpleNamespace(on_progress=notes.append))
    for now, step in (500, 1), (510, 6), (560, 31):  # two seconds a step, with 369 steps to go
        clock = SimpleNamespace(monotonic=lambda now=now: now)
        monkeypatch.setattr("orchestrator.study.train_jobs.time", clock)
        record = {"first_step": 1, "step": step, "steps": 100, "seconds": 2 * step}
        jobs[0].stage.save_progress(plan.store, record | {"curves": {"loss": [(step, 2.0)]}})
        progress.show()
    assert [note.text.partition(" this trial")[2] for note in notes] == [
        "",
        "",
        ", and 12 min for all 4",
    ]


def test_the_terminal_shows_means_over_seeds_the_cautions_and_each_warning_once(experiment, capsys):
    file = experiment(sweep=SWEEP)
    results, _ = run_here(file)
    for trial in results.trials:
        trial.warnings.append("All have this.")
    capsys.readouterr()
    show_results(results, RunFolder(plan_of(file).store, "tiny"))
    shown = capsys.readouterr().out
    assert shown.count("All have this.") == 1 and "No control ran." in shown
    (row,) = (line for line in shown.splitlines() if "bass (2 seeds)" in line)
    words = [trial.metrics["summary_words"] for trial in results.trials if trial.role == "graph"]
    assert float(row.split()[-1]) == pytest.approx(sum(words) / 2, abs=0.006)


def test_validation_rouge_is_that_of_greedy_summaries_and_changes_no_weight(experiment, tmp_path):
    keys = {
        "data__test": "corpus/validation.jsonl",
        "train__steps": 30,
        "train__validate_every": 15,
    }
    file = experiment(**keys, model__kind="seq2seq", train__pretrained__learning_rate=0.01)
    (trial,) = run_here(file, "train.rouge_examples=6", "decode={beam_size: 1, max_length: 16}")[
        0
    ].trials
    curve = dict(trial.training.validation_scores["rouge1"])
    assert (
        [*curve] == [15, 30]
        and curve[trial.training.best_step] == pytest.approx(trial.metrics["rouge1"])
        and trial.metrics["rouge1"] > 0
    )
    assert fill_cache(file, f"storage={tmp_path / 'plain'}", until="train").work()["models"] == 1
    (plain,) = (tmp_path / "plain/cache/models").glob("*/*/model.safetensors")
    assert (
        plain.read_bytes()
        == (tmp_path / "runs/tiny/trials/seq2seq/model/model.safetensors").read_bytes()
    )
