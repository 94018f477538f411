import socket
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.config.schema import Pool, ResourceRequest
from orchestrator.errors import InputError
from orchestrator.ray import capacity
from orchestrator.ray.allocation import (
    Allocation,
    Node,
    doubling_parts,
    pool_allocation,
    worker_allocation,
    worker_count,
)
from orchestrator.ray.sizing import Sizer
from orchestrator.stages.stage import PoolStage
from orchestrator.stages.train_job import TrainJob
from tests.orchestrator.studies import command, plan_of, run_here

LAPTOP = [Node(8, 0, 8e9)]
CLUSTER = [Node(0, 0, 8e9), Node(32, 0, 128e9), Node(16, 8, 256e9)]


@pytest.mark.parametrize(
    ("pool", "jobs", "nodes", "neural", "expected"),
    [
        (Pool(), 100, LAPTOP, False, Allocation(3, 1)),  # memory runs out before the cores
        (Pool(), 2, LAPTOP, True, Allocation(2, 4)),
        (Pool(actors=50), 100, LAPTOP, False, Allocation(8, 1)),
        (Pool(), 100, CLUSTER, False, Allocation(48, 1)),
        (Pool(gpus=1), 100, CLUSTER, True, Allocation(8, 1, 1)),
        (Pool(gpus=0.5), 100, CLUSTER, True, Allocation(16, 1, 0.5)),
    ],
)
def test_a_pool_is_sized_to_its_work_and_its_cluster(pool, jobs, nodes, neural, expected):
    assert pool_allocation(pool, jobs, nodes, neural=neural) == expected


def test_workers_divide_the_cores_or_take_a_gpu_each():
    assert worker_allocation(ResourceRequest(), 2, 2, LAPTOP) == Allocation(2, 2)
    assert worker_allocation(ResourceRequest(), 16, 1, LAPTOP) == Allocation(16, 0.5)
    assert worker_allocation(ResourceRequest(gpus=1), 8, 1, CLUSTER) == Allocation(8, 2, 1)
    assert worker_allocation(ResourceRequest(gpus=1), 1, 1, LAPTOP).room_on(LAPTOP) == 0
    assert [worker_count(None, 16, nodes) for nodes in (LAPTOP, CLUSTER)] == [2, 8]


@given(st.integers(0, 3000), st.integers(0, 3000))
def test_groups_of_doubling_sizes_granted_largest_first_find_any_limit(asked, limit):
    parts, granted = doubling_parts(asked), 0
    for part in sorted(parts, reverse=True):
        granted += part * (granted + part <= limit)
    assert sum(parts) == asked and granted == min(asked, limit) and len(parts) <= 12


def test_promised_room_is_packed_as_on_the_nodes_that_are_up():
    promised = Allocation(40, 2).nodes_like(CLUSTER)
    assert promised == [Node(32, 0, 128e9)] * 2 + [Node(16, 0, 64e9)]
    assert Allocation(3, 2, 1).room_on(Allocation(2, 2, 1).nodes_like(LAPTOP)) == 2


@pytest.fixture(autouse=True)
def cluster(monkeypatch):
    """Its nodes' sizes cannot be had here. tests/cluster runs the same code on real nodes."""
    monkeypatch.setattr(capacity, "live_nodes", lambda: CLUSTER)


def sizer_of(plan):
    return Sizer(capacity.Capacity(is_local=True), plan.experiment.resources, plan.stages())


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (["resources.train={cpus: 1, gpus: 0.5}"], Allocation(4, 2, 1)),  # a batch has 4 examples
        (["resources.train={cpus: 1, gpus: 0}"], Allocation(2, 16)),
        (["resources.train={cpus: 1, gpus: 0}", "sweep.base.train.workers=1"], Allocation(1, 1)),
    ],
)
def test_a_base_takes_every_gpu_or_node_unless_it_names_its_workers(
    experiment, overrides, expected
):
    plan = plan_of(experiment(sweep={"base": {}}), *overrides)
    assert sizer_of(plan).trainings([TrainJob(plan.base.train, "base", {})])[:2] == ([expected], 1)


def pools(file, *overrides):
    sizer = sizer_of(plan_of(file, *overrides))
    return {s.product: sizer.pool(s, 100) for s in sizer.stages if isinstance(s, PoolStage)}


@pytest.mark.parametrize(("gpus", "at_once"), [("null", 8), ("0", 3)])
def test_trials_at_once_go_by_the_memory_of_the_workers_kind(experiment, gpus, at_once):
    plan = plan_of(experiment(), f"resources.train.gpus={gpus}", "resources.train.cpus=1")
    job = TrainJob(plan.trials[0].train, "", {}, cpu_worker_memory=100e9, gpu_worker_memory=30e9)
    assert sizer_of(plan).trainings([job] * 20)[1] == at_once
    if gpus == "null":  # the memory of the node without GPUs is of no use
        assert sizer_of(plan).trainings([replace(job, gpu_worker_memory=60e9)] * 20)[1] == 4


def test_plan_and_results_say_what_each_stage_runs_on(experiment, tmp_path):
    file = experiment(resources__decode__gpus=1)
    left = command("plan", file)["devices"]["left"]
    assert (left["annotate"], left["train"], left["decode"]) == (["CPU"], ["auto"], ["CPU", "GPU"])
    results, _ = run_here(file)
    assert results.trials[0].training.device == "CPU"
    assert results.devices == {phase: ["CPU"] for phase in left}
    assert command("plan", file)["devices"] == {"stored": results.devices, "left": {}}
    assert "On CPU: read, annotate" in (tmp_path / "runs/tiny/report.html").read_text()


@pytest.mark.parametrize(("asked", "neural"), [("null", (8, 1, 1)), ("0.5", (16, 1, 0.5))])
def test_only_the_neural_stages_of_a_phase_get_its_gpus(experiment, tmp_path, asked, neural):
    (tmp_path / "tagger").mkdir()
    (tmp_path / "tagger/tagger.json").write_text("{}")
    encoder, graph = "${model.backbone}", {"frame_parser": "neural", "frame_model": "tagger"}
    file = experiment("bert", model__kind="dgabs", model__definition_encoder=encoder, graph=graph)
    allocations = pools(file, f"resources.annotate.gpus={asked}")
    assert allocations["frames"] == Allocation(*neural)
    assert allocations["encoded"] == allocations["annotations"] == Allocation(48, 1)


def test_a_parser_that_is_not_neural_gets_a_gpu_only_if_asked(experiment):
    assert pools(experiment(), "resources.annotate.gpus=1")["annotations"] == Allocation(8, 1, 1)


def test_corenlps_memory_counts_where_the_actor_starts_it(experiment, tmp_path):
    file = experiment(graph__parser="corenlp", graph__coref="parser")
    with_jvms = pools(file, f"graph.parser_model={tmp_path / 'corpus'}")["annotations"]
    assert with_jvms == Allocation(24 + 16, 1, 0, 2700 * 2**20)
    with socket.socket() as holder:  # nothing listens at its port
        holder.bind(("127.0.0.1", 0))
        server = f"http://127.0.0.1:{holder.getsockname()[1]}"
        assert pools(file, f"graph.parser_model={server}")["annotations"] == Allocation(48, 1)


def test_a_gpu_is_refused_on_a_cluster_without_one(experiment, monkeypatch):
    monkeypatch.setattr(capacity, "live_nodes", lambda: [Node(1, 0, 4e9)] * 2)
    monkeypatch.setattr(capacity.autoscaler, "version", lambda: None)
    plan = plan_of(experiment(), "resources.train.gpus=1")
    sizer = Sizer(capacity.Capacity(is_local=False), plan.experiment.resources, plan.stages())
    refusal = r"needs 1 × \(1 GPU\), and the cluster is 2 × \(1 CPU, 4 GB\)\. Run it where there"
    with pytest.raises(InputError, match=refusal):
        sizer.checked_need(plan.trials[0].train)


@pytest.mark.parametrize("workers", [2, "null"])
def test_workers_of_one_training_cannot_share_a_gpu(experiment, workers):
    file = experiment(resources__train__gpus=0.5)
    assert plan_of(file).trials
    with pytest.raises(InputError, match=r"resources\.train\.gpus is 0\.5, but NCCL"):
        plan_of(file, f"train.workers={workers}")
