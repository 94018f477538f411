"""Units to examples, with bad rows refused or, if the user chose so, counted and skipped."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import count, islice
from typing import Any

from orchestrator.config.data import Columns, Reading
from orchestrator.data import names
from orchestrator.data.column_names import listed
from orchestrator.data.columns import Choice, choose
from orchestrator.data.example import Example
from orchestrator.data.markers import usual_tags
from orchestrator.data.nested import at_paths, flattened
from orchestrator.data.readers import READERS
from orchestrator.data.records import BadRow, Note, Record, Unit
from orchestrator.data.source_check import check_source
from orchestrator.data.tally import Tally
from orchestrator.data.values import Values, name_of
from orchestrator.errors import InputError

WITH_COLUMNS = ("arrow", "columns", "conllu", "csv", "json", "parquet")
_MAX_NOTES = 20
_SAMPLE = 200  # rows of a file, which show the markers that it uses
_SOURCE_SAMPLE = 25  # rows, which show whether the column of sources is the right one


@dataclass(frozen=True)
class Wanted:
    references: bool = False  # whether a row without one is bad
    split: str | None = None  # what its split column must say
    sources: bool = True
    summaries: bool = True
    graph: str | None = None  # the column of given graphs
    fields: bool = False  # whether rows keep all their columns, as they do for graphs


@dataclass(frozen=True, slots=True)
class Row:
    example: Example
    place: str
    keys: dict[str, str]  # the ids that its file gives it, by column
    split: str | None = None  # what its split column says, if there is one
    choice: Choice | None = None  # where the file has columns
    fields: Mapping[str, Any] | None = None  # as the file has them, if they are wanted


class Rows:
    def __init__(self, reading: Reading, wanted: Wanted, tally: Tally) -> None:
        self.reading, self.wanted, self.tally = reading, wanted, tally
        self.is_source_checked = False
        self.numbers = count(1)  # of bad rows too, so that a repair changes no other row's id

    def read(self, units: Sequence[Unit]) -> Iterator[Row]:
        for unit in units:
            yield from self._of_unit(replace(unit, alone=len(units) == 1))

    def _usual_tags(self, unit: Unit) -> set[str]:
        lenient = replace(self.reading, markers="keep", skip_bad_rows=True)
        rows = Rows(lenient, Wanted(sources=False), Tally())._of_unit(unit)
        return usual_tags(text for row in islice(rows, _SAMPLE) for text in row.example.summaries)

    def _of_unit(self, unit: Unit) -> Iterator[Row]:
        reading, has_columns = self.reading, unit.format in WITH_COLUMNS
        reading = replace(reading, columns=replace(reading.columns, graph=self.wanted.graph))
        if not has_columns:  # the reader names its own fields
            reading = replace(reading, columns=Columns(), source_list=None, summary_list=None)
        values = Values(reading, self.tally, unit, cache(partial(self._usual_tags, unit)))
        names, choice = None, Choice()
        for record in READERS[unit.format](unit, reading):
            if isinstance(record, Note):
                self._note(record.text)
                continue
            number, split = next(self.numbers), None
            try:
                if isinstance(record, BadRow):
                    raise record
                record = _flat(record, reading.columns)
                if record.fields.keys() != names:
                    choice, names = self._choose(record, reading, unit), record.fields.keys()
                split = _split(record, choice)
                if self.wanted.split in (None, split):
                    example = values.example(record, choice, number)
                    self._check(example, record, choice)
                    keys, columns = _keys(record, choice), choice if has_columns else None
                    whole = self.wanted.graph or self.wanted.fields
                    raw = record.fields | (record.written or {}) if whole else None
                    yield Row(example, record.place, keys, split, columns, raw)
            except BadRow as row:
                if not reading.skip_bad_rows:
                    raise _refusal(row, number, unit) from None
                # A row too bad to name its split is counted once, with the training data.
                if split or self.wanted.split in (None, "train"):
                    self.tally.skip(row)

    def _choose(self, record: Record, reading: Reading, unit: Unit) -> Choice:
        choice = choose(record.fields, reading.columns, record.place, unit.purpose)
        is_guess = unit.format in WITH_COLUMNS and choice.source and not reading.columns.source
        if is_guess and self.wanted.sources and not self.is_source_checked:
            self.is_source_checked = True
            check_source(record, _first_records(unit, reading), choice)
        return replace(
            choice,
            source=choice.source if self.wanted.sources else [],
            summary=choice.summary if self.wanted.summaries else [],
        )

    def _check(self, example: Example, record: Record, choice: Choice) -> None:
        if example.summaries or not self.wanted.summaries:
            return
        remedy = ""
        if not choice.summary:
            remedy = f" {listed(list(record.fields))} data.columns.summary can name one."
        if self.wanted.references:
            message = f"{record.place}: this example has no summary to learn from.{remedy}"
            raise BadRow(message, "no summary")
        if remedy and len(record.fields) > len(choice.names):
            self._note(f"No column is known to hold summaries.{remedy}")

    def _note(self, text: str) -> None:
        if len(self.tally.notes) < _MAX_NOTES:
            self.tally.notes[text] = None


def _flat(record: Record, columns: Columns) -> Record:
    fields = flattened(record.fields) | at_paths(record.fields, columns.names())
    return Record(record.place, fields, record.written)


def _first_records(unit: Unit, reading: Reading) -> Iterator[Record]:
    for record in islice(READERS[unit.format](unit, reading), _SOURCE_SAMPLE):
        if isinstance(record, Record):
            yield _flat(record, reading.columns)


def _refusal(row: BadRow, number: int, unit: Unit) -> InputError:
    """Add a remedy. Skipping is none where all rows are alike, or each has a partner elsewhere."""
    guessed = unit.format in WITH_COLUMNS and names.suffix(unit.file.name) in names.TEXT_SUFFIXES
    if guessed and number == 1:
        plain = "text" if unit.purpose == "corpus" else "lines"
        return InputError(f"{row} If the file is plain text, set data.format to {plain}.")
    if unit.purpose != "corpus" or (number == 1 and "data.columns" in str(row)):
        return InputError(row)
    return InputError(f"{row} To leave such rows out, set data.skip_bad_rows to true.")


def _keys(record: Record, choice: Choice) -> dict[str, str]:
    values = {name: record.fields[name] for name in choice.keys}
    scalars = {name: own for name, own in values.items() if not isinstance(own, dict | list)}
    return {name: key for name, own in scalars.items() if (key := name_of(own, record.place))}


def _split(record: Record, choice: Choice) -> str | None:
    if not choice.split:
        return None
    cell = record.fields[choice.split]
    return names.split_named("" if cell is None else str(cell)) or "unnamed"
