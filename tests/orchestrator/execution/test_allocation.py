import pytest

from orchestrator.config.schema import Need, Pool
from orchestrator.execution.allocation import Node, Share, pool_share, worker_count, worker_share

LAPTOP = [Node(8, 0, 8e9)]
CLUSTER = [Node(0, 0, 8e9), Node(32, 0, 128e9), Node(16, 8, 256e9)]


@pytest.mark.parametrize(
    ("pool", "jobs", "nodes", "neural", "share"),
    [
        (Pool(), 100, LAPTOP, False, Share(3, 1)),  # memory runs out before the cores
        (Pool(), 2, LAPTOP, True, Share(2, 4)),
        (Pool(actors=50), 100, LAPTOP, False, Share(8, 1)),
        (Pool(), 100, CLUSTER, False, Share(48, 1)),
        (Pool(), 100, CLUSTER, True, Share(8, 1, 1)),
        (Pool(gpus=0.5), 100, CLUSTER, True, Share(16, 1, 0.5)),
    ],
)
def test_a_pool_is_sized_to_its_work_and_its_cluster(pool, jobs, nodes, neural, share):
    assert pool_share(pool, jobs, nodes, neural=neural) == share


def test_workers_divide_the_cores_or_take_a_gpu_each():
    assert worker_share(Need(), 2, 2, LAPTOP) == Share(2, 2)
    assert worker_share(Need(), 16, 1, LAPTOP) == Share(16, 0.5)
    assert worker_share(Need(), 8, 1, CLUSTER) == Share(8, 2, 1)
    assert worker_share(Need(gpus=1), 1, 1, LAPTOP).room_on(LAPTOP) == 0
    assert [worker_count(None, 16, nodes) for nodes in (LAPTOP, CLUSTER)] == [2, 8]
