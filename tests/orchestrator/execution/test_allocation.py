import pytest

from orchestrator.config.schema import Pool, ResourceRequest
from orchestrator.execution.allocation import (
    Allocation,
    Node,
    pool_allocation,
    worker_allocation,
    worker_count,
)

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
