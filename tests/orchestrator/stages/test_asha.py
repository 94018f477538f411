"""ASHA as a rule over curves, alone and in a sweep."""

import random
import sys
from types import SimpleNamespace

import pytest

from orchestrator.config.schema import AshaSettings
from orchestrator.stages.asha import Asha
from tests.orchestrator.studies import fill_cache, plan_of

RATE = "train.pretrained.learning_rate"


def test_a_curve_stops_at_the_first_rung_where_it_lags():
    asha = Asha(AshaSettings(2, 3), [[(2, 3.0), (4, 2.5), (6, 2.0)]])
    curves = [(2, 3.1)], [(2, 2.9), (4, 9), (6, 2.1)], [(2, 2.9), (6, 1.9)]
    assert [asha.stop_step(curve) for curve in curves] == [2, 6, None]


@pytest.mark.parametrize(("grace", "factor"), [(1, 2), (2, 3), (3, 2.5)])
def test_it_stops_the_trials_that_ray_tunes_scheduler_would(grace, factor):
    from ray.tune.schedulers import ASHAScheduler

    scheduler = ASHAScheduler("step", "loss", "min", sys.maxsize, grace, factor)
    rng, rivals, stops = random.Random(grace), [], set()
    for number in range(60):
        curve = [(step, rng.random()) for step in range(1, 21)]
        scheduler.on_trial_add(None, trial := SimpleNamespace(trial_id=number))
        decisions = (
            (step, scheduler.on_trial_result(None, trial, {"step": step, "loss": loss}))
            for step, loss in curve
        )
        expected = next((step for step, decision in decisions if decision == scheduler.STOP), None)
        assert Asha(AshaSettings(grace, factor), rivals).stop_step(curve) == expected
        rivals.append(curve[:expected])
        stops.add(expected)
    assert len(stops) > 2


def test_a_sweep_compares_with_a_previous_runs_trials_and_resumes_without_asha(experiment):
    variants = {"live": {RATE: 0.01}, "idle": {RATE: 0}}
    sweep = {"variants": variants, "early_stopping": "asha", "asha": {"grace_steps": 4}}
    file = experiment(sweep=sweep, model__kind="seq2seq", train__steps=8, train__validate_every=2)

    def idle_record(*overrides):
        plan = plan_of(file, *overrides)
        train = plan.trials[1].train
        record = train.record(plan.store)
        return train.stopped(plan.store), record["first_step"], record["step"]

    fill_cache(file, "sweep.variants.idle=null", until="train")
    assert fill_cache(file, until="train").work() == {"models": 1}
    assert idle_record() == (True, 1, 4)
    assert fill_cache(file, until="train").work() == {}
    fill_cache(file, "sweep.early_stopping=none", until="train")
    assert idle_record("sweep.early_stopping=none") == (False, 5, 8)
