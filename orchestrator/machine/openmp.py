"""Stop torch's OpenMP threads from spinning while other processes need the cores.

A thread that waits for the others spins for milliseconds before it sleeps. If one of them has lost
its core, each of a step's hundreds of parallel operations can take that long. OMP_WAIT_POLICY
would end the spinning for good, though it is what wakes threads quickly on an idle machine.
libgomp also all but ends it while it has more threads than CPUs (see GOMP_SPINCOUNT in its
manual), so a team of sleeping threads serves as a switch.
"""

import ctypes
import os
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Thread

POLL_SECONDS = 0.2
SLACK_CORES = 0.3  # for Ray's daemons, and for the rounding in /proc/stat
_USER_SETTINGS = ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT")
_CPU_TIMES = Path("/proc/stat")


def share_cores(threads: int | None = None) -> None:
    """From now on, spin only while there is a free core for each of this process's `threads`.

    The default is the number that torch takes by itself. A user's own wait policy is left alone.
    """
    if sys.platform == "linux" and not any(name in os.environ for name in _USER_SETTINGS):
        _monitor().threads = threads


def is_crowded(threads: int, cores: int, taken: float) -> bool:
    """Tell whether a team of threads lacks cores, when other processes have `taken` so many."""
    return threads > 1 and taken > max(cores - threads, 0) + SLACK_CORES


class _LoadMonitor(Thread):
    def __init__(self) -> None:
        super().__init__(name="openmp-load-monitor", daemon=True)
        self.threads: int | None = None
        self.cpus = os.sched_getaffinity(0)
        self.symbols = ctypes.CDLL(None)

    def run(self) -> None:
        while not hasattr(self.symbols, "GOMP_parallel"):  # it comes with torch, if at all
            time.sleep(POLL_SECONDS)
        while True:
            if self._is_crowded():
                owner = Thread(target=self._hold_team, name="openmp-idle-team", daemon=True)
                owner.start()
                owner.join()

    def _hold_team(self) -> None:
        """Run an empty parallel region. libgomp keeps its team until this thread ends."""
        self.symbols.GOMP_parallel(self.symbols.sched_yield, None, len(self.cpus) + 1, 0)
        while self._is_crowded():
            pass

    def _is_crowded(self) -> bool:
        """Measure the load for a moment, and judge it."""
        before, started = _others_cpu_seconds(self.cpus), time.monotonic()
        time.sleep(POLL_SECONDS)
        taken = (_others_cpu_seconds(self.cpus) - before) / (time.monotonic() - started)
        threads = self.threads or min(self.symbols.omp_get_max_threads(), _physical_cores())
        return is_crowded(threads, len(self.cpus), taken)


@cache
def _monitor() -> _LoadMonitor:
    monitor = _LoadMonitor()
    monitor.start()
    return monitor


@cache
def _physical_cores() -> int:
    import psutil

    return psutil.cpu_count(logical=False) or os.cpu_count() or 1


def _others_cpu_seconds(cpus: set[int]) -> float:
    """Sum the time that other processes have had on these CPUs, give or take a constant."""
    names, ticks = {f"cpu{number}" for number in cpus}, 0
    with suppress(OSError):  # some sandboxes lack the file
        for name, *counts in map(str.split, _CPU_TIMES.read_text().splitlines()):
            if name in names:
                ticks += sum(map(int, counts[:3]))  # user, nice and system
    return ticks / os.sysconf("SC_CLK_TCK") - time.process_time()
