"""These tests start servers, so they run in a namespace that has loopback and nothing else."""

import fcntl
import signal
import socket
import struct
from contextlib import closing
from pathlib import Path

import pytest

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


@pytest.fixture(scope="session")
def head(tmp_path_factory, only_loopback):
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with closing(Cluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        cluster.start_head()
        yield cluster


@pytest.fixture
def running(head):
    """A test that fails leaves no run to slow the next."""
    yield head
    head.end_drivers()


@pytest.fixture
def cluster(running):
    """A head and a second node, with one processor each."""
    running.start_node()
    return running
