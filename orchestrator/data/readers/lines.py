"""Read one source from each line of a file, and its references from the same line of others."""

from collections.abc import Iterator
from itertools import chain, repeat

from orchestrator.config.data import Reading
from orchestrator.data.files.streams import Lines, text_lines
from orchestrator.data.records import ReaderItem, Record, Unit
from orchestrator.errors import InputError


def read_lines(unit: Unit, reading: Reading) -> Iterator[ReaderItem]:
    files = [text_lines(file, reading.encoding) for file in unit.files]
    if unit.companions:  # up front, since a limit would stop before the files are seen to differ
        _check_lengths(files)
    others = (chain(lines, repeat("")) for lines in files[1:])
    for number, texts in enumerate(zip(files[0], *others, strict=False), start=1):
        if any(text.strip() for text in texts):
            fields = {"source": texts[0], "summaries": list(texts[1:])}
            yield Record(f"{unit.file}:{number}", fields)


def _check_lengths(files: list[Lines]) -> None:
    """Refuse files of different lengths, not counting blank lines at their ends.

    One of several files of references may end in blanks, if another covers those examples.
    """
    used = [max((lines.number for line in lines if line.strip()), default=0) for lines in files]
    for lines, length in zip(files[1:], used[1:], strict=True):
        ends_blank = max(used[1:]) == used[0] <= lines.number
        if length != used[0] and not ends_blank:
            raise InputError(
                f"{files[0].file} has {used[0]:,} lines, but {lines.file} has {length:,}. Paired "
                "files need one line for each example, with blank lines in the same places and "
                "no header."
            )
