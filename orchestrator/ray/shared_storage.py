"""Check that every node can see the storage, and that it outlasts a Ray job."""

import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.ray.cluster import in_job
from orchestrator.store.cache_store import Store

_REMEDY = "Set storage to a folder that all nodes share, or to a URI such as s3://bucket/runs."


def check_persistent(store: Store) -> None:
    """Refuse a storage inside a job's temporary working directory."""
    folder = Path(store.path("")).resolve()
    if in_job() and store.is_local and "runtime_resources" in folder.parts:
        raise InputError(
            f"a relative path lies in the job's working directory, which Ray deletes. {_REMEDY}"
        )


@dataclass(frozen=True)
class SharedStorageProbe:
    """A file that the driver writes. A node that cannot see it has a folder of its own."""

    store: Store
    name: str

    def check(self) -> None:
        if not self.store.exists(self.name):
            problem = f"{self.store.shown('')} is not shared with node {socket.gethostname()}"
            raise InputError(f"storage: {problem}. {_REMEDY}")


@contextmanager
def storage_probe(store: Store) -> Iterator[SharedStorageProbe]:
    probe = SharedStorageProbe(store, f"cache/probe-{uuid.uuid4().hex}")
    store.write(probe.name, b"")
    try:
        yield probe
    finally:
        store.remove(probe.name)


def check_nodes(probe: SharedStorageProbe) -> None:
    """Check that every live node can see the store. Later nodes check when they get work."""
    import ray

    check = ray.remote(num_cpus=0)(_probe_error)
    selectors = [{"ray.io/node-id": node["NodeID"]} for node in ray.nodes() if node["Alive"]]
    if len(selectors) > 1:
        for error in ray.get(
            [check.options(label_selector=selector).remote(probe) for selector in selectors]
        ):
            if error:
                raise error


def _probe_error(probe: SharedStorageProbe) -> InputError | None:
    """Return the probe's error, since Ray would wrap one that is raised in its traceback."""
    try:
        probe.check()
    except InputError as error:
        return error
    return None
