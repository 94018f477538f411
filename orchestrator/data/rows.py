"""Read units as rows of examples. A bad row is an error, or is counted and skipped if so set."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import count, islice
from typing import Any

from orchestrator.config.data import Columns, Reading
from orchestrator.data.cleanup.markers import usual_tags
from orchestrator.data.columns.choice import ColumnChoice, check_source, choose_columns
from orchestrator.data.columns.column_names import listed
from orchestrator.data.columns.example_builder import ExampleBuilder, id_text
from orchestrator.data.columns.nested import flattened, values_at_paths
from orchestrator.data.example import Example
from orchestrator.data.files import file_names
from orchestrator.data.holdout import digest, source_digest
from orchestrator.data.readers import READERS
from orchestrator.data.records import BadRow, Note, Record, Unit
from orchestrator.data.tally import Tally
from orchestrator.errors import InputError

TABLE_FORMATS = ("arrow", "columns", "conllu", "csv", "json", "parquet")  # files name the columns
_MAX_NOTES = 20
_TAG_SAMPLE_ROWS = 200  # read ahead to see which markers a file uses
_SOURCE_SAMPLE_ROWS = 25  # read ahead to check the guessed source column


@dataclass(frozen=True)
class RowOptions:
    """Which rows to read, and which parts of them."""

    require_references: bool = False  # a row without one is bad
    split: str | None = None  # keep only the rows with this value in their split column
    sources: bool = True
    summaries: bool = True
    graph: str | None = None  # the column of given graphs
    keep_fields: bool = False  # keep all columns in `Row.fields`, as `graph` does too


@dataclass(frozen=True, slots=True)
class Row:
    """An example, and how its file holds it."""

    example: Example
    location: str
    keys: dict[str, str]  # the ids that its file gives it, by column
    split: str | None = None  # the value of its split column, if there is one
    choice: ColumnChoice | None = None  # None unless the file has columns
    fields: Mapping[str, Any] | None = None  # all columns as written, if they were asked for


class RowReader:
    """Run each unit's reader, choose the columns, and build an example from each record."""

    def __init__(self, reading: Reading, options: RowOptions, tally: Tally) -> None:
        self.reading, self.options, self.tally = reading, options, tally
        self._is_source_checked = False
        self._row_numbers = count(1)  # of bad rows too, so that a repair changes no other row's id

    def read(self, units: Sequence[Unit]) -> Iterator[Row]:
        for unit in units:
            yield from self._read_unit(replace(unit, is_whole_split=len(units) == 1))

    def _read_unit(self, unit: Unit) -> Iterator[Row]:
        reading = self._reading_for(unit)
        builder = ExampleBuilder(reading, self.tally, unit, cache(partial(self._usual_tags, unit)))
        header, choice = None, ColumnChoice()
        for item in READERS[unit.format](unit, reading):
            if isinstance(item, Note):
                self._note(item.text)
                continue
            number, split = next(self._row_numbers), None
            try:
                if isinstance(item, BadRow):
                    raise item
                record = _flatten(item, reading.columns)
                if record.fields.keys() != header:  # JSON records need not all have the same keys
                    choice, header = self._choose(record, reading, unit), record.fields.keys()
                split = _split_of(record, choice)
                if self.options.split in (None, split):
                    example = builder.build(record, choice, number)
                    self._check_has_summary(example, record, choice)
                    yield Row(
                        example,
                        record.location,
                        keys=_keys_of(record, choice),
                        split=split,
                        choice=choice if unit.format in TABLE_FORMATS else None,
                        fields=self._kept_fields(record),
                    )
            except BadRow as bad_row:
                if not reading.skip_bad_rows:
                    raise _with_remedy(bad_row, number, unit) from None
                # A row too bad to name its split is counted once, with the training data.
                if split or self.options.split in (None, "train"):
                    self.tally.skip(bad_row)

    def _reading_for(self, unit: Unit) -> Reading:
        if unit.format not in TABLE_FORMATS:  # the reader names the fields, so no setting applies
            return replace(self.reading, columns=Columns(), source_list=None, summary_list=None)
        columns = replace(self.reading.columns, graph=self.options.graph)
        return replace(self.reading, columns=columns)

    def _usual_tags(self, unit: Unit) -> set[str]:
        """Read ahead to find the tags that most of the unit's summaries have."""
        lenient = replace(self.reading, markers="keep", skip_bad_rows=True)
        rows = RowReader(lenient, RowOptions(sources=False), Tally())._read_unit(unit)
        first_rows = islice(rows, _TAG_SAMPLE_ROWS)
        return usual_tags(text for row in first_rows for text in row.example.summaries)

    def _choose(self, record: Record, reading: Reading, unit: Unit) -> ColumnChoice:
        choice = choose_columns(record.fields, reading.columns, record.location, unit.purpose)
        is_guess = unit.format in TABLE_FORMATS and choice.source and not reading.columns.source
        if is_guess and self.options.sources and not self._is_source_checked:
            self._is_source_checked = True
            check_source(record, _first_records(unit, reading), choice)
        return replace(
            choice,
            source=choice.source if self.options.sources else [],
            summary=choice.summary if self.options.summaries else [],
        )

    def _check_has_summary(self, example: Example, record: Record, choice: ColumnChoice) -> None:
        if example.summaries or not self.options.summaries:
            return
        lacks_column, remedy = not choice.summary, ""
        if lacks_column:
            remedy = f" {listed(list(record.fields))} data.columns.summary can name one."
        if self.options.require_references:
            message = f"{record.location}: this example has no summary to learn from.{remedy}"
            raise BadRow(message, "no summary", blames_columns=lacks_column)
        if lacks_column and len(record.fields) > len(choice.names):
            self._note(f"No column is known to hold summaries.{remedy}")

    def _kept_fields(self, record: Record) -> dict[str, Any] | None:
        if self.options.graph or self.options.keep_fields:
            return record.fields | (record.verbatim or {})
        return None

    def _note(self, text: str) -> None:
        if len(self.tally.notes) < _MAX_NOTES:
            self.tally.notes[text] = None


def _flatten(record: Record, columns: Columns) -> Record:
    fields = flattened(record.fields) | values_at_paths(record.fields, columns.names())
    return Record(record.location, fields, record.verbatim)


def _first_records(unit: Unit, reading: Reading) -> Iterator[Record]:
    for item in islice(READERS[unit.format](unit, reading), _SOURCE_SAMPLE_ROWS):
        if isinstance(item, Record):
            yield _flatten(item, reading.columns)


def _with_remedy(bad_row: BadRow, number: int, unit: Unit) -> InputError:
    """Turn a bad row into the error that stops the reading, with a remedy if there is one."""
    has_text_suffix = file_names.suffix(unit.file.name) in file_names.TEXT_SUFFIXES
    if number == 1 and has_text_suffix and unit.format in TABLE_FORMATS:
        plain = "text" if unit.purpose == "corpus" else "lines"
        return InputError(f"{bad_row} If the file is plain text, set data.format to {plain}.")
    # Skipping does not help if each row has a partner in another file, or all rows are as bad.
    if unit.purpose != "corpus" or (number == 1 and bad_row.blames_columns):
        return InputError(bad_row)
    return InputError(f"{bad_row} To leave such rows out, set data.skip_bad_rows to true.")


def _keys_of(record: Record, choice: ColumnChoice) -> dict[str, str]:
    keys = {}
    for column in choice.keys:
        value = record.fields[column]
        if not isinstance(value, dict | list) and (key := id_text(value, record.location)):
            keys[column] = key
    return keys


def _split_of(record: Record, choice: ColumnChoice) -> str | None:
    if not choice.split:
        return None
    cell = record.fields[choice.split]
    return file_names.split_named("" if cell is None else str(cell)) or "unnamed"


def sample_rows(read: Callable[[Tally], Iterable[Row]], size: int, tally: Tally) -> Iterator[Row]:
    """Yield the `size` rows with the lowest hashes, in the order of the corpus.

    A larger sample thus contains a smaller one. The rows are read twice, so that no text is held.
    """
    hashes = ((_sample_hash(row), index) for index, row in enumerate(read(Tally())))
    chosen = {index for _, index in heapq.nsmallest(size, hashes)}
    return (row for index, row in enumerate(read(tally)) if index in chosen)


def _sample_hash(row: Row) -> int:
    """Hash the texts and not the id, which may be a row number that sorting would change."""
    references = " ".join(" ".join(row.example.summaries).lower().split())
    return digest(f"sample {source_digest(row.example)} {references}".encode())
