"""cluster/slurm.sh on a real Slurm of one node. With Debian's slurm-wlm, and as root:

unshare --net --mount .venv/bin/pytest tests/cluster/test_slurm.py
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from orchestrator import load_results
from tests.cluster.servers import ROOT

pytestmark = pytest.mark.skipif(
    not shutil.which("slurmctld") or "deny" in Path("/proc/self/setgroups").read_text(),
    reason="needs slurm-wlm, and a root that may set groups",
)
CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=all Nodes=ALL Default=YES
"""


@pytest.fixture
def slurm(machine, tmp_path):
    # Slurm resolves no name on a machine whose only address is 127.0.0.1.
    subprocess.run(["ip", "address", "replace", "127.0.0.2/8", "dev", "lo"], check=True)
    (file := tmp_path / "slurm.conf").write_text(CONFIGURATION.format(folder=tmp_path))
    (tmp_path / "key").write_bytes(os.urandom(64))
    files = [f"--{name}-file={tmp_path}/{name}" for name in ("key", "pid", "seed")]
    munge = machine.start("munged", "--foreground", "--force", f"--socket={tmp_path}/munge", *files)
    munge.until((tmp_path / "munge").exists, "its socket")
    commands = ["slurmctld", "-D"], ["slurmd", "-D", "-N", "localhost"]
    daemons = [machine.start(*command, SLURM_CONF=str(file)) for command in commands]
    env = machine.env | {"SLURM_CONF": str(file)}
    state = ["sinfo", "--noheader", "--format=%t"]
    daemons[1].until(
        lambda: b"idle" in subprocess.run(state, env=env, capture_output=True).stdout,
        "the node",
        seconds=60,
        pause=0.5,
    )
    return env


def test_a_job_starts_ray_trains_on_two_workers_and_ends(slurm, experiment, tmp_path):
    sizes = ["--nodes=1", "--gpus-per-node=0", "--cpus-per-task=2", f"--output={tmp_path}/job.log"]
    command = ["sbatch", "--wait", *sizes, "cluster/slurm.sh", experiment(train__workers=2)]
    ended = subprocess.run(command, env=slurm, cwd=ROOT, timeout=600)
    assert ended.returncode == 0, (tmp_path / "job.log").read_text()
    assert load_results(tmp_path / "runs/tiny").loc["bass", "status"] == "done"
