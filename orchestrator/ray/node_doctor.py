"""Run the checks of `node_checks` on the driver, and on one node of each kind."""

import os
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from itertools import chain
from typing import Any

from nets.settings import TrainSettings
from orchestrator.components.parsers.spec import ParserSpec, parser_spec
from orchestrator.config.schema import Resources
from orchestrator.errors import InputError
from orchestrator.machine.gpus import check_build, check_gpus
from orchestrator.ray import cluster, shared_storage
from orchestrator.ray.allocation import Allocation, Node
from orchestrator.ray.node_checks import (
    CheckResult,
    attempt,
    check_all_reduce,
    check_parser,
    check_step,
)
from orchestrator.stages.annotate import Annotate
from orchestrator.stages.definitions import EncodeDefinitions
from orchestrator.stages.stage import Stage
from orchestrator.study.plan import Plan
from orchestrator.tracking.runs import check_tracking

WAIT_SECONDS, ALL_REDUCE_SECONDS = 900, 120
Checks = list[tuple[str, Callable[[], str]]]


def run_checks(plan: Plan | None) -> Iterator[CheckResult]:
    """Check all that an experiment needs or, without one, what the defaults need."""
    with ExitStack() as cleanup:
        storage_checks: Checks = []
        if plan:
            store, experiment = plan.store, plan.experiment

            def open_storage() -> str:
                shared_storage.check_persistent(store)
                probe = cleanup.enter_context(shared_storage.storage_probe(store))
                storage_checks.append(("storage", partial(_check_storage, probe)))
                return f"{store.shown('')} can be written"

            yield attempt("storage", "driver", open_storage)
            tracking = partial(check_tracking, store, experiment.name, experiment.tracking_uri)
            yield attempt("tracking", "driver", tracking)

        def connect() -> str:
            cleanup.enter_context(cluster.connected())
            return "a Ray of its own started" if cluster.is_local() else "joined"

        connection = attempt("cluster", "driver", connect)
        yield connection
        if connection.ok:
            yield from _check_cluster(plan, storage_checks)


def check_installations(stages: Sequence[Stage], resources: Resources, *, gpus: bool) -> None:
    """Raise if a live node lacks a parser's packages, a scatter backend or a usable GPU build."""
    import ray

    from orchestrator.ray.capacity import one_node_of_each_kind

    parsers = [parser for parser in _parsers(stages) if parser.name != "spacy"]
    tasks = []
    for node, selector in one_node_of_each_kind().items():
        has_gpu = gpus and node.gpus > 0
        if node.cpus and (parsers or has_gpu or resources.scatter != "torch"):
            check = ray.remote(num_cpus=0, max_calls=1)(_check_installation).options(
                label_selector=selector
            )
            tasks.append(check.remote(parsers, resources.scatter, has_gpu))
    for result in chain.from_iterable(ray.get(tasks)):
        if not result.ok:
            raise InputError(f"On {result.node}: {result.detail} `bassline doctor` checks more.")


def _check_cluster(plan: Plan | None, storage_checks: Checks) -> Iterator[CheckResult]:
    import ray

    from orchestrator.ray import capacity
    from orchestrator.ray.sizing import Sizer

    stages = plan.stages() if plan else []
    resources = plan.experiment.resources if plan else Resources()
    trains = [trial.train for trial in plan.trials] if plan else []
    longest = max(
        trains,
        key=lambda s: (not s.is_frozen_whole, s.data.truncation.length, bool(s.data.graph)),
        default=None,
    )
    parsers = _parsers(stages) if plan else [parser_spec("spacy", None, False)]
    sizer = Sizer(capacity.Capacity(is_local=cluster.is_local()), resources, stages)
    allocations: list[Allocation] = []

    def size_workers() -> str:
        """Have an autoscaler start a node with CPUs, and those that the trainings need."""
        sizer.capacity.nodes_for(Allocation(1, 1), wait_for=1)
        for stage in stages:
            if not isinstance(stage, EncodeDefinitions):  # which has no workers of its own
                sizer.checked_need(stage)
        settings = [train.settings for train in trains] or [TrainSettings(workers=None)]
        allocations.extend(map(sizer.workers, settings))
        return f"training takes {max(allocations, key=lambda allocation: allocation.count)}"

    yield attempt("resources", "cluster", size_workers)
    on_gpus = any(allocation.gpus for allocation in allocations)
    for kind, selector in capacity.one_node_of_each_kind().items():
        checks = list(storage_checks)
        if kind.cpus:
            checks += [("parser", partial(check_parser, parser)) for parser in parsers]
            if kind.gpus:
                checks.append(("gpu", check_gpus))
            if kind.gpus or not on_gpus:
                checks.append(("step", partial(check_step, longest)))
        work = ray.remote(max_calls=1, max_retries=0)(_run_on_node).options(
            num_cpus=0, num_gpus=min(kind.gpus, 1), label_selector=selector
        )
        yield from _wait_for_results(work.remote(checks, max(int(kind.cpus), 1)), kind)

    if several := [allocation for allocation in allocations if allocation.count > 1]:
        widest = max(several, key=lambda allocation: allocation.count)
        yield attempt("all-reduce", "workers", partial(_check_all_reduce, widest))


def _wait_for_results(task: Any, kind: Node) -> list[CheckResult]:
    import ray

    results: list[CheckResult] = []

    def wait() -> str:
        if not ray.wait([task], timeout=WAIT_SECONDS)[0]:
            ray.cancel(task, force=True)
            raise InputError(
                f"No such node answered in {WAIT_SECONDS} s. It may be busy or absent."
            )
        results.extend(ray.get(task))
        return ""

    waited = attempt("cluster", str(Allocation(1, kind.cpus, kind.gpus)), wait)
    return results if waited.ok else [waited]


def _check_all_reduce(allocation: Allocation) -> str:
    from orchestrator.ray.train_workers import on_workers

    on_workers(check_all_reduce, allocation, "doctor", retries=0, timeout=ALL_REDUCE_SECONDS)
    return f"{allocation} over {'NCCL' if allocation.gpus else 'Gloo'}"


def _run_on_node(checks: Checks, threads: int = 1) -> list[CheckResult]:
    os.environ["OMP_NUM_THREADS"] = str(threads)
    return [attempt(check, socket.gethostname(), action) for check, action in checks]


def _check_installation(
    parsers: list[ParserSpec], scatter: str, has_gpu: bool
) -> list[CheckResult]:
    def check_packages() -> str:
        for parser in parsers:
            parser.check_needs()
        if not find_spec(scatter):
            raise InputError(f"resources.scatter is {scatter}, which is not installed.")
        return ""

    checks: Checks = [("parser", check_packages)]
    if has_gpu:
        checks.append(("gpu", check_build))
    return _run_on_node(checks)


def _check_storage(probe: shared_storage.SharedStorageProbe) -> str:
    probe.check()
    probe.store.check_writable()
    return "shared"


def _parsers(stages: Sequence[Stage]) -> list[ParserSpec]:
    return list(dict.fromkeys(stage.parser for stage in stages if isinstance(stage, Annotate)))
