"""Writing a page to the file that a flag names, without destroying one of the user's."""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import InputError

# How each of our pages begins.
_OPENING = re.compile(rb"\s*<!doctype html>.*?<title>(Semantic graph|Frame graphs) of", re.DOTALL)


@dataclass(frozen=True)
class PageFile:
    path: Path
    flag: str

    def check(self, inputs: Iterable[str | Path]) -> None:
        """Refuse, before any work, a file that is an input or is not an earlier page."""
        if self.path.resolve() in [Path(file).resolve() for file in inputs]:
            raise InputError(f"{self.path} is also an input. Give {self.flag} another path.")
        if self.path.is_file() and self.path.stat().st_size:
            with self.path.open("rb") as file:
                if not _OPENING.match(file.read(1000)):
                    raise InputError(
                        f"{self.path} exists, and is not a page that {self.flag} wrote. The flag "
                        f"names the file to write, as in: FILE {self.flag} page.html"
                    )

    def write(self, page: str) -> None:
        try:
            self.path.write_text(page, encoding="utf-8")
        except OSError as error:
            raise InputError(
                f"{self.path}: {error.strerror}. Give {self.flag} another path."
            ) from None
        print(f"Wrote {self.path}", file=sys.stderr)
