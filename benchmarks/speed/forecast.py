"""`plan`'s estimate beside what the run then takes, in a new store."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks import Tables
from benchmarks.speed.timing import seconds
from orchestrator.execution.repeating import every

EXPERIMENTS = Path(__file__).parents[2] / "experiments"


def forecast(data: Path) -> Tables:
    """Each study is cut down to two trials, so that all three take a quarter of an hour."""
    two_trials = ["sweep=null", "sweep.variants={bass: {}, no-graph: {model.kind: seq2seq}}"]
    studies = {
        "bart-base on Reuters": [
            *["quickstart.yaml", "model.backbone=facebook/bart-base", "resources=null"],
            *["train=null", "train={steps: 36, batch_size: 8, validate_every: 18}"],
            *["data.train.limit=288", "data.test.limit=200", "decode.beam_size=3"],
        ],
        "NeuS": [
            *["studies/neus.yaml", f"data.root={data}/neus", "model.long_input=copy"],
            *["train.steps=12", "data.train.limit=200"],
            *["data.validation.limit=24", "data.test.limit=40"],
        ],
        "windows, 3,000 tokens": [
            *["studies/length.yaml", f"data.root={data}", "data.max_source_tokens=3000"],
            *["train.steps=4", "data.train.limit=16"],
            *["data.validation.limit=4", "data.test.limit=8"],
        ],
    }
    rows = {}
    for name, (file, *overrides) in studies.items():
        found = compared(EXPERIMENTS / file, *two_trials, *overrides)
        for measure, (estimated, measured) in found.items():
            ratio = estimated / measured
            rows[f"{name}: {measure}"] = {"estimated": estimated, "taken": measured, "ratio": ratio}
    return {"estimate over what was taken": rows}


def compared(file: Path, *overrides: str) -> dict[str, tuple[float, float]]:
    with tempfile.TemporaryDirectory() as storage:

        def bassline(command: str) -> bytes:
            arguments = [command, str(file), *overrides, f"storage={storage}", "--json"]
            return subprocess.check_output([sys.executable, "-m", "orchestrator", *arguments])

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
    return sum({own.st_ino: own.st_size for own in files}.values()) / 1e9
