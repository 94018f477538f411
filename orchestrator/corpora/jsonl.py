"""JSON Lines, plain or compressed."""

import io
import json
from collections.abc import Iterator

from orchestrator.corpora.example import Example
from orchestrator.corpora.source import Columns
from orchestrator.errors import InputError
from orchestrator.storage.files import file_system


def read_jsonl(location: str, columns: Columns, numbers: Iterator[str]) -> Iterator[Example]:
    system, path = file_system(location)
    with io.BufferedReader(system.open_input_stream(path)) as file:
        for number, line in enumerate(file, start=1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
                documents = record[columns.source or "documents"]
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(
                    f"{location}:{number}: not a record with documents: {error}."
                ) from None
            summaries = record.get(columns.summary or "summaries", [])
            name = str(record.get(columns.id or "id", next(numbers)))
            yield Example(name, _texts(documents), _texts(summaries))


def _texts(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value
