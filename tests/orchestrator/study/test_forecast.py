"""How near the estimate comes to real runs is for `python -m benchmarks forecast` to say."""

import gzip
import json
import random
import shutil

import pandas as pd
import pytest

from orchestrator import InputError
from orchestrator.config.schema import Pool, Resources
from orchestrator.machine.hardware import Machine
from orchestrator.ray.allocation import (
    GB,
    Allocation,
    Node,
    reuses_workers,
    trials_in_memory,
    workers_evaluate,
)
from orchestrator.study.forecast.estimate import check_room, estimate
from orchestrator.study.forecast.stage_costs import Costs
from orchestrator.study.forecast.workload import ModelSize, SplitSize
from tests.nets.samples import tiny_model
from tests.orchestrator.studies import command, fill_cache, plan_of, run_here


@pytest.mark.parametrize("kind", ["seq2seq", "bass"])
@pytest.mark.parametrize("family", ["bart", "roberta"])
def test_weights_are_counted_without_a_model(experiment, backbones, family, kind):
    size = ModelSize.of(plan_of(experiment(family, model__kind=kind)).trials[0].train)
    model, _ = tiny_model(backbones(family), kind=kind, decoder_layers=1)
    counted = (
        weight.numel()
        for name, weight in model.named_parameters()
        if weight.dim() == 2 and "position" not in name
    )
    assert size.weights == pytest.approx(sum(counted), rel=0.03)


def test_small_steps_on_a_gpu_take_as_long_as_their_launches(experiment, monkeypatch):
    def seconds(**settings):
        file = experiment(train__steps=100_000, sweep={"seeds": [1, 2, 3, 4]}, **settings)
        return estimate(plan_of(file), may_time=False)["seconds"]

    monkeypatch.setattr(Machine, "here", lambda: Machine(cores=16, bf16=True, gpus=1))
    alone = seconds()
    assert alone > 4 * 100_000 * 0.005
    assert seconds(train__batch_size=1) == pytest.approx(alone, rel=0.01)
    assert seconds(resources={"train": {"gpus": 0.5}}) == pytest.approx(alone / 2, rel=0.05)


def test_it_falls_as_work_is_stored_and_says_what_it_rests_on(experiment):
    file = experiment(sweep={"seeds": [1, 2, 3]}, train__steps=1)
    plan = plan_of(file)
    assert SplitSize.of(plan.trials[0].train.data.read, plan.store).examples == 24
    whole = command("plan", file)["estimate"]
    assert "measured just now" in whole["basis"][0] and whole["memory_gb"] > 1
    assert (
        command("plan", file, "train.steps=1000000")["estimate"]["seconds"] > 10 * whole["seconds"]
    )
    fill_cache(file, "sweep.seeds=[1,2]")
    assert 0 < command("plan", file)["estimate"]["seconds"] < whole["seconds"]
    unknown = command("plan", file, "model.backbone=lab/absent", "data.train=reuters://train")[
        "estimate"
    ]
    assert "not downloaded" in unknown["basis"][1] and "lab/absent" in unknown["basis"][2]


def test_trainings_that_run_at_once_share_the_time_at_the_pace_of_earlier_ones(experiment):
    file = experiment(sweep={"seeds": [1, 2, 3]}, train__steps=1)
    assert command("plan", file)["training_seconds"] is None
    fill_cache(file, "sweep.seeds=[1]")
    plan = plan_of(file)
    taken = plan.trials[0].train.record(plan.store)["seconds"]
    one, two = (
        command("plan", file, f"resources.concurrent_trials={count}")["training_seconds"]
        for count in (1, 2)
    )
    assert (one, two) == pytest.approx((2 * taken, taken))


def test_run_refuses_what_memory_or_disk_cannot_hold(experiment, backbones, tmp_path):
    config = shutil.copytree(backbones("bart"), tmp_path / "huge") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"d_model": 1 << 20}))
    file = experiment(model__backbone=str(config.parent))
    with pytest.raises(InputError, match=r"bass needs about \d+ GB of memory.*model\.backbone"):
        command("run", file)
    plan = plan_of(file, "resources.train.memory_gb=1")
    with pytest.raises(InputError, match=r"needs about.*--prune"):
        check_room(plan, estimate(plan))
    assert not (tmp_path / "runs/cache/examples").exists()


def write_lines(file, lines):
    file.write_bytes(gzip.compress("".join(f"{line}\n" for line in lines).encode(), 1))


def paired_lines(table, file):
    write_lines(file, table["text"])
    write_lines(file.with_name("train.target.gz"), table["summary"])


def shards(table, folder):
    folder.mkdir()
    for number in range(20):
        table[number::20].to_json(folder / f"{number}.jsonl.gz", orient="records", lines=True)


def json_lines(table, file):
    table.to_json(file, orient="records", lines=True)


WRITERS = {
    **{f"train.jsonl{suffix}": json_lines for suffix in ("", ".gz", ".zip")},
    "train.json.gz": lambda table, file: table.to_json(file, orient="records"),
    "columns.json.gz": lambda table, file: table.to_json(file, orient="columns"),
    "train.csv.gz": lambda table, file: table.to_csv(file, index=False),
    "train.parquet": pd.DataFrame.to_parquet,
    "train.arrow": pd.DataFrame.to_feather,
    "train.source.gz": paired_lines,
    "shards": shards,
}


@pytest.fixture(scope="module")
def large_table():
    """Its rows compress well, and have a long column that is not read."""
    rng = random.Random(0)
    words = [f"word{number}" for number in range(300)]
    columns = {"text": 80, "summary": 5, "annotation": 160}
    return pd.DataFrame(
        {name: " ".join(rng.choices(words, k=length)) for name, length in columns.items()}
        for _ in range(3000)
    )


@pytest.mark.parametrize("name", WRITERS)
def test_a_large_split_is_counted_however_it_is_stored(
    experiment, tmp_path, monkeypatch, large_table, name
):
    monkeypatch.setattr("orchestrator.study.forecast.workload._COUNTED_BYTES", 0)
    monkeypatch.setattr("orchestrator.data.row_estimate.HEAD_BYTES", 300_000)
    WRITERS[name](large_table, tmp_path / name)
    plan = plan_of(experiment(), f"data.train={tmp_path / name}")
    size = SplitSize.of(plan.trials[0].train.data.read, plan.store)
    assert size.examples == pytest.approx(3000, rel=0.25)


@pytest.mark.parametrize("length", [4, 60])
def test_predictions_and_scores_are_counted_in_the_cache_and_the_results(
    experiment, tmp_path, length
):
    decode = {"decode__min_length": length, "decode__max_length": length, "decode__beam_size": 1}
    file = experiment("t5", corpus={"sizes": (8, 4, 400)}, model__kind="seq2seq", **decode)
    plan = plan_of(file)
    stages = [stage for stage in plan.stages() if stage.phase in ("decode", "score")]
    forecast = sum(Costs(plan.store).of(stage).disk for stage in stages)
    run_here(file)
    kinds = "predictions", "scores"
    patterns = [f"cache/{kind}/**/*" for kind in kinds] + [f"tiny/**/{k}.jsonl" for k in kinds]
    files = [file for pattern in patterns for file in (tmp_path / "runs").glob(pattern)]
    assert 0.5 < forecast / sum(file.stat().st_size for file in files if file.is_file()) < 2


def test_memory_limits_the_trials_at_once():
    nodes = [Node(16, 0, 20 * GB), Node(0, 0, 99 * GB)]
    assert [trials_in_memory(6 * GB, workers, nodes) for workers in (1, 2, 4)] == [3, 1, 1]


def test_only_a_long_training_on_a_cpu_gets_a_process_of_its_own(experiment):
    plans = [plan_of(experiment(train__steps=steps)) for steps in (1, 10**7)]
    brief, long = (Costs(plan.store).core_seconds(plan.trials[0].train) for plan in plans)
    assert reuses_workers(Allocation(1, 1), brief) and not reuses_workers(Allocation(1, 1), long)
    assert reuses_workers(Allocation(1, 1, gpus=1), long)


def test_workers_evaluate_unless_a_pool_would_do_better():
    one, laptop, cluster = Allocation(1, 4, 1), [Node(4, 1, 99)], [Node(32, 8, 99)]
    assert workers_evaluate(Resources(), [one], 1, laptop)
    assert workers_evaluate(Resources(), [one] * 9, 8, cluster)
    assert not workers_evaluate(Resources(), [one] * 2, 2, cluster)
    assert not workers_evaluate(Resources(decode=Pool(cpus=8)), [one] * 9, 8, cluster)
