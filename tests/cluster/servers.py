"""A real Ray cluster, S3 server and MLflow server, and the processes that belong to them."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
MLFLOW_PORT = 5000
MLFLOW = f"http://127.0.0.1:{MLFLOW_PORT}"
# Nodes would otherwise ask for the same ports.
NODE_PORTS = [
    "--dashboard-agent-listen-port=0",
    "--min-worker-port=21000",
    "--max-worker-port=21999",
]


def until(condition, what, seconds=300, pause=0.05):
    """Poll until `condition` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return result


def listening(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def process_tree(process):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    return []


def descendants(process, title):
    """List the live processes of a tree whose program, or whose title from Ray, holds `title`."""
    matches = []
    for member in process_tree(process):
        with suppress(psutil.NoSuchProcess):
            if title in " ".join(member.cmdline()[:1]):
                matches.append(member)
    return alive(matches)


def alive(processes):
    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(lives, processes))


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


class LoggedProcess(subprocess.Popen):
    """A process whose standard output and error go to two files."""

    def __init__(self, command, log, env, cwd=ROOT):
        self.log, self.printed = log, log.with_suffix(".out")
        with self.printed.open("wb") as out, log.open("wb") as err:
            arguments = list(map(str, command))
            super().__init__(arguments, stdout=out, stderr=err, env=env, cwd=cwd)

    def output(self):
        return self.printed.read_text() + self.log.read_text()

    def until(self, condition, what, **options):
        def holds():
            assert self.poll() is None, f"it ended before {what}: {self.output()}"
            return condition()

        return until(holds, what, **options)

    def results(self):
        assert self.wait(600) == 0, self.output()
        return json.loads(self.printed.read_text())

    def end(self):
        if self.poll() is None:
            kill(process_tree(self))
            self.wait()


class Cluster:
    """Starts servers and drivers with one environment and token, and ends them all."""

    def __init__(self, folder):
        self.folder, self.started, self.drivers = folder, [], []
        self.head = self.node = None
        self.address, self.dashboard = "127.0.0.1:6379", "http://127.0.0.1:8265"
        self.scratch = tempfile.mkdtemp()  # short, because Ray puts sockets in it
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        import_paths = str(folder), os.environ.get("PYTHONPATH")  # tests put packages in `folder`
        self.env = os.environ | {
            "OMP_NUM_THREADS": "1",
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": os.pathsep.join(filter(None, import_paths)),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled",
            "RAY_GRAFANA_HOST": "DISABLED",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_TMPDIR": self.scratch,
            "GLOO_SOCKET_IFNAME": "lo",
            "AWS_EC2_METADATA_DISABLED": "true",
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        }

    def start(self, *command, cwd=ROOT, **env):
        log = self.folder / f"{len(self.started)}.log"
        self.started.append(LoggedProcess(command, log, self.env | env, cwd))
        return self.started[-1]

    def start_head(self):
        sizes = ["--num-cpus=1", "--object-store-memory=100000000"]
        self.head = self.start(ROOT / "cluster/local.sh", *sizes)
        self.head.until(lambda: "The cluster takes jobs" in self.head.output(), "the head")

    def start_node(self):
        if self.node is None or self.node.poll() is not None:
            self.node = self.start(
                *["ray", "start", "--block", "--address=127.0.0.1:6379", "--num-cpus=1"],
                *["--node-ip-address=127.0.0.2", "--object-store-memory=100000000", *NODE_PORTS],
                f"--temp-dir={self.scratch}/2",  # or it would unpack a job over the head's copy
                RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="1",
                PYTHONUNBUFFERED="1",
            )
            self.node.until(lambda: "Ray runtime started" in self.node.output(), "the second node")

    def start_mlflow(self, database, host="127.0.0.1"):
        """`database` is a SQLite file, or a URI."""
        uri = f"sqlite:///{database}" if isinstance(database, Path) else database
        server = self.start(
            *["mlflow", "server", "--host", host, "--port", MLFLOW_PORT, "--workers", "1"],
            *["--backend-store-uri", uri, "--artifacts-destination", self.folder / "artifacts"],
        )
        server.until(lambda: listening(MLFLOW_PORT, host), "the MLflow server")
        return server

    def run(self, file, *overrides, address=None):
        command = ["python", "-m", "orchestrator", "run", file, *overrides, "--json"]
        self.drivers.append(self.start(*command, RAY_ADDRESS=address or self.address))
        return self.drivers[-1]

    def job(self, action, *arguments):
        command = ["ray", "job", action, "--address", self.dashboard, *arguments]
        self.drivers.append(self.start(*command))
        return self.drivers[-1]

    def submit(self, name, file, *overrides):
        options = ["--submission-id", name, "--runtime-env", "cluster/runtime_env.yaml"]
        entry = ["python", "-m", "orchestrator", "run", file, *overrides]
        return self.job("submit", *options, "--", *entry)

    def processes(self, title, node=None):
        """List Ray's workers whose title holds `title`, on one node or on both."""
        nodes = [node] if node else filter(None, [self.head, self.node])
        return [process for root in nodes for process in descendants(root, title)]

    def end_drivers(self):
        while self.drivers:
            self.drivers.pop().end()

    def close(self):
        for process in reversed(self.started):
            process.end()
        shutil.rmtree(self.scratch, ignore_errors=True)
