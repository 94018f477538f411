"""What a cluster has, what its autoscaler can add, and what is being waited for."""

import logging
import math
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import ray
from ray.autoscaler.v2.sdk import get_cluster_status
from ray.exceptions import RayError

from orchestrator.execution.allocation import Allocation, Node

POLL_SECONDS = 5.0
REPEAT_SECONDS = 60.0
_UNBOUNDED_GROUP = 1000  # nodes


def nodes() -> list[Node]:
    """List the nodes: with an autoscaler, those of the cluster at its largest."""
    alive = [_node(node["Resources"]) for node in ray.nodes() if node["Alive"]]
    config = ray._private.state.state.get_cluster_config()
    possible = [
        _node(group.resources)
        for group in (config.node_group_configs if config else [])
        for _ in range(group.max_count if group.max_count >= 0 else _UNBOUNDED_GROUP)
    ]
    return max(alive, possible, key=len)


def live_kinds() -> dict[Node, dict[str, str]]:
    """Select one live node for each number of CPUs and GPUs, by Ray's labels."""
    return {
        replace(_node(node["Resources"]), memory=0): {"ray.io/node-id": node["NodeID"]}
        for node in ray.nodes()
        if node["Alive"]
    }


def _node(resources: Mapping[str, float]) -> Node:
    """Read a node's resources. One that is not up yet may not know its memory."""
    return Node(resources.get("CPU", 0), resources.get("GPU", 0), resources.get("memory", math.inf))


class PendingRequestLogger:
    """Called every few seconds, it tells of requests that Ray has left unmet since last time."""

    def __init__(self) -> None:
        self.before, self.told = Counter[Allocation](), -REPEAT_SECONDS

    def __call__(self) -> None:
        address = ray.get_runtime_context().gcs_address
        try:
            demands, now = get_cluster_status(address).resource_demands, Counter[Allocation]()
        except RayError:  # a busy head may not answer in time, and is asked again
            return
        for demand in [*demands.placement_group_demand, *demands.ray_task_actor_demand]:
            for request in demand.bundles_by_count:
                cpus, gpus, memory = (request.bundle.get(k, 0) for k in ("CPU", "GPU", "memory"))
                if cpus or gpus:
                    now[Allocation(1, cpus, gpus, memory)] += request.count
        unmet, self.before = now & self.before, now
        if unmet and time.monotonic() - self.told > REPEAT_SECONDS:
            needs = " and ".join(str(replace(each, count=n)) for each, n in unmet.items())
            free = ray.available_resources()
            logging.getLogger("bassline").warning(
                f"Work on the cluster is waiting for {needs}, with {free.get('CPU', 0):g} CPU and "
                f"{free.get('GPU', 0):g} GPU free."
            )
            self.told = time.monotonic()
