"""JSON Lines, JSON arrays, indented objects one after another, and tables in one object."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, TextIO

from orchestrator.config.data import Reading
from orchestrator.data.names import suffix
from orchestrator.data.readers.json_tables import WRAPPERS, rows_of
from orchestrator.data.records import (
    MAX_RECORD_CHARACTERS,
    BadRow,
    Found,
    Purpose,
    Record,
    Unit,
    too_long,
)
from orchestrator.data.streams import Lines, head, open_text
from orchestrator.errors import InputError

_CHUNK = 1 << 18
_BETWEEN = re.compile(r"[\s,]*")
MAX_TABLE_CHARACTERS = 500_000_000  # of a table in one object, which cannot be streamed
_ARRAY = re.compile(
    rf'\s*(?:(\{{\s*"(?:{"|".join(WRAPPERS)})"\s*:\s*)(?=\[\s*\{{))?\[', re.IGNORECASE
)
_INDENTED = re.compile(r"\s*\{[ \t]*\n")
_OF_CONTAINERS = re.compile(r'\s*\{\s*"[^"]*"\s*:\s*[\[{]')
_LINES_OF_LISTS = re.compile(r"\s*\[.*\][ \t]*\n\s*\[")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build an object, and mark a repeated key, of which `json` silently keeps the last value."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        fields = _Repeating(fields)
        fields.key = Counter(key for key, _ in pairs).most_common(1)[0][0]
    return fields


class _Repeating(dict):
    key: str


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_object)


def read_json(unit: Unit, reading: Reading) -> Iterator[Found]:
    start = head(unit.file, reading.encoding)
    of_lists = unit.purpose != "corpus" and _LINES_OF_LISTS.match(start)
    array = None if of_lists or unit.format == "columns" else _ARRAY.match(start)
    if not array and (rows := _table(unit, reading, start)) is not None:
        for number, row in enumerate(rows, start=1):
            yield _record(f"{unit.file}, row {number:,}", row, unit.purpose)
    elif not array and not _INDENTED.match(start):
        yield from _by_lines(Lines(unit.file, reading.encoding), unit.purpose)
    else:
        with open_text(unit.file, reading.encoding) as text:
            values = _Values(unit, text)
            if array:
                values.skip(array.end())
            yield from values.until("]" if array else "")
            if array:
                values.end(wrapped=bool(array[1]))


def _table(unit: Unit, reading: Reading, start: str) -> list[Any] | None:
    """Read the rows, if the file is one object that holds a whole table."""
    may_be_one = suffix(unit.file.name) in ("json", "") and reading.format != "jsonl"
    if not (may_be_one or unit.format == "columns") or not start.lstrip().startswith("{"):
        return None
    limit = MAX_TABLE_CHARACTERS if _OF_CONTAINERS.match(start) else MAX_RECORD_CHARACTERS
    with open_text(unit.file, reading.encoding) as text:
        table = _Values(unit, text, limit).only()
    return rows_of(table, unit, reading) if type(table) is dict else None


def _by_lines(lines: Lines, purpose: Purpose) -> Iterator[Found]:
    for line in lines:
        # Files joined end to end have a byte-order mark at each seam.
        if not (text := line.lstrip("\ufeff").strip()):
            continue
        try:
            value = _DECODER.decode(text)
        except (ValueError, RecursionError) as error:
            yield _broken(lines.place, error)
        else:
            yield _record(lines.place, value, purpose)


class _Values:
    """The values of a text that may be larger than memory, and all on one line."""

    def __init__(self, unit: Unit, text: TextIO, limit: int = MAX_RECORD_CHARACTERS) -> None:
        self.file, self.purpose, self.text, self.limit = unit.file, unit.purpose, text, limit
        self.buffer, self.at, self.line = text.read(_CHUNK), 0, 1

    def until(self, closing: str) -> Iterator[Found]:
        number = 0
        while self._next_character() not in (closing, ""):
            number += 1
            place = f"{self.file}:{self.line} (record {number:,})"
            yield _record(place, self._next_value(), self.purpose)

    def only(self) -> Any:
        """Read the first value, or None if it is broken or another follows."""
        self._next_character()
        try:
            value = self._decode()
        except BadRow:
            return None
        return None if self._next_character() else value

    def end(self, *, wrapped: bool) -> None:
        """Check what follows the array: in an object, further keys about the whole may."""
        self._expect("]")
        while wrapped and self._next_character() == '"':
            key = self._next_value()
            self._expect(":")
            self._next_character()
            if isinstance(value := self._next_value(), list) and dict in map(type, value):
                raise InputError(f"{self.file}: {key!r} holds further rows. Keep one array.")
        for expected in ("}", "") if wrapped else ("",):
            self._expect(expected)

    def _expect(self, expected: str) -> None:
        if (found := self._next_character()) != expected:
            problem = "more follows the array" if found else "the file is cut off"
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
        self.line += self.buffer.count("\n", self.at, self.at + characters)
        self.at = min(self.at + characters, len(self.buffer))

    def _next_character(self) -> str:
        while True:
            self.skip(len(_BETWEEN.match(self.buffer, self.at)[0]))  # type: ignore[index]
            if self.at < len(self.buffer) or not self._more():
                return self.buffer[self.at : self.at + 1]

    def _more(self) -> bool:
        rest = self.buffer[self.at :]
        if len(rest) > self.limit:
            raise too_long(f"{self.file}:{self.line}", self.limit)
        self.buffer, self.at = rest + self.text.read(max(len(rest), _CHUNK)), 0
        return len(self.buffer) > len(rest)

    def _decode(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self.buffer, self.at)
                self.skip(end - self.at)
                return value
            except json.JSONDecodeError as error:
                line = self.line + self.buffer.count("\n", self.at, error.pos)
                cut = "Unterminated" in error.msg or error.pos > len(self.buffer) - 16
                if not cut or not self._more():
                    raise _broken(f"{self.file}:{line}", error) from None
            except (ValueError, RecursionError) as error:
                raise _broken(f"{self.file}:{self.line}", error) from None


def _broken(place: str, error: Exception) -> BadRow:
    problem = "it is nested too deeply" if isinstance(error, RecursionError) else error
    if isinstance(error, json.JSONDecodeError):
        found = error.doc[error.pos : error.pos + 20]
        problem = f"{error.msg.removesuffix(' at')} at {repr(found) if found else 'its end'}"
    return BadRow(f"{place}: this is not valid JSON: {problem}. Repair it.", "broken JSON")


def _record(place: str, value: Any, purpose: Purpose) -> Found:
    if purpose != "corpus":
        if isinstance(value, list) and value and isinstance(value[0], dict):
            value = value[0]  # transformers' pipeline gives each input a list, the best first
        elif isinstance(value, str | list):
            value = {"reference" if purpose == "references" else "prediction": value}
    if not isinstance(value, dict):
        example = '{"text": "…", "summary": "…"}'
        return BadRow(f"{place}: a record must be a JSON object, such as {example}.")
    if isinstance(value, _Repeating):
        return BadRow(f"{place}: the key {value.key!r} occurs twice. Keep one.")
    return Record(place, value)
