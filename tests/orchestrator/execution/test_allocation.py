import pytest

from orchestrator.config.schema import Pool, ResourceRequest
from orchestrator.errors import InputError
from orchestrator.execution.allocation import (
    Allocation,
    Node,
    pool_allocation,
    stage_allocation,
    worker_allocation,
    worker_count,
)
from orchestrator.stages.stage import PoolStage
from tests.orchestrator.studies import plan_of

LAPTOP = [Node(8, 0, 8e9)]
CLUSTER = [Node(0, 0, 8e9), Node(32, 0, 128e9), Node(16, 8, 256e9)]


@pytest.mark.parametrize(
    ("pool", "jobs", "nodes", "neural", "share"),
    [
        (Pool(), 100, LAPTOP, False, Allocation(3, 1)),  # memory runs out before the cores
        (Pool(), 2, LAPTOP, True, Allocation(2, 4)),
        (Pool(actors=50), 100, LAPTOP, False, Allocation(8, 1)),
        (Pool(), 100, CLUSTER, False, Allocation(48, 1)),
        (Pool(), 100, CLUSTER, True, Allocation(8, 1, 1)),
        (Pool(gpus=0.5), 100, CLUSTER, True, Allocation(16, 1, 0.5)),
    ],
)
def test_a_pool_is_sized_to_its_work_and_its_cluster(pool, jobs, nodes, neural, share):
    assert pool_allocation(pool, jobs, nodes, neural=neural) == share


def test_workers_divide_the_cores_or_take_a_gpu_each():
    assert worker_allocation(ResourceRequest(), 2, 2, LAPTOP) == Allocation(2, 2)
    assert worker_allocation(ResourceRequest(), 16, 1, LAPTOP) == Allocation(16, 0.5)
    assert worker_allocation(ResourceRequest(), 8, 1, CLUSTER) == Allocation(8, 2, 1)
    assert worker_allocation(ResourceRequest(gpus=1), 1, 1, LAPTOP).room_on(LAPTOP) == 0
    assert [worker_count(None, 16, nodes) for nodes in (LAPTOP, CLUSTER)] == [2, 8]


def pools(file, *overrides):
    plan = plan_of(file, *overrides)
    stages, resources = plan.stages(), plan.experiment.resources
    return {
        stage.product: stage_allocation(stage, 100, resources, stages, CLUSTER)
        for stage in stages
        if isinstance(stage, PoolStage)
    }


@pytest.mark.parametrize(("asked", "neural"), [("null", (8, 1, 1)), ("0.5", (16, 1, 0.5))])
def test_only_the_neural_stages_of_a_phase_get_its_gpus(experiment, backbones, asked, neural):
    file = experiment(model__kind="dgabs", model__definition_encoder=str(backbones("bert")))
    found = pools(file, f"resources.encode.gpus={asked}")
    assert found["definitions"] == Allocation(*neural)
    assert found["encoded"] == found["annotations"] == Allocation(48, 1)


def test_a_parser_that_is_not_neural_gets_a_gpu_only_if_asked(experiment):
    assert pools(experiment(), "resources.annotate.gpus=1")["annotations"] == Allocation(8, 1, 1)


def test_a_corenlp_servers_heap_counts_where_the_actor_starts_it(experiment, tmp_path):
    file = experiment(graph__parser="corenlp")
    own = pools(file, f"graph.parser_model={tmp_path / 'corpus'}")["annotations"]
    assert own == Allocation(16 + 16, 1, 0, 5.5e9)
    assert pools(file, "graph.parser_model=http://127.0.0.1:1")["annotations"] == Allocation(48, 1)


@pytest.mark.parametrize("workers", [2, "null"])
def test_workers_of_one_training_cannot_share_a_gpu(experiment, workers):
    file = experiment(resources__train__gpus=0.5)
    assert plan_of(file).trials
    with pytest.raises(InputError, match=r"resources\.train\.gpus is 0\.5, but NCCL"):
        plan_of(file, f"train.workers={workers}")
