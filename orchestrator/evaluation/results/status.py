"""Read from the store whether an experiment is running, and how far its trials are."""

import json
import socket
import time
from typing import Any, TypedDict

import psutil

from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.store.formats import STATUS
from orchestrator.store.usage import status_folder

BEAT_SECONDS = 3.0
QUIET_BEATS = 5  # that a driver may miss, on a busy machine or a slow bucket


class TrialStatus(TypedDict):
    name: str
    status: str
    step: int
    steps: int | None  # None until the size of an epoch is known


class RunStatus(TypedDict):
    running: bool
    state: str  # `running`, `finished`, `stopped` or `dead`
    progress: str
    trials: list[TrialStatus]


def status_file(name: str) -> str:
    return f"{status_folder(name)}/progress.json"


def this_process() -> dict[str, Any]:
    process = psutil.Process()
    return {"host": socket.gethostname(), "pid": process.pid, "born": process.create_time()}


def read_status(run: RunFolder) -> RunStatus:
    """Describe the last run from its heartbeat or, without one, from its results."""
    if not (beat := _read(run)):
        results = run.results()
        trials = []
        for trial in results.trials:
            steps = trial.training.steps if trial.training else 0
            trials.append(
                TrialStatus(name=trial.name, status=trial.status, step=steps, steps=steps)
            )
        state = "finished" if results.complete else "stopped"
        return {"running": False, "state": state, "progress": "", "trials": trials}
    if beat["state"] == "running" and not _is_alive(run, beat):
        beat = _read(run) or beat  # it may have ended just now
        beat["state"] = "dead" if beat["state"] == "running" else beat["state"]
    running = beat["state"] == "running"
    for row in beat["trials"]:
        if not running and row["status"] in ("training", "scoring"):
            row["status"] = "interrupted"
    return RunStatus(
        running=running, state=beat["state"], progress=beat["progress"], trials=beat["trials"]
    )


def _read(run: RunFolder) -> dict[str, Any] | None:
    content = run.store.read(name := status_file(run.name))
    return STATUS.upgraded(json.loads(content), run.store.shown(name)) if content else None


def _is_alive(run: RunFolder, beat: dict[str, Any]) -> bool:
    """Ask the system if the driver is on this machine, and else wait for its next beat.

    Two machines' clocks may differ, so the age of a beat proves nothing.
    """
    if beat["host"] == socket.gethostname():
        try:
            driver = psutil.Process(beat["pid"])
            if abs(driver.create_time() - beat["born"]) < 2:
                return driver.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            pass  # unless it is in a container that shares this machine's name, it is dead
    deadline = time.monotonic() + BEAT_SECONDS * (
        QUIET_BEATS if beat["host"] != socket.gethostname() else 1.5
    )
    while time.monotonic() < deadline:
        time.sleep(0.25)
        if (_read(run) or beat)["time"] != beat["time"]:
            return True
    return False
