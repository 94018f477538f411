"""Read Parquet, and the Arrow files in which Hugging Face's `datasets` saves a data set."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from pyarrow import ipc, parquet

from orchestrator.config.data import Reading
from orchestrator.data.columns.choice import choose_columns
from orchestrator.data.columns.nested import is_nested
from orchestrator.data.files.streams import DECOMPRESSORS, open_bytes, read_errors
from orchestrator.data.records import ReaderItem, Record, Unit
from orchestrator.errors import InputError
from orchestrator.store.files import File

_BATCH_ROWS = 32


def read_parquet(unit: Unit, reading: Reading) -> Iterator[ReaderItem]:
    with _seekable(unit.file, b"PAR1") as stream:
        table = parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        names = table.schema_arrow.names
        columns = _columns_to_load(table.schema_arrow, unit, reading)
        batches = table.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False)
        yield from _records(unit.file, names, batches)


def read_arrow(unit: Unit, reading: Reading) -> Iterator[ReaderItem]:
    with _seekable(unit.file, b"ARROW1") as stream:
        indexed = stream.read(6) == b"ARROW1"
        stream.seek(0)
        table = ipc.open_file(stream) if indexed else ipc.open_stream(stream)
        stored = map(table.get_batch, range(table.num_record_batches)) if indexed else table
        columns = _columns_to_load(table.schema, unit, reading)
        batches = (
            batch.select(columns).slice(start, _BATCH_ROWS)
            for batch in stored
            for start in range(0, len(batch), _BATCH_ROWS)
        )
        yield from _records(unit.file, table.schema.names, batches)


def _columns_to_load(schema: pa.Schema, unit: Unit, reading: Reading) -> list[str]:
    """Choose the columns to load: all but unused ones of images, vectors and the like."""
    names = schema.names
    has_paths = any("." in name and name not in names for name in reading.columns.names())
    if unit.purpose == "predictions" or is_nested(names) or has_paths:
        return names
    try:
        choice = choose_columns(dict.fromkeys(names), reading.columns, str(unit.file), unit.purpose)
    except InputError as error:  # it holds for every row, so skipping rows is no remedy
        raise InputError(error) from None
    simple = [field.name for field in schema if _is_simple(field.type)]
    return list(dict.fromkeys(choice.names + [name for name in simple if names.count(name) == 1]))


def _is_simple(kind: pa.DataType) -> bool:
    """Tell whether a column holds numbers or texts, and so could be a slice or the source."""
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_()
    return is_number or getattr(kind, "value_type", kind) in (pa.string(), pa.large_string())


def _records(
    file: File, names: list[str], batches: Iterable[pa.RecordBatch]
) -> Iterator[ReaderItem]:
    unread = dict.fromkeys(names)  # columns that are not loaded still appear in messages
    rows = (row for batch in batches for row in batch.to_pylist())
    number = 0
    try:
        for number, row in enumerate(rows, start=1):
            yield Record(f"{file}, row {number:,}", unread | row)
    except UnicodeDecodeError:
        raise InputError(f"{file}: a text after row {number:,} is not UTF-8.") from None


@contextmanager
def _seekable(file: File, magic: bytes) -> Iterator[Any]:
    """Open a file for seeking, through a temporary copy if it is compressed as a whole.

    The `magic` bytes decide, since pandas also writes `.parquet.gz` with only columns compressed.
    """
    with read_errors(file), file.open() as stored:
        compressed = file.name.lower().endswith(tuple(DECOMPRESSORS))
        if not compressed or stored.read(len(magic)) == magic:
            stored.seek(0)
            yield stored
            return
    with tempfile.TemporaryFile() as copy, open_bytes(file) as stream:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy
