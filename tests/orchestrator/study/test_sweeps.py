"""A sweep does each piece of work once."""

import json

import numpy as np
import pytest

from orchestrator.errors import InputError
from orchestrator.stages.annotate import Annotate
from orchestrator.stages.stage import Job
from orchestrator.store.cache_store import DamagedError, Store
from tests.orchestrator.studies import fill_cache, mlflow_runs, plan_of, run_here

LONG = {"sizes": (6, 2, 3), "sentences": 150}
GRID = {
    "data.max_source_tokens": [40, 500, 900],
    "model.omega": [0.5, 0.9],
    "model.propagation_steps": [1, 2],
}


def parsed_blocks(executor):
    stages = {stage for stage in executor.done if isinstance(stage, Annotate)}
    return sum(stage.counts(executor.store)["parsed_blocks"] for stage in stages)


def blocks_before_the_cut(file, length):
    plan = plan_of(file, f"data.max_source_tokens={length}")
    stages = [stage for stage in plan.stages() if isinstance(stage, Annotate)]
    return sum(len(stage.needed(plan.store, 0)) for stage in stages)


def test_a_sweep_parses_once_and_later_changes_redo_only_what_depends_on_them(experiment):
    file = experiment(corpus=LONG, sweep={"grid": GRID}, train__steps=1, decode__max_length=2)
    first = fill_cache(file)
    assert first.work()["models"] == 12 and first.work()["encoded"] == 3 * 3
    assert (
        parsed_blocks(first) == blocks_before_the_cut(file, 900) > blocks_before_the_cut(file, 40)
    )

    assert fill_cache(file).work() == {}
    assert fill_cache(file, "decode.beam_size=1").work() == {"predictions": 12, "scores": 12}

    longer = fill_cache(file, "sweep.grid.data.max_source_tokens=[40, 500, 900, 2000]")
    products = {"annotations": 3, "encoded": 3, "models": 4, "predictions": 4, "scores": 4}
    assert longer.work() == products
    new = blocks_before_the_cut(file, 2000) - blocks_before_the_cut(file, 900)
    assert parsed_blocks(longer) == new > 0


def parses_of(file, *overrides):
    plan = plan_of(file, *overrides)
    return plan.store, [trial.train.data.graph.parses for trial in plan.trials]


@pytest.mark.parametrize("lengths", [[900, 40, 500], [40, 500, 900]])
def test_each_parse_is_stored_once_and_made_again_if_its_holder_is_lost(experiment, lengths):
    file = experiment(corpus=LONG, sweep={"grid": {"data.max_source_tokens": lengths}})
    fill_cache(file, until="annotate")
    store, cuts = parses_of(file)
    whole = [cut.blocks(store, 0) for cut in cuts]
    held = [len(cut.table(store, 0)["columns"].drop_null()) for cut in cuts]
    assert sum(held) == max(map(len, whole)) < sum(map(len, whole))
    assert [list(blocks) for blocks in whole] == [list(cut.needed(store, 0)) for cut in cuts]

    store.remove(cuts[0].entry(0))
    store.refresh([cuts[0].folder])
    assert not cuts[1].done(store)
    with pytest.raises(DamagedError, match="parses that are gone"):
        cuts[1].blocks(store, 0)
    fill_cache(file, until="annotate")
    assert [cut.blocks(store, 0) for cut in cuts] == whole


def test_a_large_validation_split_is_sampled_and_only_that_changes_a_key(experiment, monkeypatch):
    monkeypatch.setattr("orchestrator.stages.read.SHARD_EXAMPLES", 2)
    file = experiment(corpus={"sizes": (4, 12, 2)}, model__kind="seq2seq", train__steps=1)
    fill_cache(file, until="encode")
    limits = "null", 2000, 12, 4
    plans = [plan_of(file, f"train.validation_examples={n}") for n in limits]
    *whole, sampled = (plan.trials[0].train for plan in plans)
    assert len({train.key for train in whole}) == 1 and sampled.key != whole[0].key
    store, held_out = plans[0].store, sampled.task(plans[0].store).validation
    assert held_out.sizes == [2, 2]
    assert (held_out.shard(1)[0].source == sampled.validation.encoded(store, 3)[0].source).all()


def test_scoring_reads_a_splits_index_once_for_all_its_shards(experiment, monkeypatch):
    monkeypatch.setattr("orchestrator.stages.read.SHARD_EXAMPLES", 1)
    file = experiment(model__kind="seq2seq")
    fill_cache(file, until="read")
    plan, read, names = plan_of(file), Store.read, []
    score, actors_store = plan.baselines["lead"]["test"], Store(plan.store.location)
    monkeypatch.setattr(
        Store, "read", lambda store, name, **how: names.append(name) or read(store, name, **how)
    )
    for shard in range(8):
        Job([score.predictions, score], shard).run(actors_store)
    assert sum("/index/" in name for name in names) == 2  # the test split's, and the training's


def test_the_shortest_trial_has_the_same_input_alone_as_beside_longer_ones(experiment, tmp_path):
    file, inputs = (
        experiment(corpus=LONG, sweep={"grid": {"data.max_source_tokens": [900, 40]}}),
        [],
    )
    for overrides in [], ["data.max_source_tokens=40", f"storage={tmp_path / 'alone'}"]:
        plan = plan_of(file, *overrides)
        fill_cache(file, *overrides, until="encode")
        examples = plan.trials[-1].train.data.encoded(plan.store, 0)
        inputs.append([(example.source, vars(example.graph)) for example in examples])
    np.testing.assert_equal(*inputs)
    assert all(len(source) == 40 and graph["size"] for source, graph in inputs[0])


def test_points_that_mean_the_same_work_are_one_trial(experiment):
    variants = {"full": {}, "no-graph": {"model.kind": "seq2seq"}}
    grid = {"model.omega": [0.5, 0.9], "model.propagation_steps": [0, 2]}
    plan = plan_of(experiment(sweep={"variants": variants, "grid": grid, "seeds": [1, 2]}))
    names = ["full,p=0", "full,omega=0.5,p=2", "full,omega=0.9,p=2", "no-graph"]
    assert [t.name for t in plan.trials] == [f"{n},seed={s}" for n in names for s in (1, 2)]
    assert len(plan.trials[-1].cells) == 4 and "model.omega" not in plan.trials[-1].params()


def test_random_search_is_seeded_and_more_samples_keep_the_earlier_ones(experiment):
    ranges = {"train.new.learning_rate": {"low": "1e-5", "high": "1e-2", "log": True}}
    file = experiment(sweep={"random": ranges, "samples": 3})
    few, many = (
        [t.params()["train.new.learning_rate"] for t in plan_of(file, f"sweep.samples={n}").trials]
        for n in (3, 40)
    )
    assert many[:3] == few and 1e-5 <= min(many) < 1e-4 < 1e-3 < max(many) <= 1e-2


def test_a_failed_trial_is_reported_and_the_rest_go_on(experiment, tmp_path):
    wild = {"train.new.learning_rate": "1e30", "train.pretrained.learning_rate": "1e30"}
    results, _ = run_here(experiment(sweep={"variants": {"wild": wild, "calm": {}}}))
    failed, done = results.trials
    assert (failed.status, done.status) == ("failed", "done")
    assert "Lower" in failed.error and not failed.metrics and "rouge1" in done.metrics
    assert not (tmp_path / "runs/tiny/trials/wild/model").exists()
    statuses = {run.info.run_name: run.info.status for run in mlflow_runs(tmp_path / "runs")[1]}
    assert statuses == {"tiny": "FAILED", "wild": "FAILED", "calm": "FINISHED"}


def test_other_systems_and_published_figures_join_the_comparison(experiment, tmp_path):
    keys = {"predictions": {"theirs": "theirs.txt"}, "published": {"Paper": {"rouge1": 40.0}}}
    file = experiment(evaluate=keys | {"baselines": ["lead", "lexrank", "oracle"]})
    lines = (tmp_path / "corpus/test.jsonl").read_text().splitlines()
    references = [json.loads(line)["summaries"][0] for line in lines]
    (tmp_path / "theirs.txt").write_text("\n".join(references[:-1]))
    with pytest.raises(InputError, match=r"theirs\.txt"):
        run_here(file)
    assert not (tmp_path / "runs/cache/models").exists()

    (tmp_path / "theirs.txt").write_text("\n".join(references))
    results, _ = run_here(file)
    assert list(results.baselines) == ["lead", "lexrank", "oracle", "theirs"]
    assert results.baselines["theirs"]["rouge2"] == 100
    assert "Paper" in (tmp_path / "runs/tiny/report.html").read_text()


@pytest.mark.parametrize(
    "clash",
    [
        ["sweep.variants.lead={}"],
        ["sweep.variants.Lead={}", "sweep.seeds=[1,2]"],
        ["evaluate.predictions.LEAD=tiny.yaml"],
        ["sweep.variants={my model: {}}", "evaluate.predictions.my-model=tiny.yaml"],
        ["sweep.seeds=[1]", "evaluate.predictions={'bass,seed=1': tiny.yaml}"],
    ],
)
def test_two_systems_of_one_name_are_refused(experiment, tmp_path, monkeypatch, clash):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="already names"):
        plan_of(experiment(), *clash)
