"""What a cluster has, what its autoscaler can add, and what is being waited for."""

import logging
import time
from collections import Counter
from dataclasses import replace
from functools import cached_property

import ray
from ray.autoscaler.v2.schema import ClusterStatus
from ray.autoscaler.v2.sdk import get_cluster_status
from ray.exceptions import RayError

from orchestrator.errors import InputError
from orchestrator.ray import autoscaler
from orchestrator.ray.allocation import Allocation, Node, described

POLL_SECONDS = 5.0
REPEAT_SECONDS = 60.0
MOST_ASKED = 1024  # processes that one stage asks of an autoscaler
_ONE_GPU = Allocation(1, 0, 1)
_USE_V2 = (
    "Ray's first autoscaler does not tell what it can add, so turn on its second "
    "(RAY_enable_autoscaler_v2=1 on the head; `autoscalerOptions.version: v2` in KubeRay)"
)


class Capacity:
    """The nodes that work can be sized to: those that are up, and those that will be."""

    def __init__(self, *, is_local: bool) -> None:
        self.is_local = is_local
        self.autoscaler = None if is_local else autoscaler.version()

    @cached_property
    def has_gpus(self) -> bool:
        """Tell whether any node has a GPU, or can be added with one."""
        found = _ONE_GPU.room_on(self.nodes_for(_ONE_GPU)) > 0
        if self.autoscaler == 1 and not found:
            raise InputError(
                f"No node that is up has a GPU, but one may be had. {_USE_V2}. To work on CPUs, "
                "set resources.STAGE.gpus to 0 for train, decode and any other neural stage."
            )
        return found

    def nodes_for(self, allocation: Allocation, *, wait_for: int = 0) -> list[Node]:
        """Grow the cluster towards an allocation, and list its nodes.

        It returns once `wait_for` processes fit on live nodes, or at once if they never will.
        The list includes the room that the autoscaler has promised, and that is not up yet.
        """
        nodes = live_nodes()
        wanted = replace(allocation, count=min(allocation.count, MOST_ASKED))
        if self.autoscaler != 2 or (live_room := wanted.room_on(nodes)) >= wanted.count:
            return nodes
        with autoscaler.requested(wanted, live_room) as added:
            while wanted.room_on(nodes := live_nodes()) < wait_for <= live_room + added:
                time.sleep(autoscaler.POLL_SECONDS)
        promised = max(live_room + added - wanted.room_on(nodes), 0)
        return nodes + replace(wanted, count=promised).nodes_like(nodes)

    def shortage(self, allocation: Allocation) -> str:
        """Say why an allocation does not fit, and what to do."""
        nodes, remedy = live_nodes(), "Ask for less, or add to the cluster"
        if self.autoscaler == 2:
            return (
                f"the autoscaler cannot add that to {described(nodes)}. Ask for less, or give it "
                "a group of such nodes with a higher maximum."
            )
        if allocation.gpus and not any(node.gpus for node in nodes):
            remedy = "Run it where there are GPUs, or set its gpus to 0 to work on CPUs"
        place = "this machine" if self.is_local else "the cluster"
        return f"{place} is {described(nodes)}. {_USE_V2 if self.autoscaler else remedy}."


def live_nodes() -> list[Node]:
    return [Node.of(node["Resources"]) for node in ray.nodes() if node["Alive"]]


def live_kinds() -> dict[Node, dict[str, str]]:
    """Select one live node for each number of CPUs and GPUs, by Ray's labels."""
    return {
        replace(Node.of(node["Resources"]), memory=0): {"ray.io/node-id": node["NodeID"]}
        for node in ray.nodes()
        if node["Alive"]
    }


class PendingRequestLogger:
    """Called every few seconds, it tells of requests that Ray has left unmet since last time."""

    def __init__(self) -> None:
        self.before, self.told = Counter[Allocation](), -REPEAT_SECONDS

    def __call__(self) -> None:
        address = ray.get_runtime_context().gcs_address
        try:
            status = get_cluster_status(address)
        except RayError:  # a busy head may not answer in time, and is asked again
            return
        demands, now = status.resource_demands, Counter[Allocation]()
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
                f"{free.get('GPU', 0):g} GPU free.{_launches(status)}"
            )
            self.told = time.monotonic()


def _launches(status: ClusterStatus) -> str:
    """Say which groups of nodes the autoscaler is starting, and which it has failed to."""
    starting = {own.ray_node_type_name for own in (*status.pending_launches, *status.pending_nodes)}
    failed = {own.ray_node_type_name: own.details for own in status.failed_launches}
    return "".join(f" The autoscaler is starting {group}." for group in sorted(starting)) + "".join(
        f" The autoscaler could not start {group}: {why or 'see monitor.log on the head'}."
        for group, why in failed.items()
    )
