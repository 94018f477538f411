"""Estimate the number of rows in a large split from the size of the first rows of a few files."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import BinaryIO

import pyarrow as pa
from pyarrow import parquet

from orchestrator.config.data import Reading
from orchestrator.data.corpus import Corpus
from orchestrator.data.layout.folders import lay_out
from orchestrator.data.readers import READERS
from orchestrator.data.records import ONE_EXAMPLE_FORMATS, Record, Unit
from orchestrator.store.files import File

SAMPLED_FILES = 8
HEAD_BYTES = 2_000_000  # of each file; several times what a reader or a decompressor reads ahead


def estimated_rows(corpus: Corpus) -> int:
    """Estimate the rows in a split's files, before any holdout, `sample` or `limit`."""
    units = lay_out(corpus.source).splits[corpus.files]
    if corpus.format in ONE_EXAMPLE_FORMATS:
        return len(units)
    rows = size = 0
    stride = math.ceil(len(units) / SAMPLED_FILES)
    for unit in units[::stride]:
        head_rows, head_size = _measure_head(unit, corpus.source)
        rows += round(head_rows * (unit.file.size or 0) / max(head_size, 1))
        size += unit.file.size or 0
        if corpus.format == "wikisum":  # a shard is loaded whole, and all are alike
            break
    return round(rows * sum(unit.file.size or 0 for unit in units) / max(size, 1))


@dataclass(frozen=True)
class _WatchedFile(File):
    """A file that can tell how many of its stored bytes have been read."""

    streams: list[BinaryIO] = field(default_factory=list, compare=False)

    def open(self) -> BinaryIO:
        stream = super().open()
        self.streams.append(stream)
        return stream

    def position(self) -> int:
        return max((stream.tell() for stream in self.streams if not stream.closed), default=0)


def _measure_head(unit: Unit, reading: Reading) -> tuple[int, int]:
    """Count a file's first rows, and the stored bytes that they take."""
    size = unit.file.size or 0
    if unit.format == "parquet":
        with suppress(pa.ArrowInvalid), unit.file.open() as stream:  # it may be compressed whole
            return parquet.read_metadata(stream).num_rows, size
    file = _WatchedFile(unit.file.folder, unit.file.name, size, unit.file.modified_ns)
    companions = () if unit.format == "lines" else unit.companions  # those would be read whole
    rows = 0
    for item in READERS[unit.format](replace(unit, file=file, companions=companions), reading):
        if isinstance(item, Record):
            rows += 1
        # A reader that has reached the end may hold any number of rows.
        if rows and HEAD_BYTES <= (position := file.position()) < size:
            return rows, position
    return rows, size
