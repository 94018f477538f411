"""Whole runs of `bassline`: preparing a corpus, and what a trial costs before any training."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

import psutil
import yaml

from benchmarks import Tables
from benchmarks.inputs import records
from benchmarks.speed.texts import backbone_folder
from benchmarks.speed.timing import alternate, seconds
from benchmarks.speed.workloads import BART
from orchestrator.data.downloads import spacy_model
from orchestrator.machine.timers import every

WORDS = 2_000_000
FURTHER_TRIALS = 3
# In a process of its own, so that it too pays for importing and loading.
BARE_SPACY = """
import json, sys
sys.modules["torch"] = None  # as in our actors
import spacy
model, corpus, part, parts = sys.argv[1:]
rows = list(map(json.loads, open(corpus)))[int(part) :: int(parts)]
for _ in spacy.load(model).pipe((row["documents"][0] for row in rows), batch_size=16):
    pass
"""


def prepare(data: Path) -> Tables:
    """Time preparing a corpus beside bare spaCy. It runs once, since each side takes minutes."""
    backbone_folder(BART)
    model, cores = spacy_model("en_core_web_sm"), psutil.cpu_count()
    rows, words = list[dict[str, Any]](), 0
    for corpus in "peps", "eips", "rust-rfcs", "keps":
        for row in records(data, corpus, "train"):
            if words < WORDS:
                rows.append(row | {"id": str(len(rows))})
                words += len(row["documents"][0].split())

    with tempfile.TemporaryDirectory() as scratch, _peak_of_children() as peak:
        file = _written(Path(scratch, "corpus.jsonl"), rows)
        experiment = {
            "data": {"train": file, "max_source_tokens": 1_000_000},  # so that all is parsed
            "model": {"long_input": "windows"},
        }

        def bare() -> None:
            command = [sys.executable, "-c", BARE_SPACY, model, file]
            one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
            parts = [[*command, str(part), str(cores)] for part in range(cores)]
            processes = [subprocess.Popen(part, env=one_thread) for part in parts]
            if any([process.wait() for process in processes]):  # noqa: C419  (waits for all)
                raise RuntimeError("Bare spaCy failed.")

        row = alternate(lambda: _run(experiment, "--until", "encode"), bare, 1, warm_up=False)
    return {"preparing": {"over bare spaCy": row | {"peak_memory_gb": max(peak), "words": words}}}


def trial(data: Path) -> Tables:
    """Measure the time that each further seed adds to a run which trains for no steps."""
    backbone_folder(BART)
    with tempfile.TemporaryDirectory() as scratch, _peak_of_children() as peak:
        rows = [next(records(data, "scitldr", split)) for split in ("train", "test")]
        files = [_written(Path(scratch, f"{i}.jsonl"), [row]) for i, row in enumerate(rows)]
        experiment = {
            "data": {"train": files[0], "test": files[1], "max_source_tokens": 16},
            "train": {"steps": 0},
            "decode": {"beam_size": 1, "max_length": 1},
            "resources": {"concurrent_trials": 1},
        }

        def run(seeds: int) -> float:
            return seconds(lambda: _run(experiment | {"sweep": {"seeds": list(range(seeds))}}))

        pairs = [(run(1), run(1 + FURTHER_TRIALS)) for _ in range(3)]
    costs = [(several - one) / FURTHER_TRIALS for one, several in pairs]
    row = {"seconds": median(costs), "lowest": min(costs), "highest": max(costs)}
    row |= {"run_of_one_seconds": median(one for one, _ in pairs), "peak_memory_gb": max(peak)}
    return {"fixed cost": {"a trial of BASS on bart-base": row}}


def _written(file: Path, rows: list[dict[str, Any]]) -> str:
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(file)


def _run(experiment: dict[str, Any], *options: str) -> None:
    """Run an experiment from scratch, in a new store."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "timed.yaml")
        file.write_text(yaml.safe_dump(experiment | {"storage": scratch}))
        command = [sys.executable, "-m", "orchestrator", "run", str(file), *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def _peak_of_children() -> Iterator[list[float]]:
    """Sample the child processes' total resident memory, in GB. Shared pages count in each."""
    samples = [0.0]

    def sample() -> None:
        with suppress(psutil.NoSuchProcess):
            children = psutil.Process().children(recursive=True)
            samples.append(sum(child.memory_info().rss for child in children) / 1e9)

    with every(2.0, sample):
        yield samples
