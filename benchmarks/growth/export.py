"""`bassline export --graphs` of `size` examples through Ray, with the sentence graph."""

import json
import os
import resource
from contextlib import redirect_stdout
from pathlib import Path
from random import Random

from benchmarks import Row
from benchmarks.growth.child import MAXRSS_BYTES
from benchmarks.growth.prose import VOCABULARY
from benchmarks.growth.summarize import save_tiny_model
from orchestrator.cli.export import export


def prepare(folder: Path, size: int) -> None:
    rng, words = Random(0), VOCABULARY[:200]
    for split, count in ("train", size), ("test", 20):
        with (folder / f"{split}.jsonl").open("w") as file:
            for _ in range(count):
                text = " ".join(" ".join(rng.sample(words, 12)) + "." for _ in range(6))
                file.write(json.dumps({"text": text, "summary": text[:30]}) + "\n")
    save_tiny_model(folder / "model")
    study = {
        "storage": str(folder / "runs"),
        "data": {"train": "train.jsonl", "test": "test.jsonl"},
        "model.backbone": "./model",
        "graph.builder": "sentences",
    }
    (folder / "study.yaml").write_text(json.dumps(study))


def work(folder: Path, size: int) -> Row:
    with (graphs := folder / "graphs.jsonl").open("w") as output, redirect_stdout(output):
        export([os.fspath(folder / "study.yaml")], split="train", graphs=True)
    driver_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAXRSS_BYTES
    return {"driver_memory_mb": driver_bytes / 1e6, "file_mb": graphs.stat().st_size / 1e6}
