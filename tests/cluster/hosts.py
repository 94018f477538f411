"""Hosts on one machine: each has its own network stack, name, home, /tmp and shared memory.

A bridge in the tests' own namespace joins them. The checkout and its environment are read-only on
them, as an image would be.
"""

import subprocess

from tests.cluster.programs import program
from tests.cluster.servers import ROOT, listening, until

GATEWAY = "10.9.0.1"  # the tests' own address, where the storage and tracking servers listen
POSTGRES_PORT = 5432
_BOOT = """
hostname "$1" && ip link set lo up && mount -t tmpfs tmpfs /dev/shm &&
mount --bind "$2" "$2" && mount -o remount,bind,ro "$2" && mount --bind "$0" /tmp &&
touch /tmp/booted && exec sleep infinity
"""
# PostgreSQL refuses to run as root, which the tests are in their namespace.
_NOT_ROOT = "unshare", "--user", "--map-user=1000", "--map-group=1000"


def ip(arguments, *before):
    subprocess.run([*before, "ip", *arguments.split()], check=True)


def start_bridge():
    ip("link add switch type bridge")
    ip(f"address add {GATEWAY}/24 dev switch")
    ip("link set switch up")


class Host:
    def __init__(self, cluster, name, number):
        self.cluster, self.name, self.address = cluster, name, f"10.9.0.{number}"
        (disk := cluster.folder / name).mkdir()
        self.disk = disk  # which it sees as /tmp
        init = cluster.start(
            "unshare", "--net", "--mount", "--uts", "sh", "-c", _BOOT, disk, name, ROOT
        )
        init.until((disk / "booted").exists, name)
        self.enter = "nsenter", f"--target={init.pid}", "--net", "--mount", "--uts", "--wdns=/tmp"
        ip(f"link add to-{name} type veth peer name eth0 netns {init.pid}")
        ip(f"link set to-{name} master switch up")
        ip(f"address add {self.address}/24 dev eth0", *self.enter)
        ip("link set eth0 up", *self.enter)

    def start(self, *command):
        unset = "GLOO_SOCKET_IFNAME", "PYTHONPATH", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
        folders = {"HOME": "/tmp/home", "BASSLINE_CACHE": "/tmp/cache", "RAY_TMPDIR": "/tmp"}
        clean = ["env", *(f"--unset={name}" for name in unset)]
        return self.cluster.start(*self.enter, *clean, *command, PYTHONUNBUFFERED="1", **folders)

    def start_ray(self, *options, through=()):
        sizes = f"--node-ip-address={self.address}", "--object-store-memory=100000000"
        self.ray = self.start(*through, "ray", "start", "--block", *sizes, *options)
        self.ray.until(lambda: "Ray runtime started" in self.ray.output(), f"Ray on {self.name}")

    def set_cable(self, state):
        ip(f"link set to-{self.name} {state}")


def start_postgres(cluster):
    """Start a server on loopback, and return the URI of its empty database."""
    data = cluster.folder / "postgres"
    initdb = [program("postgresql", "initdb"), "--username=tests", "--auth=trust", data]
    assert (made := cluster.start(*_NOT_ROOT, *initdb)).wait(300) == 0, made.output()
    options = "-h", "127.0.0.1", "-p", POSTGRES_PORT, "-k", "", "-c", "fsync=off"
    server = cluster.start(*_NOT_ROOT, program("postgresql", "postgres"), "-D", data, *options)
    until(lambda: listening(POSTGRES_PORT) and "ready to accept" in server.output(), "PostgreSQL")
    return f"postgresql+psycopg2://tests@127.0.0.1:{POSTGRES_PORT}/postgres"
