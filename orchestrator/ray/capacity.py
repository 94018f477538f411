"""Find a cluster's live nodes and those its autoscaler can add, and log unmet requests."""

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
from orchestrator.ray.allocation import Allocation, Node, describe_nodes

POLL_SECONDS = 5.0
REPEAT_SECONDS = 60.0
MAX_REQUESTED = 1024  # processes that one stage asks of an autoscaler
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
        has_gpus = _ONE_GPU.room_on(self.nodes_for(_ONE_GPU)) > 0
        if self.autoscaler == 1 and not has_gpus:
            raise InputError(
                f"No node that is up has a GPU, but one may be had. {_USE_V2}. To work on CPUs, "
                "set resources.STAGE.gpus to 0 for train, decode and any other neural stage."
            )
        return has_gpus

    def nodes_for(self, allocation: Allocation, *, wait_for: int = 0) -> list[Node]:
        """Grow the cluster towards an allocation, and list its nodes.

        It returns once `wait_for` processes fit on live nodes, or at once if they never will.
        The list includes the room that the autoscaler has promised, and that is not up yet.
        """
        nodes = live_nodes()
        wanted = replace(allocation, count=min(allocation.count, MAX_REQUESTED))
        if self.autoscaler != 2 or (live_room := wanted.room_on(nodes)) >= wanted.count:
            return nodes
        with autoscaler.requested(wanted, live_room) as added:
            nodes = live_nodes()
            will_fit = wait_for <= live_room + added
            while will_fit and wanted.room_on(nodes) < wait_for:
                time.sleep(autoscaler.POLL_SECONDS)
                nodes = live_nodes()
        promised = max(live_room + added - wanted.room_on(nodes), 0)
        return nodes + replace(wanted, count=promised).nodes_like(nodes)

    def shortage(self, allocation: Allocation) -> str:
        """Say why an allocation does not fit, and what to do."""
        nodes, remedy = live_nodes(), "Ask for less, or add to the cluster"
        if self.autoscaler == 2:
            return (
                f"the autoscaler cannot add that to {describe_nodes(nodes)}. Ask for less, or "
                "give it a group of such nodes with a higher maximum."
            )
        if allocation.gpus and not any(node.gpus for node in nodes):
            remedy = "Run it where there are GPUs, or set its gpus to 0 to work on CPUs"
        where = "this machine" if self.is_local else "the cluster"
        return f"{where} is {describe_nodes(nodes)}. {_USE_V2 if self.autoscaler else remedy}."


def live_nodes() -> list[Node]:
    return [Node.of(node["Resources"]) for node in ray.nodes() if node["Alive"]]


def one_node_of_each_kind() -> dict[Node, dict[str, str]]:
    """Map each combination of CPUs and GPUs to a label selector for one live node that has it."""
    return {
        replace(Node.of(node["Resources"]), memory=0): {"ray.io/node-id": node["NodeID"]}
        for node in ray.nodes()
        if node["Alive"]
    }


class PendingRequestLogger:
    """A periodic callback that warns of resource requests still pending since its last call."""

    def __init__(self) -> None:
        self.previously_pending = Counter[Allocation]()
        self.warned_at = -REPEAT_SECONDS

    def __call__(self) -> None:
        address = ray.get_runtime_context().gcs_address
        try:
            status = get_cluster_status(address)
        except RayError:  # a busy head may not answer in time, and is asked again
            return
        pending = _pending_requests(status)
        unmet = pending & self.previously_pending
        self.previously_pending = pending
        if unmet and time.monotonic() - self.warned_at > REPEAT_SECONDS:
            needs = " and ".join(str(replace(need, count=count)) for need, count in unmet.items())
            free = ray.available_resources()
            logging.getLogger("bassline").warning(
                f"Work on the cluster is waiting for {needs}, with {free.get('CPU', 0):g} CPU and "
                f"{free.get('GPU', 0):g} GPU free.{_launches(status)}"
            )
            self.warned_at = time.monotonic()


def _pending_requests(status: ClusterStatus) -> Counter[Allocation]:
    """Count the processes of each size that wait for CPUs or GPUs."""
    demands, pending = status.resource_demands, Counter[Allocation]()
    for demand in [*demands.placement_group_demand, *demands.ray_task_actor_demand]:
        for request in demand.bundles_by_count:
            size = Node.of(request.bundle)
            if size.cpus or size.gpus:
                pending[Allocation(1, size.cpus, size.gpus, size.memory)] += request.count
    return pending


def _launches(status: ClusterStatus) -> str:
    """Say which groups of nodes the autoscaler is starting, and which it has failed to."""
    starting = {
        node.ray_node_type_name for node in (*status.pending_launches, *status.pending_nodes)
    }
    failed = {launch.ray_node_type_name: launch.details for launch in status.failed_launches}
    sentences = [f" The autoscaler is starting {group}." for group in sorted(starting)]
    sentences += [
        f" The autoscaler could not start {group}: {reason or 'see monitor.log on the head'}."
        for group, reason in failed.items()
    ]
    return "".join(sentences)
