"""These tests start servers, so they run in a namespace that has loopback and nothing else."""

import fcntl
import signal
import socket
import struct
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.cluster.bucket_proxy import bucket_proxy
from tests.cluster.buckets import start_gcs, start_s3
from tests.cluster.servers import Cluster
from tests.orchestrator.conftest import empty_database, experiment  # noqa: F401

SIOCSIFFLAGS, UP_AND_RUNNING = 0x8914, 0x41


@pytest.fixture(scope="session", autouse=True)
def only_loopback():
    if "lo" not in (names := {name for _, name in socket.if_nameindex()}) or routes():
        pytest.exit(f"Run these with `make test-cluster`: this namespace has {names}.", 2)
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH14x", b"lo", UP_AND_RUNNING))


def routes():
    return Path("/proc/net/route").read_text().splitlines()[1:]


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell's background job ignores Ctrl-C, and its children would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def closed_port():
    """A port that this test holds, and at which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture
def machine(tmp_path_factory):
    """Starts processes that end with the test. It has no Ray until the test starts one."""
    with closing(Cluster(tmp_path_factory.mktemp("machine"))) as processes:
        yield processes


@pytest.fixture(scope="session")
def head(tmp_path_factory, only_loopback):
    with closing(Cluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        cluster.start_head()
        yield cluster


@pytest.fixture
def running(head):
    """The shared head. Its drivers end with the test, so a failure does not slow the next."""
    yield head
    head.end_drivers()


@pytest.fixture
def cluster(running):
    """A head and a second node, with one processor each."""
    running.start_node()
    return running


@pytest.fixture(scope="session")
def servers(tmp_path_factory, only_loopback):
    """A function from a scheme to a bucket's server, which starts when it is first asked for."""
    with (
        pytest.MonkeyPatch.context() as monkeypatch,
        closing(Cluster(tmp_path_factory.mktemp("servers"))) as cluster,
    ):
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield cache(lambda scheme: {"s3": start_s3, "gs": start_gcs}[scheme](cluster))


@pytest.fixture
def proxied(servers, tmp_path, monkeypatch):
    """A function from a scheme to a `proxy`, and a `uri` through it in this test's own folder."""
    monkeypatch.setenv("BASSLINE_CACHE", str(tmp_path / "cache"))
    with ExitStack() as stack:

        def bucket(scheme):
            proxy = stack.enter_context(bucket_proxy(servers(scheme).port))
            uri = replace(servers(scheme), port=proxy.server_port).uri
            return SimpleNamespace(
                proxy=proxy, scheme=scheme, uri=lambda name="runs": uri(f"{tmp_path.name}/{name}")
            )

        yield bucket


@pytest.fixture(params=["s3", "gs"])
def bucket(request, proxied):
    return proxied(request.param)


@pytest.fixture
def s3(proxied):
    return proxied("s3")
