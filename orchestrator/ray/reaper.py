"""Ending the processes that this one has started, even if it is killed."""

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
    """Kill all that this process starts within, once it leaves or dies. Ray's agents would stay."""
    earlier = [str(child.pid) for child in psutil.Process().children(recursive=True)]
    # As a file and not a module, for a job's copy of the code is not installed.
    command = [sys.executable, "-P", __file__, str(os.getpid()), *earlier]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield


def _reap(driver: psutil.Process, spared: set[int]) -> None:
    """Note the driver's descendants until its end of the pipe closes."""
    started: set[psutil.Process] = set()
    ended = False
    while not ended:
        ended = bool(select.select([sys.stdin], [], [], POLL_SECONDS)[0])
        # The driver's orphans go on starting processes of their own.
        for parent in {driver, *started} if ended else {driver}:
            with suppress(psutil.Error):
                started |= {own for own in parent.children(recursive=True) if own.pid not in spared}
        started = {own for own in started if own.is_running()}
    for process in started:
        with suppress(psutil.Error):
            process.kill()  # psutil checks that the id has not passed to another process


if __name__ == "__main__":
    with suppress(psutil.NoSuchProcess):
        _reap(psutil.Process(int(sys.argv[1])), {os.getpid(), *map(int, sys.argv[2:])})
