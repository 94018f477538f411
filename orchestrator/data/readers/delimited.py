"""CSV and TSV, as programs and spreadsheets write them."""

import ast
import csv
import io
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from orchestrator.config.data import Columns, Reading
from orchestrator.data import column_names as known
from orchestrator.data.column_names import family
from orchestrator.data.columns import choose
from orchestrator.data.records import (
    MAX_RECORD_CHARACTERS,
    BadRow,
    Found,
    Note,
    Purpose,
    Record,
    Unit,
    too_long,
)
from orchestrator.data.streams import Lines
from orchestrator.errors import InputError

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30  # lines
_NAME_LENGTH = 200
_LINE_END = re.compile(r"\r\n?")
# pandas and datasets write a list into a cell as Python prints it, with or without commas.
_STRING = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_LIST = re.compile(rf"\[\s*+(?:(?:{_STRING})[\s,]*+)++\]")


@dataclass(frozen=True)
class Header:
    index: int  # of its line
    delimiter: str
    certain: bool = False  # it has two known names, as no line of prose has


def read_delimited(unit: Unit, reading: Reading) -> Iterator[Found]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS + 1))
    lines = Lines(unit.file, reading.encoding, "" if reading.columns.graph else None)
    rest = iter(lines)
    first = list(islice(rest, _HEADER_WITHIN))
    if not "".join(first).strip():
        if any(line.strip() for line in rest):
            raise InputError(f"{unit.file} needs its header within {_HEADER_WITHIN} lines.")
        return
    found = find_header(first, reading.columns, unit.purpose) or _first_row(first)
    above, delimiter = found.index, found.delimiter
    header = _cells(first[above], delimiter)
    names = [header[0] or known.PANDAS_INDEX, *header[1:]]
    try:
        choice = choose(names, reading.columns, f"{unit.file}:{above + 1}", unit.purpose)
    except BadRow as error:
        raise InputError(error) from None
    if any(any(_cells(line, delimiter)) for line in first[:above]):
        yield Note(f"{unit.file}: the header is on line {above + 1}; what is above it is not read.")

    width = max(index for index, name in enumerate(header, start=1) if name)
    needed = max(names.index(name) for name in choice.source + choice.summary) + 1
    rows = _rows(chain(first[above + 1 :], rest), str(unit.file), above + 2, delimiter, len(header))
    for number, (line, text, row) in enumerate(rows):
        place = f"{unit.file}:{line}"
        if isinstance(row, BadRow):
            yield row
        elif (cells := [cell.strip() for cell in row]) == header:
            continue
        elif not any(cells):
            # That is how a table of one column writes an empty text.
            if unit.purpose != "corpus" and text.strip() == '""':
                yield Record(place, dict.fromkeys(names, ""))
        # Past the last name there may be pandas' row number, and anything else has spilt over.
        elif len(cells) < needed or (
            any(cells[width:]) and (cells[width:] != [str(number)] or len(header) == width)
        ):
            yield BadRow(
                f"{place}: the header has {width} columns, but this row has {len(cells)}. Put "
                f"double quotes around a text that holds {delimiter!r} or a line break."
            )
        else:
            fields: dict[str, Any] = dict(zip(names, cells + [""] * len(header), strict=False))
            fields |= {name: _listed(fields[name]) for name in choice.source + choice.summary}
            written = None
            if choice.graph:  # its spans count a source's spaces and line endings as written
                if f"{delimiter} " not in first[above]:
                    row = _with_spaces(text, row, delimiter)
                named = zip(names, row, strict=False)
                written = {name: own for name, own in named if isinstance(fields[name], str)}
                fields |= {name: _LINE_END.sub("\n", own.strip()) for name, own in written.items()}
            yield Record(place, fields, written)


def find_header(lines: Sequence[str], columns: Columns, purpose: Purpose) -> Header | None:
    """Find the line that names the columns best, and the delimiter with which it does."""
    sources = set(map(family, columns.source)) or known.SOURCES | known.RARER_SOURCES
    summaries = set(map(family, columns.summary)) or known.SUMMARIES | known.RARER_SUMMARIES
    needed, further = sources, summaries
    if purpose != "corpus":
        needed = set(map(family, columns.summary)) or known.OF_ANY_SUMMARY
        further = needed | sources | known.OF_ANY_SUMMARY | {*known.IDS, *known.POSITIONS}
    candidates = []
    for delimiter in _DELIMITERS:
        titles_only = True
        for index, line in enumerate(lines):
            cells = [cell for cell in _cells(line, delimiter) if cell]
            if cells and max(map(len, cells)) <= _NAME_LENGTH:
                names = set(map(family, cells))
                certain = bool(names & further) and len(names & (needed | further)) > 1
                if names & needed and (certain or titles_only):
                    # Of a title "Summary" and the name below it, the lower is the header.
                    rank = not certain, len(cells) < 2, index if len(cells) > 1 else -index
                    candidates.append((rank, Header(index, delimiter, certain)))
            # A title is one cell. Below a wider row, a lone "article" is a value and not a name.
            titles_only &= len(cells) < 2 and len(line) <= _NAME_LENGTH
    return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def _first_row(lines: Sequence[str]) -> Header:
    """Take the first row of several cells as the header, for when no column is known."""
    for index, line in enumerate(lines):
        widths = {d: sum(map(bool, _cells(line, d))) for d in _DELIMITERS}
        if max(widths.values()) > 1:
            return Header(index, max(_DELIMITERS, key=widths.__getitem__))
    return Header(next(index for index, line in enumerate(lines) if line.strip()), ",")


def _cells(line: str, delimiter: str) -> list[str]:
    row = next(csv.reader([line[: 1 << 16]], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def _rows(
    lines: Iterator[str], file: str, line: int, delimiter: str, width: int
) -> Iterator[tuple[int, str, list[str] | BadRow]]:
    """Yield each row with the line on which it starts, and its text."""
    taken: list[str] = []
    size = 0

    def recorded_lines() -> Iterator[str]:
        nonlocal size
        for text in lines:
            taken.append(text)
            if (size := size + len(text)) > MAX_RECORD_CHARACTERS:
                raise too_long(f"{file}:{line}")
            yield text

    reader = csv.reader(recorded_lines(), delimiter=delimiter, strict=True, skipinitialspace=True)
    while True:
        row: list[str] | BadRow
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            row = BadRow(
                f"{file}:{line}: a quotation mark is left open or out of place. Within a quoted "
                'text, write each " twice.'
            )
            if len(taken) > 1:  # the rows that the open quote swallowed cannot be counted
                raise InputError(row) from None
            # Many programs write TSV with no quoting, so that a text may start with a quotation.
            if delimiter == "\t" and taken[0].count("\t") == width - 1 and "after" in str(error):
                row = taken[0].split("\t")
        yield line, "".join(taken), row
        line, size = line + len(taken), 0
        taken.clear()


def _with_spaces(text: str, row: list[str], delimiter: str) -> list[str]:
    exact = next(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    return exact if [own.strip() for own in exact] == [own.strip() for own in row] else row


def _listed(cell: str) -> str | list[str]:
    if not _LIST.fullmatch(cell):
        return cell
    with suppress(ValueError):
        return json.loads(cell)
    try:
        with warnings.catch_warnings(action="ignore"):  # of unknown escapes, which stay as they are
            return [ast.literal_eval(string) for string in re.findall(_STRING, cell)]
    except (ValueError, SyntaxError):
        return cell
