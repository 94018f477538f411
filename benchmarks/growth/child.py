"""Run one function in a new process, and measure its CPU time and peak memory."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

import psutil

from benchmarks import Row

MEMORY_CAP_MB = 2000
POLL_SECONDS = 0.02
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def run_in_child(function: str, folder: Path, size: int, cap_mb: float) -> Row:
    """Call `module:name` with the folder and the size. The figures include its imports.

    The cap is on resident memory, since torch and Arrow reserve far more than they use. A child
    that passes it is killed, and its row has `over_the_cap`.
    """
    with tempfile.NamedTemporaryFile("r") as figures:
        program = [sys.executable, "-c", f"from {__name__} import main; main()"]
        command = [*program, function, str(folder), str(size), figures.name]
        child, is_over = subprocess.Popen(command, stdout=2), False
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            with suppress(psutil.NoSuchProcess):
                if psutil.Process(child.pid).memory_info().rss > cap_mb * 1e6:
                    is_over = True
                    os.kill(child.pid, signal.SIGKILL)  # `child.kill` might reap it
            time.sleep(POLL_SECONDS)
        _, status, usage = ended
        child.returncode = os.waitstatus_to_exitcode(status)
        row = {
            "cpu_seconds": usage.ru_utime + usage.ru_stime,
            "peak_memory_mb": usage.ru_maxrss * MAXRSS_BYTES / 1e6,
        }
        if is_over:
            return row | {"over_the_cap": 1}
        if status:
            raise subprocess.CalledProcessError(child.returncode, command)
        return row | json.load(figures)


def main() -> None:
    function, folder, size, figures_file = sys.argv[1:]
    Path(figures_file).write_text(json.dumps(resolve_name(function)(Path(folder), int(size)) or {}))
