"""Training that goes on: the `wsd` schedule, and `train.steps: auto`."""

import csv

import pytest
import yaml

from nets.training.trainer import Trainer
from orchestrator.errors import InputError
from tests.orchestrator.studies import command, plan_of, run_here, write_experiment

VARIANTS = {"graph": {}, "no-graph": {"model.kind": "seq2seq"}}


@pytest.fixture
def steps_taken(monkeypatch):
    taken, update = [], Trainer.update

    def counting(trainer, step, batches):
        taken.append(step)
        return update(trainer, step, batches)

    monkeypatch.setattr(Trainer, "update", counting)
    return taken


def weights(storage, trial):
    return (storage / "tiny/trials" / trial / "model/model.safetensors").read_bytes()


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"model__freeze": True, "sweep__base": {"train.steps": 0}},
        # Loss rises at this rate, so the weights that are kept come from before the two part.
        {"train__pretrained__learning_rate": 0.3, "train__validate_every": 3},
    ],
)
def test_forty_steps_and_then_eighty_end_with_the_weights_of_eighty_at_once(
    backbones, tmp_path, steps_taken, keys
):
    file = write_experiment(tmp_path, backbones("bart"), train__schedule="wsd", **keys)
    run_here(file, "train.steps=40")
    [longer] = run_here(file, "train.steps=80")[0].trials
    assert steps_taken == [*range(1, 41), *range(33, 81)]
    [fresh] = run_here(file, "train.steps=80", f"storage={tmp_path / 'fresh'}")[0].trials
    assert weights(tmp_path / "runs", "bass") == weights(tmp_path / "fresh", "bass")
    assert (longer.training.first_step, fresh.training.first_step) == (33, 1)
    assert longer.training.validation == fresh.training.validation
    assert len(list((tmp_path / "runs/cache/training").glob("*/step-*"))) == 1


def test_a_sweep_over_steps_goes_on_from_its_shorter_trainings(backbones, tmp_path, steps_taken):
    grid = {"train.steps": [20, 5, 10]}
    run_here(write_experiment(tmp_path, backbones("bart"), train__schedule="wsd", sweep__grid=grid))
    assert steps_taken == [*range(1, 6), *range(5, 11), *range(9, 21)]


def test_a_shorter_training_does_not_start_from_a_longer_one(backbones, tmp_path, steps_taken):
    file = write_experiment(tmp_path, backbones("bart"), train__schedule="wsd")
    for steps in 10, 5:
        run_here(file, f"train.steps={steps}")
    assert steps_taken == [*range(1, 11), *range(1, 6)]


@pytest.fixture(scope="module")
def doubled(backbones, tmp_path_factory):
    folder = tmp_path_factory.mktemp("auto")
    keys = {
        "train__steps": "auto",
        "train__max_steps": 100,
        "train__pretrained__learning_rate": 1e-3,
    }
    sweep = {"variants": VARIANTS, "seeds": [1, 2]}
    file = write_experiment(folder, backbones("bart"), sweep=sweep, **keys)
    return file, folder / "runs/tiny", run_here(file)[0]


def test_auto_doubles_all_arms_alike_up_to_the_limit_and_says_that_loss_still_fell(doubled):
    results = doubled[2]
    assert {trial.training.steps for trial in results.trials} == {100}
    assert {trial.params["train.steps"] for trial in results.trials} == {100}
    assert [trial.training.first_step for trial in results.trials] == [52, 1, 52, 1]
    assert all([steps for steps, _ in t.doublings] == [32, 64, 100] for t in results.trials)
    assert "still_falling" in [caution.kind for caution in results.cautions]


def test_the_report_shows_the_gain_at_each_amount_of_training(doubled):
    _, folder, results = doubled
    [row] = csv.DictReader((folder / "tables/gain-by-steps.csv").open(encoding="utf-8-sig"))
    graph, plain = (dict(results.trials[n].doublings) for n in (0, 2))
    assert float(row["64 steps"]) == pytest.approx(plain[64] - graph[64], abs=1e-4)
    assert (folder / "figures/gain-by-steps.svg").exists()


def test_auto_computes_nothing_again_even_once_the_shorter_models_are_pruned(doubled):
    file, folder, _ = doubled
    command("cache", folder.parent, "--prune")
    assert len(list((folder.parent / "cache/models").iterdir())) == 4
    assert yaml.safe_load((folder / "experiment.yaml").read_text())["train"]["steps"] == "auto"
    for again in file, folder / "experiment.yaml":
        assert run_here(again)[1].work() == {}


def test_auto_stops_once_the_loss_is_flat_for_the_base_and_then_for_the_arms(backbones, tmp_path):
    rates = {f"train__{group}__learning_rate": 1e-7 for group in ("pretrained", "new")}
    sweep = {"base": {}, "variants": VARIANTS}
    keys = {"train__steps": "auto", "model__freeze": True}
    results, _ = run_here(
        write_experiment(tmp_path, backbones("bart"), sweep=sweep, **keys, **rates)
    )
    assert [trial.training.steps for trial in results.all_trials] == [64, 64, 64]
    assert "still_falling" not in [caution.kind for caution in results.cautions]
    assert (tmp_path / "runs/tiny/tables/gain-by-steps.csv").exists()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("sweep.variants.graph.train.steps=5", "trains all arms alike"),
        ("sweep.early_stopping=asha", "trains all arms alike"),
        ("sweep.grid.train.steps=[auto,5]", "takes numbers, and not auto"),
        ("data.validation=null", "auto needs data.validation"),
        ("train.steps=many", "a whole number or auto"),
    ],
)
def test_auto_is_refused_where_it_cannot_be_fair(doubled, override, message):
    with pytest.raises(InputError, match=message):
        plan_of(doubled[0], override)
