"""Divide a cluster's CPUs, GPUs and memory among a stage's actors or a training's workers.

This is plain arithmetic. `sizing` applies it to a live cluster.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from orchestrator.config.schema import Pool, ResourceRequest, Resources
from orchestrator.machine.processes import ACTOR_MEMORY

GB = 1e9
GPU_WORKER_CPUS = 4
BRIEF_SECONDS = 90  # beyond this, starting a process adds about a tenth or less to a training


@dataclass(frozen=True)
class Node:
    """The resources of one machine. Memory is in bytes."""

    cpus: float
    gpus: float
    memory: float

    @classmethod
    def of(cls, resources: Mapping[str, float]) -> Self:
        """Convert one of Ray's resource dictionaries."""
        return cls(*(resources.get(name, 0) for name in ("CPU", "GPU", "memory")))


@dataclass(frozen=True)
class Allocation:
    """`count` processes, each of which reserves these CPUs, GPUs and bytes of memory."""

    count: int
    cpus: float
    gpus: float = 0
    memory: float = 0

    @property
    def threads(self) -> int:
        return max(int(self.cpus), 1)

    @property
    def resources(self) -> dict[str, float]:
        """What one process reserves, as one of Ray's resource dictionaries."""
        amounts = {"CPU": self.cpus, "GPU": self.gpus, "memory": self.memory}
        return {name: amount for name, amount in amounts.items() if amount}

    def room_on(self, nodes: list[Node]) -> int:
        """Count how many such processes the nodes can hold together."""
        return sum(map(self._room_on_node, nodes))

    def _room_on_node(self, node: Node) -> int:
        amounts = (node.cpus, self.cpus), (node.gpus, self.gpus), (node.memory, self.memory)
        ratio = min(offered / needed for offered, needed in amounts if needed)
        return int(min(ratio + 1e-6, 1e6))  # allows for rounding, and for unlimited memory

    def nodes_like(self, nodes: list[Node]) -> list[Node]:
        """Make up nodes that hold exactly these processes, packed as on the roomiest of `nodes`."""
        roomiest = max(nodes, key=self._room_on_node)
        if not (room := self._room_on_node(roomiest)):
            return [Node(self.cpus, self.gpus, math.inf)] * self.count
        counts = [min(room, self.count - first) for first in range(0, self.count, room)]
        return [Node(n * self.cpus, n * self.gpus, n * roomiest.memory / room) for n in counts]

    def __str__(self) -> str:
        parts = {"CPU": self.cpus, "GPU": self.gpus, "GB": self.memory / GB}
        return f"{self.count} × ({', '.join(f'{n:g} {unit}' for unit, n in parts.items() if n)})"


def describe_nodes(nodes: list[Node]) -> str:
    """Summarise nodes for a message, as in "2 × (8 CPU, 32 GB)"."""
    sizes = Counter((node.cpus, node.gpus, round(node.memory, -9)) for node in nodes)
    return " and ".join(str(Allocation(count, *size)) for size, count in sizes.items())


def doubling_parts(total: int) -> list[int]:
    """Split a number into 1, 2, 4, … and a rest, so that some of them sum to any smaller one."""
    parts = [1 << power for power in range((total + 1).bit_length() - 1)]
    rest = total - sum(parts)
    return [*parts, rest] if rest else parts


def least_allocation(request: ResourceRequest, count: int) -> Allocation:
    """Give processes what a request names, and one CPU each if it names none."""
    return Allocation(count, request.cpus or 1, request.gpus or 0, (request.memory_gb or 0) * GB)


def pool_allocation(
    pool: Pool, jobs: int, nodes: list[Node], *, neural: bool, extra_memory: float = 0
) -> Allocation:
    """Size a pool. Without GPUs, a `neural` stage takes all cores as threads."""
    gpus = pool.gpus or 0
    memory = (pool.memory_gb or 0) * GB or extra_memory
    expected_memory = memory if pool.memory_gb else ACTOR_MEMORY + extra_memory
    default_count = Allocation(1, pool.cpus or 1, gpus, expected_memory).room_on(nodes)
    max_count = Allocation(1, pool.cpus or 1, gpus, memory).room_on(nodes)
    # `extra_memory` is an upper limit, such as a JVM's heap, so a smaller machine may still do.
    if not (max_count or pool.memory_gb):
        memory = 0
    count = max(min(pool.actors or default_count, max_count, jobs), 1)
    cpus = pool.cpus or (_cpus_each(count, nodes) if neural and not gpus else 1)
    return Allocation(count, cpus, gpus, memory)


def worker_count(requested: int | None, batch_size: int, nodes: list[Node]) -> int:
    """Count the workers: if left open, one per GPU or, with none, one per node and at least two."""
    gpus, machines = sum(node.gpus for node in nodes), sum(node.cpus > 0 for node in nodes)
    return requested or min(int(gpus) or max(machines, 2), batch_size)


def worker_allocation(
    request: ResourceRequest, workers: int, concurrent: int, nodes: list[Node]
) -> Allocation:
    """Size a training's workers, for `concurrent` trainings that share the nodes."""
    gpus = request.gpus or 0
    if request.cpus:
        cpus = request.cpus
    elif gpus:
        cpu_shares = [node.cpus * gpus / node.gpus for node in nodes if node.gpus]
        cpus = _reservable(min([GPU_WORKER_CPUS, *cpu_shares])) if cpu_shares else 1
    else:
        cpus = _cpus_each(workers * concurrent, nodes)
    return Allocation(workers, cpus, gpus, (request.memory_gb or 0) * GB)


def trials_in_memory(memory: float, workers: int, nodes: list[Node]) -> int:
    """Count the trials that fit at once, if each of their workers needs `memory` bytes."""
    return max(Allocation(1, 0, 0, memory).room_on([n for n in nodes if n.cpus]) // workers, 1)


def workers_evaluate(
    resources: Resources, trainings: list[Allocation], concurrent: int, nodes: list[Node]
) -> bool:
    """Tell whether each training's workers should go on to decode and score its model.

    They do unless those stages ask for more, or the last trainings leave most of the cluster idle.
    """
    worker = trainings[0]
    for pool in resources.decode, resources.score:
        if (
            pool.actors
            or (pool.cpus or 0) > worker.cpus
            or (pool.gpus or 0) > worker.gpus
            or (pool.memory_gb or 0) * GB > worker.memory
        ):
            return False
    total_workers = sum(training.count for training in trainings)
    return len(trainings) > concurrent or worker.room_on(nodes) < 2 * total_workers


def reuses_workers(allocation: Allocation, core_seconds: float) -> bool:
    """Tell whether a process should go on to another training, which saves it its imports.

    Training and decoding on a CPU fragment the heap, so later trainings in the same process
    hold and report up to 60% more memory than they need.
    """
    return bool(allocation.gpus) or core_seconds / allocation.threads < BRIEF_SECONDS


def _cpus_each(processes: int, nodes: list[Node]) -> float:
    """Find the most CPUs that each process can reserve: a fraction if they outnumber the cores."""
    node_sizes = {node.cpus for node in nodes}
    sizes = {_reservable(cpus / parts) for cpus in node_sizes for parts in range(1, processes + 1)}
    return max(
        (size for size in sizes if size and Allocation(1, size).room_on(nodes) >= processes),
        default=1,
    )


def _reservable(cpus: float) -> float:
    """Round down to what Ray can reserve, for it takes fractions below one only."""
    return math.floor(cpus) or math.floor(cpus * 100) / 100
