"""One line of an experiment file, or one override."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.config.keys import Key


@dataclass(frozen=True)
class Setting:
    """A key with its value as it was typed, and the place where it was typed."""

    key: Key
    value: Any  # text, None, a list of them, or {} for an empty section
    origin: str  # "file:line", or the command line
    folder: Path  # what a relative path in it is relative to
    swept: bool = False  # whether it comes from a variant, the grid or a range

    @property
    def name(self) -> str:
        return ".".join(self.key)

    @property
    def has_interpolation(self) -> bool:
        return "${" in str(self.value)

    @property
    def is_auto_steps(self) -> bool:
        return self.key[-2:] == ("train", "steps") and str(self.value).lower() == "auto"
