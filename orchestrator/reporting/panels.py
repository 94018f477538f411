"""Divide the lines of a sweep among panels, so that each panel has few."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol, TypeVar

MOST_LINES = 6  # in a panel
MOST_PANELS = 8


class Named(Protocol):
    @property
    def name(self) -> tuple[str, ...]:
        """Give the variant, and then each setting."""


_Line = TypeVar("_Line", bound=Named)


def divided(lines: list[_Line], depth: int = 0) -> list[list[_Line]]:
    """Divide the lines by variant, then setting by setting, until each panel has few."""
    if len(lines) <= MOST_LINES:
        return [lines] if lines else []
    parts: dict[tuple[str, ...], list[_Line]] = defaultdict(list)
    for line in lines:
        parts[line.name[: depth + 1]].append(line)
    if len(parts) == len(lines):
        size = math.ceil(len(lines) / math.ceil(len(lines) / MOST_LINES))
        return [lines[start : start + size] for start in range(0, len(lines), size)]
    return [panel for part in parts.values() for panel in divided(part, depth + 1)]


def title_and_labels(lines: Sequence[Named]) -> tuple[str, list[str]]:
    """Title a panel with what its lines share, and label each line with the rest of its name."""
    common = [part for part in lines[0].name if all(part in line.name for line in lines)]
    labels = [", ".join(part for part in line.name if part not in common) for line in lines]
    return ", ".join(common), labels


def cut(panels: Sequence[Sequence[Named]], lines: Sequence[Named]) -> str:
    """Say, for a caption, if some lines found no panel."""
    drawn = sum(map(len, panels))
    return f" Only the first {drawn} of {len(lines)} systems are drawn." * (drawn < len(lines))
