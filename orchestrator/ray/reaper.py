"""A watchdog process that kills the driver's descendants, even if the driver itself is killed."""

import os
import select
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

POLL_SECONDS = 0.5


@contextmanager
def reaping() -> Iterator[None]:
    """Kill every process started in the block, when it ends or this process dies.

    Ray's agents would otherwise outlive a killed driver.
    """
    spared = [str(child.pid) for child in psutil.Process().children(recursive=True)]
    # As a file and not a module, for a job's copy of the code is not installed.
    command = [sys.executable, "-P", __file__, str(os.getpid()), *spared]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield


def _reap(driver: psutil.Process, spared: set[int]) -> None:
    """Track the driver's descendants until its end of the pipe closes, and then kill them."""
    started: set[psutil.Process] = set()
    ended = False
    while not ended:
        ended = bool(select.select([sys.stdin], [], [], POLL_SECONDS)[0])
        # The driver's orphans go on starting processes of their process.
        for parent in {driver, *started} if ended else {driver}:
            with suppress(psutil.Error):
                started |= {
                    child for child in parent.children(recursive=True) if child.pid not in spared
                }
        started = {process for process in started if process.is_running()}
    for process in started:
        with suppress(psutil.Error):
            process.kill()  # psutil checks that the id has not passed to another process


if __name__ == "__main__":
    with suppress(psutil.NoSuchProcess):
        _reap(psutil.Process(int(sys.argv[1])), {os.getpid(), *map(int, sys.argv[2:])})
