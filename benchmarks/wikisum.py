"""Loading a shard of ranked WikiSum safely, beside plain unpickling. The shard is of random ids."""

import io
import random
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import process_time

import torch

from benchmarks import Tables
from orchestrator.data.readers.wikisum import load_shard

RECORDS, PARAGRAPHS, IDS, REPEATS = 1000, 40, 80, 5


def measure(_: Path | None) -> Tables:
    rng = random.Random(0)
    shard = [
        {"src": [rng.choices(range(32000), k=IDS) for _ in range(PARAGRAPHS)], "tgt_str": "a text"}
        for _ in range(RECORDS)
    ]
    torch.save(shard, saved := io.BytesIO(), _use_new_zipfile_serialization=False)
    content = saved.getvalue()
    loaders: dict[str, Callable[[], object]] = {
        "plain unpickling": lambda: torch.load(io.BytesIO(content), weights_only=False),
        "weights_only": lambda: torch.load(io.BytesIO(content), weights_only=True),
        "bassline": lambda: load_shard(content),
    }
    rounds = [{name: _seconds(load) for name, load in loaders.items()} for _ in range(REPEATS)]
    rows = {
        name: {
            "seconds": median(timings[name] for timings in rounds),
            "ratio": median(timings[name] / timings["plain unpickling"] for timings in rounds),
        }
        for name in loaders
    }
    return {"loader": rows}


def _seconds(load: Callable[[], object]) -> float:
    started = process_time()
    load()
    return process_time() - started
