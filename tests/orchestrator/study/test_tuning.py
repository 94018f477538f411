"""`sweep.tune`, with Optuna's sampler and ASHA."""

import json

import pytest

from orchestrator import InputError, StageError, load_results
from orchestrator.config.sweep import Range
from orchestrator.evaluation.statistics.comparisons import compare
from orchestrator.study.callbacks import Callback
from orchestrator.study.run import run_until
from orchestrator.study.searches import _is_at_edge, find_searches
from orchestrator.study.tuning import Sampler
from tests.orchestrator.evaluation.studies import simulate
from tests.orchestrator.studies import InProcessExecutor, command, fill_cache, plan_of, run_here

RATE = "train.pretrained.learning_rate"
RANGE = {RATE: {"low": "1e-6", "high": "3e-2", "log": True}}
KEYS = {"train__steps": 8, "model__kind": "seq2seq"}


def tried(file, *overrides):
    plan = plan_of(file, *overrides)
    return [search.stored() for search in find_searches(plan.study, plan.data)]


def test_each_variant_gets_the_live_rate_and_a_control_its_graph_models(experiment, tmp_path):
    variants = {
        "bass": {},
        "control": {"graph.edges": "shuffled"},
        "none": {"model.kind": "seq2seq"},
    }
    space = {RATE: ["1e-9", "1e-2", "1e30"], "model.omega": [0.7]}
    file = experiment(
        train__steps=8, sweep={"variants": variants, "seeds": [1, 2], "tune": {"space": space}}
    )
    planned = command("plan", file)
    assert [(search["variants"], search["trials"]) for search in planned["searches"]] == [
        (["bass", "control"], 3),
        (["none"], 3),
    ]
    results, executor = run_here(file)
    graph = {"model.omega": 0.7, RATE: 0.01}
    assert results.best == {"bass": graph, "control": graph, "none": {RATE: 0.01}}
    assert {trial.params[RATE] for trial in results.trials} == {0.01}
    assert executor.work()["models"] == 2 * 3 + 4  # the first seed's two are the search's best
    statuses = {
        candidate.settings[RATE]: candidate.status
        for candidate in results.searches["none"].candidates
    }
    assert (statuses[0.01], statuses[1e30]) == ("done", "diverged")
    assert not any("edge" in text for text in results.warnings)
    assert "Tuning chose" in (tmp_path / "runs/tiny/report.html").read_text()
    assert load_results(tmp_path / "runs/tiny")["validation_loss"].count() == 6

    command("cache", tmp_path / "runs", "--prune")
    assert run_here(file)[1].work() == {} and command("plan", file)["estimate"]["seconds"] == 0
    assert (
        plan_of(tmp_path / "runs/tiny/experiment.yaml").study.written()
        == plan_of(file).study.written()
    )


class Killed(InProcessExecutor):
    def train(self, jobs, post_trial):
        if self.work().get("models", 0) >= 2:
            super().train(jobs[:1], post_trial)
            raise KeyboardInterrupt
        return super().train(jobs, post_trial)


def test_a_search_is_the_same_after_a_kill_in_steps_and_on_other_test_references(
    experiment, tmp_path
):
    file = experiment(**KEYS, sweep={"tune": {"space": RANGE, "trials": 7}})
    fill_cache(file, until="train")
    (whole,) = tried(file)
    assert len(whole) == 7 and {candidate["status"] for candidate in whole} == {"done", "stopped"}
    assert all(
        len(candidate["curve"]) < 4 for candidate in whole if candidate["status"] == "stopped"
    )

    test, other = tmp_path / "corpus/test.jsonl", f"storage={tmp_path / 'other'}"
    rows = [json.loads(line) | {"summaries": ["else"]} for line in test.read_text().splitlines()]
    test.write_text("\n".join(map(json.dumps, rows)))
    plan = plan_of(file, other, "sweep.tune.trials=5")
    with pytest.raises(KeyboardInterrupt):
        run_until(plan, Killed(plan.store), Callback(), "train")
    assert fill_cache(file, other, "sweep.tune.trials=5", until="train").work()["models"] == 2
    assert fill_cache(file, other, until="train").work()["models"] == 2
    assert tried(file, other) == [whole]


def test_a_metric_on_the_validation_split_can_choose_how_to_decode(experiment, tmp_path):
    tune = {"space": {"decode.max_length": [1, 8]}, "objective": "ROUGE1"}
    results, executor = run_here(
        experiment(**KEYS | {"train__steps": 30, RATE: 0.01}, sweep={"tune": tune})
    )
    values = {
        candidate.settings["decode.max_length"]: candidate.value
        for candidate in results.searches["seq2seq"].candidates
    }
    assert values[8] > values[1] and results.best == {"seq2seq": {"decode.max_length": 8}}
    assert executor.work()["models"] == 1 and "edge of its range" in results.warnings[0]


def test_tuned_settings_do_not_confound_the_graph():
    results, scores = simulate({"full": 1, "no-graph": 0})
    for trial in results.trials:
        trial.params[RATE] = len(trial.cells[0].variant)
    assert compare(results, scores)[0]["confounds"] == [RATE]
    results.best = {"full": {RATE: 4}, "no-graph": {RATE: 8}}
    assert compare(results, scores)[0]["confounds"] == []


def test_a_search_in_which_all_diverge_says_so(experiment):
    with pytest.raises(StageError, match="every candidate of seq2seq diverged"):
        run_here(experiment(**KEYS, sweep={"tune": {"space": {RATE: ["1e30"]}}}))


def test_the_sampler_closes_in_and_never_repeats_itself():
    sampler, points = Sampler({"x": Range(0, 1, False, False)}, 1), []
    for _ in range(24):
        points.append((settings := sampler.ask())["x"])
        sampler.tell(settings, abs(settings["x"] - 0.8))
    assert sum(abs(x - 0.8) < 0.15 for x in points[8:]) >= 10
    small = Sampler({"a": ["x", "y"], "n": Range(1, 4, False, True)}, 1)
    assert (
        len(
            {
                (point["a"], point["n"], small.tell(point, point["n"]))
                for point in (small.ask() for _ in range(8))
            }
        )
        == 8
    )


@pytest.mark.parametrize(
    ("key", "values", "best", "expected"),
    [
        (RATE, Range(1e-5, 1e-1, True, False), 2e-5, True),
        (RATE, Range(1e-5, 1e-1, True, False), 1e-3, False),
        ("model.dropout", [0.0, 0.1, 0.3], 0.0, False),
        ("model.dropout", [0.0, 0.1, 0.3], 0.3, True),
        ("train.schedule", ["linear", "noam"], "noam", False),
    ],
)
def test_the_edge_is_where_a_wider_range_could_do_better(key, values, best, expected):
    assert _is_at_edge(key, values, best) == expected


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["sweep.tune.space.data.max_source_tokens=[8,16]"], "cannot be tuned"),
        (["sweep.tune.space.decode.beam_size=[1,2]"], "cannot change the loss"),
        ([f"sweep.grid.{RATE}=[1,2]"], "both swept and in sweep.tune.space"),
        (["sweep.tune.objective=bleu"], "must be one of loss, rouge1"),
        (["sweep.tune.space.train.rate=[1]"], "unknown key train.rate"),
        (["sweep.tune.space.model.dropout.low=0"], "with low and high"),
        (["data.validation=null", "data.holdout.validation=0"], "needs data.validation"),
    ],
)
def test_plan_refuses_a_search_that_cannot_work(experiment, overrides, message):
    with pytest.raises(InputError, match=message):
        command("plan", experiment(sweep={"tune": {"space": RANGE}}), *overrides)


@pytest.mark.parametrize(
    "override", [f"{RATE}=0.1", "sweep.tune=null", f"sweep.tune.space.{RATE}=null"]
)
def test_the_command_line_can_withdraw_it(experiment, override):
    assert command("plan", experiment(sweep={"tune": {"space": RANGE}}), override)["searches"] == []
