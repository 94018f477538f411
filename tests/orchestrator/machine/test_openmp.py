"""OpenMP's threads outnumber the CPUs, and so stop spinning, just while the machine is crowded."""

import os
import subprocess
import sys

import pytest

from orchestrator.machine import openmp

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="libgomp is torch's on Linux only")

# The load is made up, since other tests keep the machine busy.
TEAM_COMES_AND_GOES = """
import os, time, torch
from orchestrator.machine import openmp

def wait_for(condition):
    while not condition(len(os.listdir("/proc/self/task"))):
        time.sleep(0.01)

cpus, is_crowded = len(os.sched_getaffinity(0)), False
openmp._LoadMonitor._is_crowded = lambda _: time.sleep(0.01) or is_crowded
openmp.share_cores(2)
torch.set_num_threads(2)
values = torch.randn(1 << 20)
total, usual = values.sum(), len(os.listdir("/proc/self/task"))
for _ in range(2):
    is_crowded = True
    wait_for(lambda threads: threads > usual + cpus)
    assert torch.get_num_threads() == 2 and values.sum() == total
    is_crowded = False
    wait_for(lambda threads: threads <= usual)
"""


@pytest.fixture(autouse=True)
def _no_wait_policy(monkeypatch):
    for name in "OMP_WAIT_POLICY", "GOMP_SPINCOUNT":
        monkeypatch.delenv(name, raising=False)


def test_a_sleeping_team_lasts_while_the_machine_is_crowded_and_changes_no_result():
    subprocess.run([sys.executable, "-c", TEAM_COMES_AND_GOES], check=True, timeout=300)


@pytest.mark.parametrize(
    ("threads", "taken", "is_crowded"),
    [(8, 0.1, False), (8, 0.7, True), (4, 4.1, False), (4, 5, True), (1, 8, False)],
)
def test_eight_cores_are_crowded_when_a_thread_has_none(threads, taken, is_crowded):
    assert openmp.is_crowded(threads, 8, taken) == is_crowded


def test_only_work_on_our_own_cpus_counts(tmp_path, monkeypatch):
    second = os.sysconf("SC_CLK_TCK")
    work = f"{500 * second} {300 * second} {200 * second} 999999 999999"
    (tmp_path / "stat").write_text(f"cpu  {work}\ncpu0 {work}\ncpu1 {work}\nintr 1 2 3\n")
    monkeypatch.setattr(openmp, "_CPU_TIMES", tmp_path / "stat")
    others = openmp._others_cpu_seconds({1}) - openmp._others_cpu_seconds(set())
    assert others == pytest.approx(1000, abs=10)


@pytest.mark.parametrize("setting", ["OMP_WAIT_POLICY=active", "GOMP_SPINCOUNT=5000"])
def test_a_users_wait_policy_wins(setting, monkeypatch):
    monkeypatch.setenv(*setting.split("="))
    monkeypatch.setattr(openmp, "_monitor", lambda: pytest.fail("the monitor started"))
    openmp.share_cores(2)
