"""The frame parsers' interface, and one block's frames in the columnar form that is cached."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from graphs.annotation import Annotation

# Increase when a parser's frames, or the graph that is built from them, change.
FRAMES_VERSION = 1

# One row for each span. A target's row has the frame's label, and a filler's row the element's.
FRAME_COLUMNS: dict[str, type] = {"evocations": int, "labels": int, "starts": int, "ends": int}

Spans = tuple[tuple[int, int], ...]  # in text order, with exclusive ends


class Evocation(NamedTuple):
    """A frame evoked by a target. "Gave it up" makes a target of two spans."""

    frame: int
    target: Spans
    elements: dict[int, Spans]  # the filler of each element, by label


@dataclass(frozen=True)
class Frames:
    """The frames of one block.

    Spans count the words of the block's Annotation. All spans of one frame lie in one sentence.
    """

    evocations: list[Evocation]  # in the order of their targets

    @classmethod
    def from_columns(cls, columns: Mapping[str, Sequence[Any]]) -> "Frames":
        grouped: dict[int, dict[int, Spans]] = {}
        for number, label, start, end in zip(*map(columns.__getitem__, FRAME_COLUMNS), strict=True):
            spans = grouped.setdefault(number, {})
            spans[label] = (*spans.get(label, ()), (start, end))
        ordered = (list(spans.items()) for spans in grouped.values())
        return cls([Evocation(*target, dict(elements)) for target, *elements in ordered])

    def to_columns(self) -> dict[str, list[Any]]:
        rows = [
            (number, label, *span)
            for number, (frame, target, elements) in enumerate(self.evocations)
            for label, spans in [(frame, target), *elements.items()]
            for span in spans
        ]
        return {name: [row[index] for row in rows] for index, name in enumerate(FRAME_COLUMNS)}


class FrameParser(Protocol):
    def parse(self, texts: Sequence[str], parses: Sequence[Annotation]) -> list[Frames]:
        """Find each block's frames from its text and parse, independently of the other blocks."""
