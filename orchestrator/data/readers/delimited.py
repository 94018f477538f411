"""Read CSV and TSV, as programs and spreadsheets write them."""

import ast
import csv
import io
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Any

from orchestrator.config.data import Columns, Reading
from orchestrator.data.columns import column_names
from orchestrator.data.columns.choice import choose_columns
from orchestrator.data.columns.column_names import family
from orchestrator.data.files.streams import Lines
from orchestrator.data.records import (
    MAX_RECORD_CHARACTERS,
    BadRow,
    Note,
    Purpose,
    ReaderItem,
    Record,
    Unit,
    too_long,
)
from orchestrator.errors import InputError

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30  # lines
_MAX_NAME_LENGTH = 200
_LINE_END = re.compile(r"\r\n?")
# pandas and datasets write a list into a cell as Python prints it, with or without commas.
_STRING = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_LIST = re.compile(rf"\[\s*+(?:(?:{_STRING})[\s,]*+)++\]")


@dataclass(frozen=True)
class Header:
    index: int  # of its line
    delimiter: str
    is_certain: bool = False  # it has two usual column names, as no line of prose has


@dataclass(frozen=True, slots=True)
class _ParsedRow:
    line: int  # on which it starts
    text: str  # as the file has it
    cells: list[str]


def read_delimited(unit: Unit, reading: Reading) -> Iterator[ReaderItem]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS + 1))
    newline = "" if reading.columns.graph else None  # a graph's spans count the line endings
    lines = Lines(unit.file, reading.encoding, newline)
    rest = iter(lines)
    first = list(islice(rest, _HEADER_WITHIN))
    if not "".join(first).strip():
        if any(line.strip() for line in rest):
            raise InputError(f"{unit.file} needs its header within {_HEADER_WITHIN} lines.")
        return
    header = find_header(first, reading.columns, unit.purpose) or _first_row(first)
    header_line, delimiter = header.index + 1, header.delimiter
    header_cells = _cells(first[header.index], delimiter)
    names = [header_cells[0] or column_names.PANDAS_INDEX, *header_cells[1:]]
    try:
        choice = choose_columns(names, reading.columns, f"{unit.file}:{header_line}", unit.purpose)
    except BadRow as error:  # it holds for every row, so skipping rows is no remedy
        raise InputError(error) from None
    if any(any(_cells(line, delimiter)) for line in first[: header.index]):
        yield Note(
            f"{unit.file}: the header is on line {header_line}; what is above it is not read."
        )

    text_columns = choice.source + choice.summary
    min_width = max(names.index(name) for name in text_columns) + 1
    width = max(number for number, name in enumerate(header_cells, start=1) if name)
    pads_delimiters = f"{delimiter} " in first[header.index]
    body = chain(first[header_line:], rest)
    rows = _parse_rows(body, str(unit.file), header_line + 1, delimiter, len(names))
    for index, row in enumerate(rows):
        if isinstance(row, BadRow):
            yield row
            continue
        location, cells = f"{unit.file}:{row.line}", [cell.strip() for cell in row.cells]
        if cells == header_cells:  # files that are joined end to end repeat it
            continue
        if not any(cells):
            # That is how a table of one column writes an empty text.
            if unit.purpose != "corpus" and row.text.strip() == '""':
                yield Record(location, dict.fromkeys(names, ""))
            continue
        # Past the last name there may be pandas' row number, and anything else has spilt over.
        surplus = cells[width:]
        is_row_number = len(names) > width and surplus == [str(index)]
        if len(cells) < min_width or (any(surplus) and not is_row_number):
            yield BadRow(
                f"{location}: the header has {width} columns, but this row has {len(cells)}. Put "
                f"double quotes around a text that holds {delimiter!r} or a line break."
            )
            continue
        fields: dict[str, Any] = dict(zip(names, chain(cells, repeat("")), strict=False))
        fields |= {name: _parse_list(fields[name]) for name in text_columns}
        if choice.graph:
            exact_cells = row.cells if pads_delimiters else _with_leading_spaces(row, delimiter)
            yield _verbatim_record(location, fields, dict(zip(names, exact_cells, strict=False)))
        else:
            yield Record(location, fields)


def _verbatim_record(location: str, fields: dict[str, Any], cells: dict[str, str]) -> Record:
    """Keep the texts as written too, since a graph's spans count their spaces and line endings."""
    verbatim = {name: cell for name, cell in cells.items() if isinstance(fields[name], str)}
    tidied = {name: _LINE_END.sub("\n", cell.strip()) for name, cell in verbatim.items()}
    return Record(location, fields | tidied, verbatim)


def find_header(lines: Sequence[str], columns: Columns, purpose: Purpose) -> Header | None:
    """Find the line that names the columns best, and the delimiter with which it does."""
    sources = set(map(family, columns.source)) or column_names.ANY_SOURCE
    summaries = (
        set(map(family, columns.summary)) or column_names.SUMMARIES | column_names.RARER_SUMMARIES
    )
    required, supporting = sources, summaries
    if purpose != "corpus":
        required = set(map(family, columns.summary)) or column_names.ANY_SUMMARY
        supporting = (
            required
            | sources
            | column_names.ANY_SUMMARY
            | {*column_names.IDS, *column_names.POSSIBLE_IDS}
        )
    candidates = []
    for delimiter in _DELIMITERS:
        titles_only = True
        for index, line in enumerate(lines):
            cells = [cell for cell in _cells(line, delimiter) if cell]
            if cells and max(map(len, cells)) <= _MAX_NAME_LENGTH:
                names = set(map(family, cells))
                is_certain = bool(names & supporting) and len(names & (required | supporting)) > 1
                if names & required and (is_certain or titles_only):
                    # Of a title "Summary" and the name below it, the lower is the header.
                    is_one_cell = len(cells) == 1
                    rank = not is_certain, is_one_cell, -index if is_one_cell else index
                    candidates.append((rank, Header(index, delimiter, is_certain)))
            # A title is one cell. Below a wider row, a lone "article" is a value and not a name.
            titles_only &= len(cells) < 2 and len(line) <= _MAX_NAME_LENGTH
    return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def _first_row(lines: Sequence[str]) -> Header:
    """Take the first row of several cells as the header, for when no column is column_names."""
    for index, line in enumerate(lines):
        widths = {delimiter: sum(map(bool, _cells(line, delimiter))) for delimiter in _DELIMITERS}
        if max(widths.values()) > 1:
            return Header(index, max(_DELIMITERS, key=widths.__getitem__))
    return Header(next(index for index, line in enumerate(lines) if line.strip()), ",")


def _cells(line: str, delimiter: str) -> list[str]:
    row = next(csv.reader([line[: 1 << 16]], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def _parse_rows(
    lines: Iterator[str], file: str, line: int, delimiter: str, width: int
) -> Iterator[_ParsedRow | BadRow]:
    """Parse the rows below the header, of which the first starts on `line`."""
    taken: list[str] = []  # the lines of the current row
    size = 0

    def recorded_lines() -> Iterator[str]:
        nonlocal size
        for text in lines:
            taken.append(text)
            size += len(text)
            if size > MAX_RECORD_CHARACTERS:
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
        yield row if isinstance(row, BadRow) else _ParsedRow(line, "".join(taken), row)
        line, size = line + len(taken), 0
        taken.clear()


def _with_leading_spaces(row: _ParsedRow, delimiter: str) -> list[str]:
    """Parse a row again with each cell's leading spaces, unless that changes the cells."""
    exact = next(csv.reader(io.StringIO(row.text, newline=""), delimiter=delimiter))
    is_same = [cell.strip() for cell in exact] == [cell.strip() for cell in row.cells]
    return exact if is_same else row.cells


def _parse_list(cell: str) -> str | list[str]:
    """Parse a cell that holds a printed list of texts. Return any other cell as it is."""
    if not _LIST.fullmatch(cell):
        return cell
    with suppress(ValueError):
        return json.loads(cell)
    try:
        with warnings.catch_warnings(action="ignore"):  # of unknown escapes, which stay as they are
            return [ast.literal_eval(string) for string in re.findall(_STRING, cell)]
    except (ValueError, SyntaxError):
        return cell
