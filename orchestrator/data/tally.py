"""Count what reading a split skipped, assumed and changed, and word the warnings about it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from orchestrator.data.example import Example
from orchestrator.data.holdout import digest, source_digest
from orchestrator.data.records import BadRow

_LONG_WORD, _LONG_SOURCE = 20, 100  # characters; past either, one word is unlikely to be a summary
_EMPTY_SOURCE = 0  # the digest of every empty source


@dataclass
class Tally:
    """The counters and notes that are filled in while a split is read."""

    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    first_skipped: str = ""
    notes: dict[str, None] = field(default_factory=dict)  # an ordered set
    counts: Counter[str] = field(default_factory=Counter)
    markers: Counter[str] = field(default_factory=Counter)  # removed from the summaries
    respellings: Counter[str] = field(default_factory=Counter)  # to match the references

    def skip(self, row: BadRow) -> None:
        self.skipped[row.reason] += 1
        self.first_skipped = self.first_skipped or str(row)

    def add(self, example: Example) -> bytes:
        """Count an example, and return the 8-byte digests of its id and its source, joined."""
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
        source = source_digest(example) if characters else _EMPTY_SOURCE
        return digest(example.id.encode()).to_bytes(8) + source.to_bytes(8)

    def all_notes(self) -> list[str]:
        """List the notes, with one on the markers and one on the escapes."""
        changes = {
            "Markers removed from the summaries": self.markers,
            "Spelled as in the references": self.respellings,
        }
        notes = list(self.notes)
        for title, counts in changes.items():
            if counts:
                commonest = ", ".join(f"{what} ×{n:,}" for what, n in counts.most_common(12))
                notes.append(f"{title}: {commonest}.")
        return notes

    def metadata(self) -> dict[str, Any]:
        """Collect the counts and notes for the manifest of a stored split."""
        return dict(self.counts) | {
            "skipped_rows": self.skipped.total(),
            "skipped": dict(self.skipped),
            "first_skipped": self.first_skipped,
            "notes": self.all_notes(),
        }


@dataclass(frozen=True)
class SplitCounts:
    """The counts and digests of a split that has been read, from which its warnings follow."""

    metadata: dict[str, Any]
    digests: bytes | bytearray  # from `Tally.add`, in order
    id_at: Callable[[int], str]  # looks up an example's id by its index

    def _id_digests(self) -> np.ndarray:
        return np.frombuffer(self.digests, np.uint64)[0::2]

    def _source_digests(self) -> np.ndarray:
        return np.frombuffer(self.digests, np.uint64)[1::2]

    def repeated_ids(self) -> np.ndarray:
        """Find the indices of the examples whose id an earlier one has."""
        ids = self._id_digests()
        repeated = np.ones(len(ids), bool)
        repeated[np.unique(ids, return_index=True)[1]] = False
        return np.flatnonzero(repeated)

    def shared_with(self, other: "SplitCounts") -> np.ndarray:
        """Find the indices of the examples whose source the other split has too."""
        sources, other_sources = self._source_digests(), np.sort(other._source_digests())
        nearest = other_sources[
            np.searchsorted(other_sources, sources).clip(max=len(other_sources) - 1)
        ]
        return np.flatnonzero((nearest == sources) & (sources != _EMPTY_SOURCE))


def overlaps(splits: Mapping[str, SplitCounts]) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield splits that share sources: the later, the earlier, and the indices in the later."""
    for earlier, later in combinations(splits, 2):
        if len(indices := splits[later].shared_with(splits[earlier])):
            yield later, earlier, indices


def warnings(splits: Mapping[str, SplitCounts]) -> list[str]:
    """List the warnings about each split, and about sources that two splits share."""
    texts = [f"{name}: {text}" for name, split in splits.items() for text in _split_warnings(split)]
    for later, earlier, indices in overlaps(splits):
        share, first = _out_of(len(indices), splits[later]), splits[later].id_at(int(indices[0]))
        texts.append(f"{later}: the source is also in {earlier} for {share}, first {first!r}.")
    return texts


def skipped_rows(metadata: dict[str, Any]) -> Iterator[str]:
    """Yield a warning about skipped rows, if there were any."""
    if skipped := metadata["skipped_rows"]:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in metadata["skipped"].items())
        rows = "1 bad row was" if skipped == 1 else f"{skipped:,} bad rows were"
        yield f"{rows} skipped ({reasons}). The first: {metadata['first_skipped']}"


def _split_warnings(split: SplitCounts) -> Iterator[str]:
    metadata = split.metadata
    yield from skipped_rows(metadata)
    if len(indices := split.repeated_ids()):
        first = split.id_at(int(indices[0]))
        yield f"the id is a duplicate in {_out_of(len(indices), split)}, first {first!r}."
    if metadata["empty_sources"]:
        yield f"the source is empty in {_out_of(metadata['empty_sources'], split)}."
    if not metadata["references"]:
        yield "it has no references, so it can be decoded but not scored."
    elif metadata["without_references"]:
        yield f"the reference is missing in {_out_of(metadata['without_references'], split)}."
    if 2 * metadata.get("one_word_references", 0) > metadata["references"]:
        yield "most references are single words. Check data.columns, and that they have spaces."
    if 2 * metadata["longer_summaries"] > metadata["examples"]:
        yield "most summaries are longer than their sources. Check data.columns."


def _out_of(count: int, split: SplitCounts) -> str:
    return f"{count:,} of {split.metadata['examples']:,} examples"
