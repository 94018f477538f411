"""Read JSON Lines, JSON arrays, indented objects one after another, and tables in one object.

The standard library parses each record, and `_Scanner` only steps from one record to the next.
ijson cannot replace it: it rejects the NaN that Python writes and raw tabs within strings, gives
no line numbers, and its fast backend silently turns a lone surrogate into "?".
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, TextIO

from orchestrator.config.data import Reading
from orchestrator.data.files.file_names import suffix
from orchestrator.data.files.streams import Lines, head, open_text
from orchestrator.data.readers.json_tables import WRAPPERS, table_rows
from orchestrator.data.records import (
    MAX_RECORD_CHARACTERS,
    BadRow,
    Purpose,
    ReaderItem,
    Record,
    Unit,
    too_long,
)
from orchestrator.errors import InputError

_CHUNK = 1 << 18
_END_OF_FILE = ""
_SPACE_AND_COMMAS = re.compile(r"[\s,]*")
MAX_TABLE_CHARACTERS = 500_000_000  # of a table in one object, which cannot be streamed
# These are matched against the start of a file.
_ARRAY = re.compile(
    rf'\s*(?:(\{{\s*"(?:{"|".join(WRAPPERS)})"\s*:\s*)(?=\[\s*\{{))?\[', re.IGNORECASE
)
_INDENTED = re.compile(r"\s*\{[ \t]*\n")
_OBJECT_OF_CONTAINERS = re.compile(r'\s*\{\s*"[^"]*"\s*:\s*[\[{]')
_LINES_OF_LISTS = re.compile(r"\s*\[.*\][ \t]*\n\s*\[")


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build an object, and mark a repeated key, of which `json` silently keeps the last value."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        fields = _ObjectWithRepeat(fields)
        fields.key = Counter(key for key, _ in pairs).most_common(1)[0][0]
    return fields


class _ObjectWithRepeat(dict):
    """An object in which `key` occurs more than once."""

    key: str


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_build_object)


def read_json(unit: Unit, reading: Reading) -> Iterator[ReaderItem]:
    start = head(unit.file, reading.encoding)
    is_list_per_line = unit.purpose != "corpus" and _LINES_OF_LISTS.match(start)
    array = None if is_list_per_line or unit.format == "columns" else _ARRAY.match(start)
    if array:
        with open_text(unit.file, reading.encoding) as text:
            scanner = _Scanner(unit, text)
            scanner.skip(array.end())
            yield from scanner.records(until="]")
            scanner.check_array_end(wrapped=bool(array[1]))
    elif (rows := _read_table(unit, reading, start)) is not None:
        for number, row in enumerate(rows, start=1):
            yield _record(f"{unit.file}, row {number:,}", row, unit.purpose)
    elif _INDENTED.match(start):
        with open_text(unit.file, reading.encoding) as text:
            yield from _Scanner(unit, text).records(until=_END_OF_FILE)
    else:
        yield from _read_json_lines(Lines(unit.file, reading.encoding), unit.purpose)


def _read_table(unit: Unit, reading: Reading, start: str) -> list[Any] | None:
    """Read the rows, if the file is one object that holds a whole table."""
    may_be_one = suffix(unit.file.name) in ("json", "") and reading.format != "jsonl"
    if not (may_be_one or unit.format == "columns") or not start.lstrip().startswith("{"):
        return None
    limit = MAX_TABLE_CHARACTERS if _OBJECT_OF_CONTAINERS.match(start) else MAX_RECORD_CHARACTERS
    with open_text(unit.file, reading.encoding) as text:
        table = _Scanner(unit, text, limit).only_value()
    return table_rows(table, unit, reading) if type(table) is dict else None


def _read_json_lines(lines: Lines, purpose: Purpose) -> Iterator[ReaderItem]:
    for line in lines:
        # Files joined end to end have a byte-order mark at each seam.
        if not (text := line.lstrip("\ufeff").strip()):
            continue
        try:
            value = _DECODER.decode(text)
        except (ValueError, RecursionError) as error:
            yield _broken(lines.location, error)
        else:
            yield _record(lines.location, value, purpose)


class _Scanner:
    """Decode JSON values one by one from a text that may exceed memory, even on a single line."""

    def __init__(self, unit: Unit, text: TextIO, limit: int = MAX_RECORD_CHARACTERS) -> None:
        self.file, self.purpose, self.text, self.limit = unit.file, unit.purpose, text, limit
        self.buffer, self.position, self.line = text.read(_CHUNK), 0, 1

    def records(self, until: str) -> Iterator[ReaderItem]:
        number = 0
        while self._next_character() not in (until, _END_OF_FILE):
            number += 1
            location = f"{self.file}:{self.line} (record {number:,})"
            yield _record(location, self._next_value(), self.purpose)

    def only_value(self) -> Any:
        """Read the first value, or None if it is broken or another follows."""
        self._next_character()
        try:
            value = self._decode()
        except BadRow:
            return None
        return None if self._next_character() else value

    def check_array_end(self, *, wrapped: bool) -> None:
        """Check that the file ends after the array. If an object wraps it, metadata may follow."""
        self._expect("]")
        while wrapped and self._next_character() == '"':
            key = self._next_value()
            self._expect(":")
            self._next_character()
            value = self._next_value()
            if isinstance(value, list) and dict in map(type, value):
                raise InputError(f"{self.file}: {key!r} holds further rows. Keep one array.")
        if wrapped:
            self._expect("}")
        self._expect(_END_OF_FILE)

    def _expect(self, expected: str) -> None:
        if (character := self._next_character()) != expected:
            problem = "more follows the array" if character else "the file is cut off"
            raise InputError(
                f"{self.file}:{self.line}: {problem}. It should hold one whole JSON array of "
                "objects, or one object on each line."
            )
        self.skip(1)

    def _next_value(self) -> Any:
        try:
            return self._decode()
        except BadRow as row:  # nothing says where the next record starts, so none can be skipped
            raise InputError(row) from None

    def skip(self, characters: int) -> None:
        self.line += self.buffer.count("\n", self.position, self.position + characters)
        self.position = min(self.position + characters, len(self.buffer))

    def _next_character(self) -> str:
        """Skip white space and commas, and peek at the character after them."""
        while True:
            self.skip(len(_SPACE_AND_COMMAS.match(self.buffer, self.position)[0]))  # type: ignore[index]
            if self.position < len(self.buffer) or not self._read_more():
                return self.buffer[self.position : self.position + 1]

    def _read_more(self) -> bool:
        """Drop the consumed text, and at least double the rest. Return False at the end."""
        rest = self.buffer[self.position :]
        if len(rest) > self.limit:
            raise too_long(f"{self.file}:{self.line}", self.limit)
        self.buffer, self.position = rest + self.text.read(max(len(rest), _CHUNK)), 0
        return len(self.buffer) > len(rest)

    def _decode(self) -> Any:
        """Decode the next value, and read on for as long as the buffer may have cut it off."""
        while True:
            try:
                value, end = _DECODER.raw_decode(self.buffer, self.position)
                self.skip(end - self.position)
                return value
            except json.JSONDecodeError as error:
                line = self.line + self.buffer.count("\n", self.position, error.pos)
                may_be_cut_off = "Unterminated" in error.msg or error.pos > len(self.buffer) - 16
                if not may_be_cut_off or not self._read_more():
                    raise _broken(f"{self.file}:{line}", error) from None
            except (ValueError, RecursionError) as error:
                raise _broken(f"{self.file}:{self.line}", error) from None


def _broken(location: str, error: Exception) -> BadRow:
    problem = "it is nested too deeply" if isinstance(error, RecursionError) else error
    if isinstance(error, json.JSONDecodeError):
        excerpt = error.doc[error.pos : error.pos + 20]
        problem = f"{error.msg.removesuffix(' at')} at {repr(excerpt) if excerpt else 'its end'}"
    return BadRow(f"{location}: this is not valid JSON: {problem}. Repair it.", "broken JSON")


def _record(location: str, value: Any, purpose: Purpose) -> ReaderItem:
    """Make a record of a JSON value. A file of summaries may also hold bare texts or lists."""
    if purpose != "corpus":
        if isinstance(value, list) and value and isinstance(value[0], dict):
            value = value[0]  # transformers' pipeline gives each input a list, the best first
        elif isinstance(value, str | list):
            value = {"reference" if purpose == "references" else "prediction": value}
    if not isinstance(value, dict):
        example = '{"text": "…", "summary": "…"}'
        return BadRow(f"{location}: a record must be a JSON object, such as {example}.")
    if isinstance(value, _ObjectWithRepeat):
        return BadRow(f"{location}: the key {value.key!r} occurs twice. Keep one.")
    return Record(location, value)
