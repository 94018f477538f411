"""One line of an experiment file, or one override."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.config.keys import Key


@dataclass(frozen=True)
class Setting:
    key: Key
    value: Any  # text, None, a list of them, or {} for an empty section
    origin: str  # "file:line", or the command line
    folder: Path  # what a relative path in it is relative to
    swept: bool = False

    @property
    def name(self) -> str:
        return ".".join(self.key)
