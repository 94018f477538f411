"""How a cluster's processors are divided among a stage's actors, or among training workers."""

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
    cpus: float
    gpus: float
    memory: float

    @classmethod
    def of(cls, resources: Mapping[str, float]) -> Self:
        """Read amounts that have Ray's names."""
        return cls(*(resources.get(name, 0) for name in ("CPU", "GPU", "memory")))


@dataclass(frozen=True)
class Allocation:
    """`count` processes, each of which reserves the rest."""

    count: int
    cpus: float
    gpus: float = 0
    memory: float = 0

    @property
    def threads(self) -> int:
        return max(int(self.cpus), 1)

    @property
    def resources(self) -> dict[str, float]:
        """List what one process reserves, by Ray's names."""
        amounts = {"CPU": self.cpus, "GPU": self.gpus, "memory": self.memory}
        return {name: amount for name, amount in amounts.items() if amount}

    def room_on(self, nodes: list[Node]) -> int:
        """Count how many such processes the nodes can hold together."""
        wanted = (self.cpus, self.gpus, self.memory)
        return sum(
            min(
                int(min(have / want + 1e-6, 1e6))
                for have, want in zip((n.cpus, n.gpus, n.memory), wanted, strict=True)
                if want
            )
            for n in nodes
        )

    def nodes_like(self, nodes: list[Node]) -> list[Node]:
        """Describe nodes that hold just these processes, as closely packed as one of those."""
        model = max(nodes, key=lambda node: self.room_on([node]))
        if not (room := self.room_on([model])):
            return [Node(self.cpus, self.gpus, math.inf)] * self.count
        counts = [min(room, self.count - first) for first in range(0, self.count, room)]
        return [Node(n * self.cpus, n * self.gpus, n * model.memory / room) for n in counts]

    def __str__(self) -> str:
        parts = {"CPU": self.cpus, "GPU": self.gpus, "GB": self.memory / GB}
        return f"{self.count} × ({', '.join(f'{n:g} {unit}' for unit, n in parts.items() if n)})"


def described(nodes: list[Node]) -> str:
    sizes = Counter((node.cpus, node.gpus, round(node.memory, -9)) for node in nodes)
    return " and ".join(str(Allocation(count, *size)) for size, count in sizes.items())


def doubling_parts(total: int) -> list[int]:
    """Split a number into 1, 2, 4, … and a rest, so that some of them sum to any smaller one."""
    parts = [1 << power for power in range((total + 1).bit_length() - 1)]
    return parts + [total - sum(parts)] * (total > sum(parts))


def least_allocation(request: ResourceRequest, count: int) -> Allocation:
    """Give processes what a request names, and one CPU each if it names none."""
    return Allocation(count, request.cpus or 1, request.gpus or 0, (request.memory_gb or 0) * GB)


def pool_allocation(
    pool: Pool, jobs: int, nodes: list[Node], *, neural: bool, extra_memory: float = 0
) -> Allocation:
    """Size a pool. Without GPUs, a `neural` stage takes all cores as threads."""
    gpus = pool.gpus or 0
    memory = (pool.memory_gb or 0) * GB or extra_memory
    expected = memory if pool.memory_gb else ACTOR_MEMORY + extra_memory
    room = Allocation(1, pool.cpus or 1, gpus, expected).room_on(nodes)
    most = Allocation(1, pool.cpus or 1, gpus, memory).room_on(nodes)
    if not (most or pool.memory_gb):  # a heap is a limit, and a small machine may still do
        memory = 0
    count = max(min(pool.actors or room, most, jobs), 1)
    cpus = pool.cpus or (_cpus_each(count, nodes) if neural and not gpus else 1)
    return Allocation(count, cpus, gpus, memory)


def worker_count(asked: int | None, batch_size: int, nodes: list[Node]) -> int:
    """Count the workers: if left open, one per GPU or, with none, one per node and at least two."""
    gpus, machines = sum(node.gpus for node in nodes), sum(node.cpus > 0 for node in nodes)
    return asked or min(int(gpus) or max(machines, 2), batch_size)


def worker_allocation(
    request: ResourceRequest, workers: int, concurrent: int, nodes: list[Node]
) -> Allocation:
    gpus = request.gpus or 0
    if request.cpus:
        cpus = request.cpus
    elif gpus:
        spare = [node.cpus * gpus / node.gpus for node in nodes if node.gpus]
        cpus = _reservable(min([GPU_WORKER_CPUS, *spare])) if spare else 1
    else:
        cpus = _cpus_each(workers * concurrent, nodes)
    return Allocation(workers, cpus, gpus, (request.memory_gb or 0) * GB)


def trials_in_memory(memory: float, workers: int, nodes: list[Node]) -> int:
    """Count the trials that fit at once, if each of their workers needs so many bytes."""
    return max(Allocation(1, 0, 0, memory).room_on([n for n in nodes if n.cpus]) // workers, 1)


def workers_evaluate(
    resources: Resources, trainings: list[Allocation], concurrent: int, nodes: list[Node]
) -> bool:
    """Tell whether each training's workers should go on to decode and score its model.

    They do unless those stages ask for more, or the last trainings leave most of the cluster idle.
    """
    own = trainings[0]
    for pool in resources.decode, resources.score:
        asked = (
            (pool.cpus or 0, own.cpus),
            (pool.gpus or 0, own.gpus),
            ((pool.memory_gb or 0) * GB, own.memory),
        )
        if pool.actors or any(wanted > held for wanted, held in asked):
            return False
    return len(trainings) > concurrent or own.room_on(nodes) < 2 * sum(
        each.count for each in trainings
    )


def reuses_workers(own: Allocation, core_seconds: float) -> bool:
    """Tell whether a process should go on to another training, which saves it its imports.

    Training and decoding on a CPU leave the heap in pieces. Later trainings spread over those, and
    hold and report up to 60% more memory than they need.
    """
    return bool(own.gpus) or core_seconds / own.threads < BRIEF_SECONDS


def _cpus_each(processes: int, nodes: list[Node]) -> float:
    """Find the most that each can have. Processes share cores when there are more of them."""
    kinds = {node.cpus for node in nodes}
    sizes = {_reservable(cpus / parts) for cpus in kinds for parts in range(1, processes + 1)}
    return max(
        (size for size in sizes if size and Allocation(1, size).room_on(nodes) >= processes),
        default=1,
    )


def _reservable(cpus: float) -> float:
    """Round down to what Ray can reserve, for it takes fractions below one only."""
    return math.floor(cpus) or math.floor(cpus * 100) / 100
