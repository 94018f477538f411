"""Write the file that a flag names, without overwriting one of the user's."""

import os
import re
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import InputError


@dataclass(frozen=True)
class OutputKind:
    """A kind of file that a command writes, and may therefore replace."""

    pattern: bytes  # a regular expression for how such a file begins
    noun: str = "page"
    example: str = "page.html"


GRAPH_PAGE = OutputKind(rb"\s*<!doctype html>.*?<title>(Semantic graph|Frame graphs) of")
COMPARISON = OutputKind(rb"\s*<!doctype html>.*?<title>Comparison of")
VERDICT_PAGE = OutputKind(rb"\s*<!doctype html>.*?<title>Verdict on")
ARCHIVE = OutputKind(rb"PK\x03\x04.{26}results\.json", noun="file", example="scores.zip")
SCORES = OutputKind(
    rb'\{"id": "[^\n]*?", "rouge1": [\d.]+, "rouge2": [^\n]*"summary_words": ',
    noun="file",
    example="scores.jsonl",
)


@dataclass(frozen=True)
class OutputFile:
    """The path that `flag` names. Call `check` before the work, and `write` after it."""

    path: Path
    flag: str
    kind: OutputKind = GRAPH_PAGE

    def check(self, inputs: Iterable[str | Path]) -> None:
        """Refuse, before any work, a file that is an input or that the flag did not write."""
        if self.path.resolve() in [Path(file).resolve() for file in inputs]:
            raise InputError(f"{self.path} is also an input. Give {self.flag} another path.")
        if not self.path.is_file():
            return
        with self.path.open("rb") as file:
            start = file.read(2000)
        if start and not re.match(self.kind.pattern, start, re.DOTALL):
            raise InputError(
                f"{self.path} exists, and is not a {self.kind.noun} that {self.flag} wrote. The "
                f"flag names the file to write, as in: FILE {self.flag} {self.kind.example}"
            )

    def write(self, content: bytes) -> None:
        try:
            _write_atomically(self.path, content)
        except OSError as error:
            raise InputError(
                f"{self.path}: {error.strerror}. Give {self.flag} another path."
            ) from None
        print(f"Wrote {self.path}", file=sys.stderr)


def _write_atomically(path: Path, content: bytes) -> None:
    """Write through a temporary file, so that Ctrl-C or a full disk keeps the earlier content."""
    if path.exists() and not path.is_file():  # a pipe or a device
        path.write_bytes(content)
        return
    target = path.resolve()
    draft = target.with_name(f".bassline-{os.getpid()}.part")
    try:
        draft.write_bytes(content)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
