"""`evaluate.predictions` in the driver: pair a file of summaries with `size` patents."""

import json
from pathlib import Path

from benchmarks import Row
from benchmarks.growth.prose import write_patents
from orchestrator.config.data import Predictions, Source
from orchestrator.data.corpus import splits_of
from orchestrator.stages.imported import Imported, checksum_of
from orchestrator.stages.read import Read
from orchestrator.store.cache_store import Store


def prepare(folder: Path, size: int) -> None:
    write_patents(folder / "patents.jsonl", size)
    read = _read(folder)
    read.compute(Store(str(folder / "runs")), 0)
    with (folder / "theirs.jsonl").open("w") as predictions:
        for example in read.corpus.examples():
            row = {"id": example.id, "prediction": example.documents[0][:700]}
            print(json.dumps(row), file=predictions)


def work(folder: Path, size: int) -> Row:
    path = str(folder / "theirs.jsonl")
    stage = Imported("theirs", Predictions(path), checksum_of(path), "default", _read(folder))
    stage.compute(Store(str(folder / "runs")), 0)
    return {"file_mb": (folder / "patents.jsonl").stat().st_size / 1e6}


def _read(folder: Path) -> Read:
    (corpus,) = splits_of(Source(path=[str(folder / "patents.jsonl")])).values()
    return Read(corpus, needs_references=False)
