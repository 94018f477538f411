"""`plan`'s estimate beside what the run then takes, in a new store."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import yaml

from benchmarks import Tables
from benchmarks.speed.timing import seconds
from orchestrator.machine.timers import every

STUDIES = Path(__file__).with_name("forecast.yaml")


def forecast(data: Path) -> Tables:
    """Run each study, which takes about six minutes, and compare it with its estimate."""
    rows = {}
    for name, study in yaml.safe_load(STUDIES.read_text()).items():
        figures = _estimated_and_taken(study, data)
        for measure, (estimated, measured) in figures.items():
            ratio = estimated / measured
            rows[f"{name}: {measure}"] = {"estimated": estimated, "taken": measured, "ratio": ratio}
    return {"estimate over what was taken": rows}


def _estimated_and_taken(study: dict[str, Any], data: Path) -> dict[str, tuple[float, float]]:
    with tempfile.TemporaryDirectory() as storage:
        (file := Path(storage, "study.yaml")).write_text(yaml.safe_dump(study))
        variables = os.environ | {"DATA": str(data.absolute())}

        def bassline(command: str) -> bytes:
            arguments = [command, str(file), f"storage={storage}", "--json"]
            program = [sys.executable, "-m", "orchestrator"]
            return subprocess.check_output([*program, *arguments], env=variables)

        estimate = json.loads(bassline("plan"))["estimate"]
        with _peaks(Path(storage)) as taken:
            taken["seconds"] = seconds(lambda: bassline("run"))
        taken["disk_gb"] = _disk(Path(storage))
    return {name: (estimate[name], value) for name, value in taken.items()}


@contextmanager
def _peaks(storage: Path) -> Iterator[dict[str, float]]:
    """Sample the children's memory, with shared pages counted once, and the storage's size."""
    peaks = {"memory_gb": 0.0, "peak_disk_gb": 0.0}

    def sample() -> None:
        with suppress(psutil.Error, OSError):  # a process or a file has gone meanwhile
            children = psutil.Process().children(recursive=True)
            memory = sum(child.memory_full_info().pss for child in children) / 1e9
            peaks["memory_gb"] = max(peaks["memory_gb"], memory)
            peaks["peak_disk_gb"] = max(peaks["peak_disk_gb"], _disk(storage))

    with every(2.0, sample):
        yield peaks


def _disk(folder: Path) -> float:
    """Count each file once, however many links it has."""
    files = (file.stat() for file in folder.rglob("*") if file.is_file())
    return sum({stat.st_ino: stat.st_size for stat in files}.values()) / 1e9
