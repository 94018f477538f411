"""Save standard input and other pipes to files, since readers open a file more than once."""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from orchestrator.errors import InputError

STANDARD_INPUT = "-"


@contextmanager
def as_files(arguments: Sequence[str]) -> Iterator[list[str]]:
    """Yield the arguments with a saved copy in place of `-` and of each pipe, as from `<(…)`."""
    with tempfile.TemporaryDirectory() as folder:
        copies = {
            argument: _save_copy(argument, Path(folder, str(number)))
            for number, argument in enumerate(dict.fromkeys(arguments))
            if argument == STANDARD_INPUT or _is_pipe(argument)
        }
        try:
            yield [copies.get(argument, argument) for argument in arguments]
        except InputError as error:  # name what the user typed, not the temporary copy
            text = str(error)
            for name, copy in copies.items():
                text = text.replace(copy, "standard input" if name == STANDARD_INPUT else name)
            raise InputError(text) from None


def _is_pipe(argument: str) -> bool:
    try:
        return Path(argument).is_fifo()
    except OSError:  # a setting may be too long for a file's name
        return False


def _save_copy(argument: str, folder: Path) -> str:
    folder.mkdir()
    copy = folder / Path(argument).name
    with copy.open("wb") as file:
        if argument == STANDARD_INPUT:
            shutil.copyfileobj(sys.stdin.buffer, file)
        else:
            with Path(argument).open("rb") as pipe:
                shutil.copyfileobj(pipe, file)
    return str(copy)
