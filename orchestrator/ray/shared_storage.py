"""Making sure that results go where every node can see them, and where they outlast a job."""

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
            place = f"{self.store.shown('')} is not shared with node {socket.gethostname()}"
            raise InputError(f"storage: {place}. {_REMEDY}")


@contextmanager
def storage_probe(store: Store) -> Iterator[SharedStorageProbe]:
    probe = SharedStorageProbe(store, f"cache/probe-{uuid.uuid4().hex}")
    store.write(probe.name, b"")
    try:
        yield probe
    finally:
        store.remove(probe.name)


def check_nodes(probe: SharedStorageProbe) -> None:
    """Check that every live node can see the store. A later one checks when it is given work."""
    import ray

    check = ray.remote(num_cpus=0)(_fault)
    places = [{"ray.io/node-id": node["NodeID"]} for node in ray.nodes() if node["Alive"]]
    if len(places) > 1:
        for fault in ray.get([check.options(label_selector=p).remote(probe) for p in places]):
            if fault:
                raise fault


def _fault(probe: SharedStorageProbe) -> InputError | None:
    try:
        probe.check()
    except InputError as error:
        return error
    return None
