"""How a cluster's processors are divided among a stage's actors, or among training workers."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from orchestrator.config.schema import Pool, ResourceRequest, Resources
from orchestrator.stages.stage import PoolStage, Stage

GB = 1e9
# Unless told otherwise, a pool is no larger than leaves each actor this much memory.
ACTOR_MEMORY = 2.5 * GB
GPU_WORKER_CPUS = 4
BRIEF_SECONDS = 90  # beyond this, starting a process adds about a tenth or less to a training


@dataclass(frozen=True)
class Node:
    cpus: float
    gpus: float
    memory: float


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

    def __str__(self) -> str:
        parts = {"CPU": self.cpus, "GPU": self.gpus, "GB": self.memory / GB}
        return f"{self.count} × ({', '.join(f'{n:g} {unit}' for unit, n in parts.items() if n)})"


def described(nodes: list[Node]) -> str:
    sizes = Counter(
        (n.cpus, n.gpus, round(n.memory, -9) if n.memory < math.inf else 0) for n in nodes
    )
    return " and ".join(str(Allocation(count, *size)) for size, count in sizes.items())


def pool_allocation(
    pool: Pool, jobs: int, nodes: list[Node], *, neural: bool, extra_memory: float = 0
) -> Allocation:
    """Size a pool. A `neural` stage takes GPUs if there are any, and else all cores as threads."""
    gpus = float(neural and any(node.gpus for node in nodes)) if pool.gpus is None else pool.gpus
    memory = (pool.memory_gb or 0) * GB or extra_memory
    expected = memory if pool.memory_gb else ACTOR_MEMORY + extra_memory
    room = Allocation(1, pool.cpus or 1, gpus, expected).room_on(nodes)
    most = Allocation(1, pool.cpus or 1, gpus, memory).room_on(nodes)
    if not (most or pool.memory_gb):  # a heap is a limit, and a small machine may still do
        memory = 0
    count = max(min(pool.actors or room, most, jobs), 1)
    cpus = pool.cpus or (_cpus_each(count, nodes) if neural and not gpus else 1)
    return Allocation(count, cpus, gpus, memory)


def stage_allocation(
    stage: PoolStage, jobs: int, resources: Resources, others: Sequence[Stage], nodes: list[Node]
) -> Allocation:
    """Size a stage's pool. The GPUs that its phase asks for go to its neural stages, if any."""
    # One actor reads all splits, since the training split is nearly all of the work.
    pool = getattr(resources, stage.phase, Pool(actors=1))
    peers = (own for own in others if isinstance(own, PoolStage) and own.phase == stage.phase)
    if not stage.neural and any(own.neural for own in peers):
        pool = replace(pool, gpus=0)
    return pool_allocation(pool, jobs, nodes, neural=stage.neural, extra_memory=stage.extra_memory)


def worker_count(asked: int | None, batch_size: int, nodes: list[Node]) -> int:
    """Count the workers: if left open, one per GPU or, with none, one per node and at least two."""
    gpus, machines = sum(node.gpus for node in nodes), sum(node.cpus > 0 for node in nodes)
    return asked or min(int(gpus) or max(machines, 2), batch_size)


def worker_allocation(
    request: ResourceRequest, workers: int, concurrent: int, nodes: list[Node]
) -> Allocation:
    gpus = float(any(node.gpus for node in nodes)) if request.gpus is None else request.gpus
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
