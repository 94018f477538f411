"""Running checks on one node of each kind."""

import os
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from typing import Any

from nets.settings import TrainSettings
from orchestrator.components.parsers.spec import ParserSpec, parser_spec
from orchestrator.config.schema import Resources
from orchestrator.errors import InputError
from orchestrator.machine.gpus import check_build, check_gpus
from orchestrator.ray import cluster
from orchestrator.ray import shared_storage as sharing
from orchestrator.ray.allocation import Allocation, Node
from orchestrator.ray.node_checks import (
    Finding,
    attempt,
    check_all_reduce,
    check_parser,
    check_step,
)
from orchestrator.stages.annotate import Annotate
from orchestrator.stages.stage import Stage
from orchestrator.study.plan import Plan
from orchestrator.tracking.runs import check_tracking

WAIT_SECONDS, EXCHANGE_SECONDS = 900, 120
Checks = list[tuple[str, Callable[[], str]]]


def examine(plan: Plan | None) -> Iterator[Finding]:
    """Check all that an experiment needs or, without one, what the defaults need."""
    with ExitStack() as held:
        shared: Checks = []
        if plan:
            store, experiment = plan.store, plan.experiment

            def open_storage() -> str:
                sharing.check_persistent(store)
                probe = held.enter_context(sharing.storage_probe(store))
                shared.append(("storage", partial(_shares, probe)))
                return f"{store.shown('')} can be written"

            yield attempt("storage", "driver", open_storage)
            tracking = partial(check_tracking, store, experiment.name, experiment.tracking_uri)
            yield attempt("tracking", "driver", tracking)

        def connect() -> str:
            held.enter_context(cluster.connected())
            return "a Ray of its own started" if cluster.is_local() else "joined"

        yield (joined := attempt("cluster", "driver", connect))
        if joined.ok:
            yield from _on_the_cluster(plan, shared)


def check_quickly(stages: Sequence[Stage], resources: Resources, *, gpus: bool) -> None:
    """Raise for what a live node lacks, as far as a few seconds can tell."""
    import ray

    from orchestrator.ray.capacity import live_kinds

    parsers = [own for own in _parsers(stages) if own.name != "spacy"]
    asked = []
    for node, place in live_kinds().items():
        has_gpu = gpus and node.gpus > 0
        if node.cpus and (parsers or has_gpu or resources.scatter != "torch"):
            check = ray.remote(num_cpus=0, max_calls=1)(_lacks).options(label_selector=place)
            asked.append(check.remote(parsers, resources.scatter, has_gpu))
    for finding in (own for found in ray.get(asked) for own in found if not own.ok):
        raise InputError(f"On {finding.node}: {finding.detail} `bassline doctor` checks more.")


def _on_the_cluster(plan: Plan | None, shared: Checks) -> Iterator[Finding]:
    import ray

    from orchestrator.ray import capacity
    from orchestrator.ray.sizing import Sizer

    stages = plan.stages() if plan else []
    resources = plan.experiment.resources if plan else Resources()
    trains = [trial.train for trial in plan.trials] if plan else []
    longest = max(trains, key=lambda s: (s.data.cut.length, bool(s.data.graph)), default=None)
    parsers = _parsers(stages) if plan else [parser_spec("spacy", None, False)]
    sizer = Sizer(capacity.Capacity(is_local=cluster.is_local()), resources, stages)
    allocations: list[Allocation] = []

    def size_workers() -> str:
        """Have an autoscaler start a node with CPUs, and those that the trainings need."""
        sizer.capacity.nodes_for(Allocation(1, 1), wait_for=1)
        for stage in stages:
            sizer.checked_need(stage)
        settings = [train.settings for train in trains] or [TrainSettings(workers=None)]
        allocations.extend(map(sizer.workers, settings))
        return f"training takes {max(allocations, key=lambda own: own.count)}"

    yield attempt("resources", "cluster", size_workers)
    on_gpus = any(allocation.gpus for allocation in allocations)
    for kind, place in capacity.live_kinds().items():
        checks = list(shared)
        if kind.cpus:
            checks += [("parser", partial(check_parser, own)) for own in parsers]
            checks += [("gpu", check_gpus)] * bool(kind.gpus)
            checks += [("step", partial(check_step, longest))] * (kind.gpus > 0 or not on_gpus)
        work = ray.remote(max_calls=1, max_retries=0)(_run).options(
            num_cpus=0, num_gpus=min(kind.gpus, 1), label_selector=place
        )
        yield from _answers(work.remote(checks, max(int(kind.cpus), 1)), kind)

    if several := [allocation for allocation in allocations if allocation.count > 1]:
        widest = max(several, key=lambda own: own.count)
        yield attempt("all-reduce", "workers", partial(_exchange, widest))


def _answers(task: Any, kind: Node) -> list[Finding]:
    import ray

    found: list[Finding] = []

    def wait() -> str:
        if not ray.wait([task], timeout=WAIT_SECONDS)[0]:
            ray.cancel(task, force=True)
            raise InputError(
                f"No such node answered in {WAIT_SECONDS} s. It may be busy or absent."
            )
        found.extend(ray.get(task))
        return ""

    waited = attempt("cluster", str(Allocation(1, kind.cpus, kind.gpus)), wait)
    return found if waited.ok else [waited]


def _exchange(allocation: Allocation) -> str:
    from orchestrator.ray.train_workers import on_workers

    on_workers(check_all_reduce, allocation, "doctor", retries=0, timeout=EXCHANGE_SECONDS)
    return f"{allocation} over {'NCCL' if allocation.gpus else 'Gloo'}"


def _run(checks: Checks, threads: int = 1) -> list[Finding]:
    os.environ["OMP_NUM_THREADS"] = str(threads)
    return [attempt(check, socket.gethostname(), action) for check, action in checks]


def _lacks(parsers: list[ParserSpec], scatter: str, has_gpu: bool) -> list[Finding]:
    def needs() -> str:
        for parser in parsers:
            parser.check_needs()
        if not find_spec(scatter):
            raise InputError(f"resources.scatter is {scatter}, which is not installed.")
        return ""

    return _run([("parser", needs), *[("gpu", check_build)] * has_gpu])


def _shares(probe: sharing.SharedStorageProbe) -> str:
    probe.check()
    probe.store.check_writable()
    return "shared"


def _parsers(stages: Sequence[Stage]) -> list[ParserSpec]:
    return list(dict.fromkeys(stage.parser for stage in stages if isinstance(stage, Annotate)))
