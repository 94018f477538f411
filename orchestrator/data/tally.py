"""What reading a split found, and what a user should be told about it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from orchestrator.data.example import Example
from orchestrator.data.holdout import digest, source_digest
from orchestrator.data.records import BadRow

# Raised when some files are read otherwise. Stored splits are then compared with their files once.
READERS_REVISION = 1
_LONG_WORD, _LONG_SOURCE = 20, 100  # characters; past either, one word is unlikely to be a summary
_EMPTY = 0  # the digest of every empty source


@dataclass
class Tally:
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    first_skipped: str = ""
    notes: dict[str, None] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    markers: Counter[str] = field(default_factory=Counter)  # removed from the summaries
    respellings: Counter[str] = field(default_factory=Counter)  # to match the references

    def skip(self, row: BadRow) -> None:
        self.skipped[row.reason] += 1
        self.first_skipped = self.first_skipped or str(row)

    def add(self, example: Example) -> bytes:
        """Count an example, and return the 16 bytes by which its copies are found."""
        characters, counts = sum(map(len, example.documents)), self.counts
        counts["examples"] += 1
        counts["references"] += len(example.summaries)
        counts["reference_words"] += sum(len(summary.split()) for summary in example.summaries)
        counts["one_word_references"] += sum(
            len(summary.split()) == 1 and (len(summary) > _LONG_WORD or characters > _LONG_SOURCE)
            for summary in example.summaries
        )
        counts["without_references"] += not example.summaries
        counts["empty_sources"] += not characters
        counts["longer_summaries"] += characters < min(map(len, example.summaries), default=0)
        source = source_digest(example) if characters else _EMPTY
        return digest(example.id.encode()).to_bytes(8) + source.to_bytes(8)

    def told(self) -> list[str]:
        """List the notes, with one on the markers and one on the escapes."""
        changes = {
            "Markers removed from the summaries": self.markers,
            "Spelled as in the references": self.respellings,
        }
        return [*self.notes] + [
            f"{title}: {', '.join(f'{what} ×{n:,}' for what, n in counts.most_common(12))}."
            for title, counts in changes.items()
            if counts
        ]

    def facts(self) -> dict[str, Any]:
        return dict(self.counts) | {
            "skipped_rows": self.skipped.total(),
            "skipped": dict(self.skipped),
            "first_skipped": self.first_skipped,
            "notes": self.told(),
            "readers_revision": READERS_REVISION,
        }


@dataclass(frozen=True)
class Counted:
    """A split after reading."""

    facts: dict[str, Any]
    digests: bytes | bytearray  # from `Tally.add`, in order
    id_at: Callable[[int], str]

    def _column(self, index: int) -> np.ndarray:
        return np.frombuffer(self.digests, np.uint64)[index::2]

    def repeated_ids(self) -> np.ndarray:
        """Find the places of the examples whose id an earlier one has."""
        ids = self._column(0)
        repeated = np.ones(len(ids), bool)
        repeated[np.unique(ids, return_index=True)[1]] = False
        return np.flatnonzero(repeated)

    def shared_with(self, other: "Counted") -> np.ndarray:
        """Find the places of the examples whose source the other split has too."""
        own, theirs = self._column(1), np.sort(other._column(1))
        nearest = theirs[np.searchsorted(theirs, own).clip(max=len(theirs) - 1)]
        return np.flatnonzero((nearest == own) & (own != _EMPTY))


def overlaps(splits: Mapping[str, Counted]) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield splits that share sources: the later, the earlier, and the places in the later."""
    for earlier, later in combinations(splits, 2):
        if len(places := splits[later].shared_with(splits[earlier])):
            yield later, earlier, places


def warnings(splits: Mapping[str, Counted]) -> list[str]:
    found = [f"{name}: {text}" for name, split in splits.items() for text in _split_warnings(split)]
    for later, earlier, places in overlaps(splits):
        share, first = _share(len(places), splits[later]), splits[later].id_at(int(places[0]))
        found.append(f"{later}: the source is also in {earlier} for {share}, first {first!r}.")
    return found


def skipped_rows(facts: dict[str, Any]) -> Iterator[str]:
    if skipped := facts["skipped_rows"]:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in facts["skipped"].items())
        rows = "1 bad row was" if skipped == 1 else f"{skipped:,} bad rows were"
        yield f"{rows} skipped ({reasons}). The first: {facts['first_skipped']}"


def _split_warnings(split: Counted) -> Iterator[str]:
    facts = split.facts
    yield from skipped_rows(facts)
    if len(places := split.repeated_ids()):
        first = split.id_at(int(places[0]))
        yield f"the id is a duplicate in {_share(len(places), split)}, first {first!r}."
    if facts["empty_sources"]:
        yield f"the source is empty in {_share(facts['empty_sources'], split)}."
    if not facts["references"]:
        yield "it has no references, so it can be decoded but not scored."
    elif facts["without_references"]:
        yield f"the reference is missing in {_share(facts['without_references'], split)}."
    if 2 * facts.get("one_word_references", 0) > facts["references"]:
        yield "most references are single words. Check data.columns, and that they have spaces."
    if 2 * facts["longer_summaries"] > facts["examples"]:
        yield "most summaries are longer than their sources. Check data.columns."


def _share(count: int, split: Counted) -> str:
    return f"{count:,} of {split.facts['examples']:,} examples"
