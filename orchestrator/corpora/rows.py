"""Units to examples, with bad rows refused or, if the user chose so, counted and skipped."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count

from orchestrator.corpora import names
from orchestrator.corpora.columns import Choice, choose, listed
from orchestrator.corpora.example import Example
from orchestrator.corpora.readers import READERS
from orchestrator.corpora.records import BadRow, Note, Record, Unit
from orchestrator.corpora.source import Columns, Reading
from orchestrator.corpora.tally import Tally
from orchestrator.corpora.values import Values
from orchestrator.errors import InputError

WITH_COLUMNS = ("arrow", "conllu", "csv", "json", "parquet")
_MAX_NOTES = 20


@dataclass(frozen=True)
class Wanted:
    references: bool = False  # whether a row without one is bad
    split: str | None = None  # what its split column must say


class Rows:
    def __init__(self, reading: Reading, wanted: Wanted, tally: Tally) -> None:
        self.reading, self.wanted, self.tally = reading, wanted, tally
        self.numbers = count(1)  # of bad rows too, so that a repair changes no other row's id

    def examples(self, units: Iterable[Unit]) -> Iterator[tuple[Example, str | None]]:
        """Each with what its split column says, if there is one."""
        for unit in units:
            reading = self.reading
            if unit.format not in WITH_COLUMNS:  # the reader names its own fields
                reading = replace(reading, columns=Columns(), source_list=None, summary_list=None)
            values = Values(reading, self.tally.notes, lines=unit.format == "lines")
            keys, choice = None, None
            for found in READERS[unit.format](unit, reading):
                if isinstance(found, Note):
                    self._note(found.text)
                    continue
                number, split = next(self.numbers), None
                try:
                    if isinstance(found, BadRow):
                        raise found
                    if choice is None or found.fields.keys() != keys:
                        choice = choose(list(found.fields), reading.columns, found.place)
                        keys = found.fields.keys()
                    split = _split(found, choice)
                    if self.wanted.split in (None, split):
                        example = values.example(found, choice, number)
                        self._check(example, found, choice)
                        yield example, split
                except BadRow as row:
                    # A row too bad to name its split is counted once, with the training data.
                    self._skip(row, number, bool(split) or self.wanted.split in (None, "train"))

    def _check(self, example: Example, record: Record, choice: Choice) -> None:
        if example.summaries:
            return
        remedy = ""
        if not choice.summary:
            remedy = f" {listed(list(record.fields))} data.columns.summary can name one."
        if self.wanted.references:
            message = f"{record.place}: this example has no summary to learn from.{remedy}"
            raise BadRow(message, "no summary")
        if remedy and len(record.fields) > len(choice.names):
            self._note(f"No column is known to hold summaries.{remedy}")

    def _skip(self, row: BadRow, number: int, counts: bool) -> None:
        if not self.reading.skip_bad_rows:
            of_all_rows = number == 1 and "data.columns" in str(row)
            hint = "" if of_all_rows else " To leave such rows out, set data.skip_bad_rows to true."
            raise InputError(f"{row}{hint}") from None
        if counts:
            self.tally.skip(row)

    def _note(self, text: str) -> None:
        if len(self.tally.notes) < _MAX_NOTES:
            self.tally.notes[text] = None


def split_named(name: str) -> str:
    return names.SPLITS.get(name.strip().lower(), name.strip().lower())


def _split(record: Record, choice: Choice) -> str | None:
    if not choice.split:
        return None
    cell = record.fields[choice.split]
    return split_named("" if cell is None else str(cell)) or "unnamed"
