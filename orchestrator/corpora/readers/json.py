"""JSON Lines, JSON arrays, and indented objects one after another."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, TextIO

from orchestrator.corpora.records import (
    MAX_RECORD_CHARACTERS,
    BadRow,
    Found,
    Record,
    Unit,
    too_long,
)
from orchestrator.corpora.source import Reading
from orchestrator.corpora.streams import Lines, head, open_text, undecodable
from orchestrator.errors import InputError
from orchestrator.storage.files import File

_CHUNK = 1 << 18
_BETWEEN = re.compile(r"[\s,]*")
# `{"data": [{…`, as some programs wrap their array. A record's own list of objects looks the same,
# so the name must be one that says so.
_ARRAY = re.compile(r'\s*(\{\s*"(?:data|examples|items|records|rows)"\s*:\s*)?\[', re.IGNORECASE)
_INDENTED = re.compile(r"\s*\{[ \t]*\n")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Where a key is repeated, `json` alone would keep the last value without a word."""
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
    if not (array := _ARRAY.match(start)) and not _INDENTED.match(start):
        yield from _by_lines(Lines(unit.file, reading.encoding))
        return
    with open_text(unit.file, reading.encoding) as text:
        values = _Values(unit.file, text)
        if array:
            values.skip(array.end())
        yield from values.until("]" if array else "")
        if array:
            values.end("]}" if array[1] else "]")


def _by_lines(lines: Lines) -> Iterator[Found]:
    for line in lines:
        # Files joined end to end have a byte-order mark at each seam.
        if not (text := line.lstrip("\ufeff").strip()):
            continue
        try:
            value = _DECODER.decode(text)
        except (ValueError, RecursionError) as error:
            yield undecodable(lines.file, lines.number, line) or _broken(lines.place, error)
        else:
            yield undecodable(lines.file, lines.number, line) or _record(lines.place, value)


class _Values:
    """The values of a text that may be larger than memory, and all on one line."""

    def __init__(self, file: File, text: TextIO) -> None:
        self.file, self.text = file, text
        self.buffer, self.at, self.line = text.read(_CHUNK), 0, 1

    def until(self, closing: str) -> Iterator[Found]:
        number = 0
        while self._next_character() not in (closing, ""):
            number += 1
            value, end = self._decode()
            fault = undecodable(self.file, self.line, self.buffer[self.at : end])
            yield fault or _record(f"{self.file}:{self.line} (record {number:,})", value)
            self.skip(end - self.at)

    def end(self, closings: str) -> None:
        for expected in (*closings, ""):
            if (found := self._next_character()) != expected:
                problem = "more follows the array" if found else "the file is cut off"
                raise InputError(
                    f"{self.file}:{self.line}: {problem}. It should hold one whole JSON array of "
                    "objects, or one object on each line."
                )
            self.skip(1)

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
        if len(rest) > MAX_RECORD_CHARACTERS:
            raise too_long(f"{self.file}:{self.line}")
        self.buffer, self.at = rest + self.text.read(max(len(rest), _CHUNK)), 0
        return len(self.buffer) > len(rest)

    def _decode(self) -> tuple[Any, int]:
        while True:
            try:
                return _DECODER.raw_decode(self.buffer, self.at)
            except json.JSONDecodeError as error:
                line = self.line + self.buffer.count("\n", self.at, error.pos)
                cut = "Unterminated" in error.msg or error.pos > len(self.buffer) - 16
                if not cut or not self._more():
                    # Nothing says where the next record starts, so this one cannot be skipped.
                    raise InputError(_broken(f"{self.file}:{line}", error)) from None
            except (ValueError, RecursionError) as error:
                raise InputError(_broken(f"{self.file}:{self.line}", error)) from None


def _broken(place: str, error: Exception) -> BadRow:
    problem = "it is nested too deeply" if isinstance(error, RecursionError) else error
    if isinstance(error, json.JSONDecodeError):
        found = error.doc[error.pos : error.pos + 20]
        problem = f"{error.msg.removesuffix(' at')} at {repr(found) if found else 'its end'}"
    return BadRow(f"{place}: this is not valid JSON: {problem}. Repair it.", "broken JSON")


def _record(place: str, value: Any) -> Found:
    if not isinstance(value, dict):
        example = '{"text": "…", "summary": "…"}'
        return BadRow(f"{place}: a record must be a JSON object, such as {example}.")
    if isinstance(value, _Repeating):
        return BadRow(f"{place}: the key {value.key!r} occurs twice. Keep one.")
    return Record(place, value)
