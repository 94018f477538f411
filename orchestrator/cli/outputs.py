"""Writing to the file that a flag names, without destroying one of the user's."""

import os
import re
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import InputError

# How each of our files begins.
GRAPH_PAGE = rb"\s*<!doctype html>.*?<title>(Semantic graph|Frame graphs) of"
COMPARISON = rb"\s*<!doctype html>.*?<title>Comparison of"
VERDICT_PAGE = rb"\s*<!doctype html>.*?<title>Verdict on"
SCORES = rb'\{"id": "[^\n]*?", "rouge1": [\d.]+, "rouge2": [^\n]*"summary_words": '


@dataclass(frozen=True)
class OutputFile:
    path: Path
    flag: str
    opening: bytes = GRAPH_PAGE

    def check(self, inputs: Iterable[str | Path]) -> None:
        """Refuse, before any work, a file that is an input or that the flag did not write."""
        if self.path.resolve() in [Path(file).resolve() for file in inputs]:
            raise InputError(f"{self.path} is also an input. Give {self.flag} another path.")
        kind, example = (
            ("file", "scores.jsonl") if self.opening == SCORES else ("page", "page.html")
        )
        if self.path.is_file() and self.path.stat().st_size:
            with self.path.open("rb") as file:
                if not re.match(self.opening, file.read(2000), re.DOTALL):
                    raise InputError(
                        f"{self.path} exists, and is not a {kind} that {self.flag} wrote. The flag "
                        f"names the file to write, as in: FILE {self.flag} {example}"
                    )

    def write(self, page: str) -> None:
        try:
            _replace(self.path, page)
        except OSError as error:
            raise InputError(
                f"{self.path}: {error.strerror}. Give {self.flag} another path."
            ) from None
        print(f"Wrote {self.path}", file=sys.stderr)


def _replace(path: Path, text: str) -> None:
    """Write atomically, so that Ctrl-C or a full disk leaves the earlier file as it was."""
    if path.exists() and not path.is_file():  # a pipe or a device
        path.write_text(text, encoding="utf-8")
        return
    target = path.resolve()
    draft = target.with_name(f".bassline-{os.getpid()}.part")
    try:
        draft.write_text(text, encoding="utf-8")
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
