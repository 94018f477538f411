"""What a reader finds in a file: records, rows that are not records, and things worth telling."""

from dataclasses import dataclass
from typing import Any, Literal

from orchestrator.errors import InputError
from orchestrator.store.files import File

MAX_RECORD_CHARACTERS = 20_000_000  # a long novel has 3 million
ONE_EXAMPLE = ("text", "stories", "xsum")  # the formats whose files each hold one

# What is wanted of a file: sources with any references, references alone, or a system's summaries.
Purpose = Literal["corpus", "references", "predictions"]


@dataclass(frozen=True, slots=True)
class Unit:
    """A file of sources, and the files that it is read with."""

    format: str
    file: File
    companions: tuple[File, ...] = ()  # its references, or WikiSum's vocabulary
    purpose: Purpose = "corpus"
    alone: bool = True  # whether it is the only file of its split

    @property
    def files(self) -> tuple[File, ...]:
        return self.file, *self.companions


@dataclass(frozen=True, slots=True)
class Record:
    place: str  # "file:line", or "file, row 7"
    fields: dict[str, Any]
    written: dict[str, str] | None = None  # texts as the file has them, where `fields` are tidied


@dataclass(frozen=True, slots=True)
class Note:
    """Something that was assumed, and that a user may want to overrule."""

    text: str


class BadRow(InputError):
    """A fault in one row, after which the next can still be read."""

    def __init__(self, message: str, reason: str = "malformed") -> None:
        super().__init__(message)
        self.reason = reason


Found = Record | BadRow | Note


def too_long(place: str, limit: int = MAX_RECORD_CHARACTERS) -> InputError:
    return InputError(
        f"{place}: this record is over the limit of {limit:,} characters. "
        "Check the file's format, or shorten the record."
    )
