"""FrameNet 1.7 compiled into plain JSON values: its labels, relations, lexical units and counts."""

from dataclasses import dataclass, fields
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from graphs.frames.counts import Counts, Lemmas, count_release
from graphs.frames.release import read_frames, read_relations

ROOT = 0
RELATIONS = (
    "Causative_of", "Inchoative_of", "Inheritance", "Metaphor", "Perspective_on", "Precedes",
    "ReFraming_Mapping", "See_also", "Subframe", "Using",
)  # fmt: skip


@dataclass(frozen=True, repr=False, eq=False)
class FrameNet:
    """The compiled index. Labels number the root (0), the frames, then each frame's elements."""

    names: list[str]  # by label; elements of different frames may share one
    definitions: list[str]  # by label, as plain text without examples
    core: list[bool]  # by label; true only for core elements
    first_elements: list[int]  # frame f's elements begin at entry f - 1, and end at entry f
    relations: list[list[int]]  # the index in RELATIONS, the general frame, the specific frame
    units: dict[str, list[int]]  # the frames of each lexical unit's name, such as "give up.v"
    counts: Counts  # from the training documents and the exemplars
    lemmas: Lemmas  # of the inflected targets among those

    @classmethod
    def compile(cls, nltk_folder: Path) -> "FrameNet":
        """Index a `framenet_v17` folder."""
        frames = read_frames(nltk_folder)
        roles = [role for frame in frames for role in frame.roles]
        labels = {frame.name: label for label, frame in enumerate(frames, 1)}
        units: dict[str, list[int]] = {}
        for frame in frames:
            for unit in dict.fromkeys(frame.units):
                units.setdefault(unit, []).append(labels[frame.name])
        counts, lemmas = count_release(nltk_folder, units)
        return cls(
            names=["Sentence", *labels, *(role.name for role in roles)],
            definitions=[
                "The sentence as a whole.",
                *(frame.definition for frame in frames),
                *(role.definition for role in roles),
            ],
            core=[False] * (1 + len(frames)) + [role.core for role in roles],
            first_elements=[*accumulate((len(f.roles) for f in frames), initial=1 + len(frames))],
            relations=[
                [RELATIONS.index(kind), labels[general], labels[specific]]
                for kind, general, specific in read_relations(nltk_folder)
                if kind in RELATIONS and general in labels and specific in labels
            ],
            units=units,
            counts=counts,
            lemmas=lemmas,
        )

    def to_json(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def frame_labels(self) -> range:
        return range(ROOT + 1, self.first_elements[0])

    @property
    def element_labels(self) -> range:
        return range(self.first_elements[0], len(self.names))

    def elements(self, frame: int) -> range:
        """Return the labels of a frame's elements."""
        return range(self.first_elements[frame - 1], self.first_elements[frame])

    @cached_property
    def frames(self) -> dict[str, int]:
        """Map each frame's name to its label."""
        return {self.names[label]: label for label in self.frame_labels}

    @cached_property
    def related(self) -> dict[tuple[int, int], list[str]]:
        """Collect the relations that lead directly from one frame to another."""
        related: dict[tuple[int, int], list[str]] = {}
        for kind, general, specific in sorted(set(map(tuple, self.relations))):
            related.setdefault((general, specific), []).append(RELATIONS[kind])
        return related
