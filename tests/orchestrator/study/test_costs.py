"""The time and memory that a trial reports are its own."""

import sys

import pytest
import torch

from tests.orchestrator.studies import command, plan_of, run_here


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can reset a process's peak")
def test_a_trials_peak_memory_leaves_out_what_came_before(experiment):
    file = experiment(model__kind="seq2seq")
    first = run_here(file)[0].trials[0].training.peak_memory_mb
    torch.ones(250_000_000)  # 1,000 MB, freed at once
    assert 0 < run_here(file, "seed=2")[0].trials[0].training.peak_memory_mb < first + 500


def test_each_point_of_a_sweep_over_the_layout_is_trained(experiment):
    file = experiment(model__kind="seq2seq")
    run_here(file, "train.micro_batch_tokens=2048")
    results, executor = run_here(file, "sweep.grid.train.micro_batch_tokens=[1,4096]")
    assert executor.work()["models"] == 2
    more = "sweep.grid.train.micro_batch_tokens=[1,2048,4096]"
    assert run_here(file, more)[1].work() == {}  # the first run was at 2,048
    assert [trial.params["train.micro_batch_tokens"] for trial in results.trials] == [1, 4096]
    assert len({trial.training.seconds for trial in results.trials}) == 2


def test_adding_a_layout_trains_only_that_one(experiment, tmp_path):
    file = experiment(model__kind="seq2seq")
    for values in "[4096]", "[1,4096]", "[64,1,4096]":
        results, executor = run_here(file, f"sweep.grid.train.micro_batch_tokens={values}")
        assert executor.work()["models"] == 1
    assert not (tmp_path / "runs/tiny/history").exists()
    assert not any("stored already" in text for trial in results.trials for text in trial.warnings)


def test_a_layout_that_nothing_is_compared_with_trains_nothing_and_says_so(experiment):
    file = experiment(model__kind="seq2seq")
    run_here(file)
    results, executor = run_here(file, "train.micro_batch_tokens=64")
    assert executor.work() == {}
    assert "those of train.micro_batch_tokens=null" in " ".join(results.trials[0].warnings)
    beside = "sweep.variants={a: {train.recompute: true}, b: {model.dropout: 0}}"
    assert plan_of(file, beside).trials[0].key == plan_of(file).trials[0].key


def test_plan_says_why_points_share_a_trial(experiment):
    planned = command("plan", experiment(), "sweep.grid.decode.batch_tokens=[64,4096]")
    assert len(planned["trials"]) == 1 and "decoding is not timed" in planned["warnings"][-1]
