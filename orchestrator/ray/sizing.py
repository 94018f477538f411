"""Size pools and trainings to a cluster, which grows for them if it has an autoscaler."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from nets.settings import TrainSettings
from orchestrator.config.schema import ResourceRequest, Resources
from orchestrator.errors import InputError
from orchestrator.ray.allocation import (
    GB,
    Allocation,
    Node,
    least_allocation,
    pool_allocation,
    trials_in_memory,
    worker_allocation,
    worker_count,
)
from orchestrator.ray.capacity import Capacity
from orchestrator.stages.stage import PoolStage, Stage, stage_request
from orchestrator.stages.train_job import TrainJob, TrainStage

Request = TypeVar("Request", bound=ResourceRequest)
# One actor reads all splits, beside the driver. It reserves no CPU, as a head often offers none.
READER = Allocation(1, 0)
SMALLEST_CPU_SHARE = 0.01


@dataclass
class Sizer:
    """Turns the experiment's `resources` into an `Allocation` for each stage."""

    capacity: Capacity
    resources: Resources
    stages: Sequence[Stage]
    _feasible: set[Allocation] = field(default_factory=set)

    def checked_need(self, stage: Stage) -> Allocation:
        """Return the least that a stage runs on, or raise if the cluster can never hold that."""
        if stage.phase == "read":
            return READER
        if isinstance(stage, PoolStage):  # a pool makes do with fewer actors than it asks for
            request = self._with_gpus(stage_request(stage, self.resources, self.stages))
            need = least_allocation(request, 1)
        else:
            assert isinstance(stage, TrainStage)
            need = self._least_workers(stage.settings)
        if need not in self._feasible and need.room_on(self.capacity.nodes_for(need)) < need.count:
            shown = replace(need, cpus=0) if need.gpus and need.cpus == SMALLEST_CPU_SHARE else need
            raise InputError(
                f"resources.{stage.phase}: the stage needs {shown}, and "
                f"{self.capacity.shortage(need)}"
            )
        self._feasible.add(need)
        return need

    def pool(self, stage: PoolStage, jobs: int) -> Allocation:
        """Size the actor pool that runs `jobs` jobs of a stage."""
        if stage.phase == "read":
            return READER
        request = self._with_gpus(stage_request(stage, self.resources, self.stages))
        wanted = least_allocation(request, min(request.actors or jobs, jobs))
        # The first node shows how much memory such nodes have for each actor.
        nodes = self.capacity.nodes_for(replace(wanted, count=1), wait_for=1)
        if wanted.count > 1:
            reserving = replace(wanted, memory=wanted.memory or stage.extra_memory)
            nodes = self.capacity.nodes_for(reserving)
        return pool_allocation(
            request, jobs, nodes, neural=stage.neural, extra_memory=stage.extra_memory
        )

    def workers(self, settings: TrainSettings) -> Allocation:
        """Size one training's workers to the nodes that are up, once there are enough of them."""
        request, least = self._with_gpus(self.resources.train), self._least_workers(settings)
        if not (request.cpus or request.gpus):  # a core each, if the cluster can grow to that
            self.capacity.nodes_for(replace(least, cpus=1), wait_for=least.count)
        nodes = self.capacity.nodes_for(least, wait_for=least.count)
        count = worker_count(settings.workers, settings.batch_size, nodes)
        return worker_allocation(request, count, 1, nodes)

    def trainings(self, jobs: Sequence[TrainJob]) -> tuple[list[Allocation], int, list[Node]]:
        """Size each job's workers, count the jobs that run at once, and list the nodes for that."""
        if len(jobs) == 1 and jobs[0].stage.spreads and jobs[0].stage.settings.steps != 0:
            return self._spread(jobs[0].stage.settings)
        layouts = [(job.stage.settings.workers, job.stage.settings.batch_size) for job in jobs]
        distinct = dict(zip(layouts, jobs, strict=True))
        alone = {layout: self.workers(job.stage.settings) for layout, job in distinct.items()}
        widest = max(alone.values(), key=lambda allocation: allocation.count)
        max_concurrent = min(self.resources.concurrent_trials or len(jobs), len(jobs))
        nodes = self.capacity.nodes_for(replace(widest, count=widest.count * max_concurrent))
        fitting = max(widest.room_on(nodes) // widest.count, 1)
        concurrent = min(self.resources.concurrent_trials or fitting, max_concurrent)
        memory = widest.memory or max(
            job.gpu_worker_memory if widest.gpus else job.cpu_worker_memory for job in jobs
        )
        hosts = [node for node in nodes if node.gpus or not widest.gpus]
        if memory and (room := trials_in_memory(memory, widest.count, hosts)) < concurrent:
            logging.getLogger("bassline").warning(
                f"Each worker needs about {memory / GB:.1f} GB, so trials run {room} at a time and "
                f"not {concurrent}. resources.train.memory_gb overrules that estimate."
            )
            concurrent = room
        request = self._with_gpus(self.resources.train)
        together = {
            layout: worker_allocation(request, allocation.count, concurrent, nodes)
            for layout, allocation in alone.items()
        }
        return [together[layout] for layout in layouts], concurrent, nodes

    def _spread(self, settings: TrainSettings) -> tuple[list[Allocation], int, list[Node]]:
        """Give one training all that is up: a worker for each GPU or, without any, each node."""
        request = self._with_gpus(self.resources.train)
        nodes = self.capacity.nodes_for(self._least_workers(settings), wait_for=1)
        request = replace(request, cpus=None, gpus=math.ceil(request.gpus or 0))
        hosts = [node for node in nodes if least_allocation(request, 1).room_on([node])]
        room = least_allocation(request, 1).room_on(hosts) if request.gpus else len(hosts)
        count = max(min(room, settings.batch_size), 1)
        return [worker_allocation(request, count, 1, hosts or nodes)], 1, nodes

    def _least_workers(self, settings: TrainSettings) -> Allocation:
        """Return the least that a training needs. Unless `cpus` is set, its workers share cores."""
        request = self._with_gpus(self.resources.train)
        least = least_allocation(request, settings.workers or 1)
        return replace(least, cpus=request.cpus or SMALLEST_CPU_SHARE)

    def _with_gpus(self, request: Request) -> Request:
        """Default a request's `gpus` to 1 if the cluster has or can add any, and otherwise to 0."""
        if request.gpus is None:
            return replace(request, gpus=float(self.capacity.has_gpus))
        return request
