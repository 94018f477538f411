"""The input of a reader (a `Unit`) and its output (`Record`s, `BadRow`s and `Note`s)."""

from dataclasses import dataclass
from typing import Any, Literal

from orchestrator.errors import InputError
from orchestrator.store.files import File

MAX_RECORD_CHARACTERS = 20_000_000  # a long novel has 3 million
ONE_EXAMPLE_FORMATS = ("text", "stories", "xsum")  # each file is one example

# What a file is read for: sources with any references, references alone, or a system's summaries.
Purpose = Literal["corpus", "references", "predictions"]


@dataclass(frozen=True, slots=True)
class Unit:
    """The files that one call of a reader takes: a main file and its companions."""

    format: str
    file: File
    companions: tuple[File, ...] = ()  # its references, or WikiSum's vocabulary
    purpose: Purpose = "corpus"
    is_whole_split: bool = True  # no other unit belongs to its split

    @property
    def files(self) -> tuple[File, ...]:
        return self.file, *self.companions


@dataclass(frozen=True, slots=True)
class Record:
    """One row of a file, before its columns are interpreted."""

    location: str  # "file:line", or "file, row 7"
    fields: dict[str, Any]
    verbatim: dict[str, str] | None = None  # texts as the file has them, if `fields` are stripped


@dataclass(frozen=True, slots=True)
class Note:
    """An assumption that a reader made, and that a user may want to overrule."""

    text: str


class BadRow(InputError):
    """A fault in one row, after which the next row can still be read."""

    def __init__(
        self, message: str, reason: str = "malformed", *, blames_columns: bool = False
    ) -> None:
        super().__init__(message)
        self.reason = reason  # skipped rows are counted under it
        self.blames_columns = blames_columns  # the remedy is to set data.columns


ReaderItem = Record | BadRow | Note


def too_long(location: str, limit: int = MAX_RECORD_CHARACTERS) -> InputError:
    return InputError(
        f"{location}: this record is over the limit of {limit:,} characters. "
        "Check the file's format, or shorten the record."
    )
