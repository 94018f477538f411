"""Ask Ray's autoscaler how many more processes it can make room for.

Ray does not tell a job which node groups there are. So we place requests, and read which of them
the autoscaler calls infeasible. It starts nodes for the others.

No public API of Ray's gives that answer, or the autoscaler's version. The private ones that this
module uses are checked in tests/orchestrator/ray/test_private_apis.py.
"""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, Literal

from ray._private.ray_constants import DEBUG_AUTOSCALING_STATUS
from ray.autoscaler.v2.utils import is_autoscaler_v2, is_head_node
from ray.core.generated.autoscaler_pb2 import GetClusterStatusReply, NodeStatus
from ray.experimental.internal_kv import internal_kv_get_gcs_client
from ray.util import placement_group, placement_group_table, remove_placement_group
from ray.util.placement_group import PlacementGroup

from orchestrator.errors import StageError
from orchestrator.ray.allocation import Allocation, Node, doubling_parts

ANSWER_SECONDS = 300
POLL_SECONDS = 0.25
FILL_ATTEMPTS = 3
# The nodes' reports count as settled once they stay the same for this long, or after the limit.
SETTLE_SECONDS, SETTLE_LIMIT_SECONDS = 2, 10


def version() -> Literal[1, 2] | None:
    """Find which autoscaler can add nodes to this cluster, if any can.

    A cluster of fixed size runs one too, which only reports. Its nodes have no instance or type.
    """
    if is_autoscaler_v2(fetch_from_server=True):
        nodes = _status().cluster_resource_state.node_states
        return 2 if any(node.instance_id for node in nodes if is_head_node(node)) else None
    stored = internal_kv_get_gcs_client().internal_kv_get(DEBUG_AUTOSCALING_STATUS.encode(), None)
    node_types = json.loads(stored or "{}").get("autoscaler_report", {}).get("active_nodes", {})
    return 1 if any(not name.startswith("node_") for name in node_types) else None


@contextmanager
def requested(allocation: Allocation, live_room: int) -> Iterator[int]:
    """Request an allocation, and yield how many processes beyond `live_room` are granted.

    The request stands until the block ends. The autoscaler grants a placement group whole or not
    at all, and takes the largest first, so groups of doubling sizes find its limit in one round.
    """
    with ExitStack() as cleanup:

        def request(count: int) -> PlacementGroup:
            group = placement_group([allocation.resources] * count)
            cleanup.callback(remove_placement_group, group)
            return group

        if live_room:
            _fill_live_nodes(allocation, request)
        groups = [request(count) for count in doubling_parts(allocation.count - live_room)]
        refusals = " ".join(gang.details for gang in _infeasible(groups, allocation))
        granted = [group for group in groups if group.id.hex() not in refusals]
        for group in groups:
            if group not in granted:
                remove_placement_group(group)
        yield sum(group.bundle_count for group in granted)


def _fill_live_nodes(allocation: Allocation, request: Callable[[int], PlacementGroup]) -> None:
    """Reserve the live nodes' free room, which would otherwise be counted again as granted."""
    for _ in range(FILL_ATTEMPTS):  # other work may end in the meantime
        if not (free := _settled_free_room(allocation)):
            return
        request(free).wait(SETTLE_LIMIT_SECONDS)


def _settled_free_room(allocation: Allocation) -> int:
    """Count free room once the nodes' reports, which lag behind placements, have settled."""
    free, began = _free_room(allocation), time.monotonic()
    changed = began
    while (now := time.monotonic()) < min(changed + SETTLE_SECONDS, began + SETTLE_LIMIT_SECONDS):
        time.sleep(POLL_SECONDS)
        if (reported := _free_room(allocation)) != free:
            free, changed = reported, now
    return free


def _free_room(allocation: Allocation) -> int:
    states = _status().cluster_resource_state.node_states
    live = (node for node in states if node.status in (NodeStatus.RUNNING, NodeStatus.IDLE))
    return allocation.room_on([Node.of(node.available_resources) for node in live])


def _infeasible(groups: list[PlacementGroup], allocation: Allocation) -> list[Any]:
    """Wait for a round of the autoscaler that has seen all the groups, and list what it refused."""
    deadline, first_version_with_groups = time.monotonic() + ANSWER_SECONDS, None
    while time.monotonic() < deadline:
        status = _status()
        cluster, answer = status.cluster_resource_state, status.autoscaling_state
        if first_version_with_groups is None:
            pending = " ".join(gang.details for gang in cluster.pending_gang_resource_requests)
            if all(group.id.hex() in pending or _is_placed(group) for group in groups):
                first_version_with_groups = cluster.cluster_resource_state_version
        elif answer.last_seen_cluster_resource_state_version >= first_version_with_groups:
            return list(answer.infeasible_gang_resource_requests)
        time.sleep(POLL_SECONDS)
    raise StageError(
        f"The autoscaler has not said in {ANSWER_SECONDS} s whether it can add "
        f"{replace(allocation, count=1)}. See `ray status`, and monitor.log on the head."
    )


def _is_placed(group: PlacementGroup) -> bool:
    return placement_group_table(group)["state"] == "CREATED"


def _status() -> GetClusterStatusReply:
    """Read the raw status, since Ray's parsed one leaves out what is infeasible."""
    reply = internal_kv_get_gcs_client().get_cluster_status(timeout_s=ANSWER_SECONDS)
    return GetClusterStatusReply.FromString(reply)
