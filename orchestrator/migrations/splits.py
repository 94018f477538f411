"""Splits that an earlier version misread, or stored in a copy without the test sets' sources."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

from orchestrator.data.example import Example
from orchestrator.data.rows import Row
from orchestrator.data.tally import Tally
from orchestrator.errors import InputError
from orchestrator.migrations import CORRECTED_FORMAT
from orchestrator.stages.read import Read, stored_examples
from orchestrator.stages.stage import Stage
from orchestrator.store.cache_store import DamagedError, Entry, Store
from orchestrator.store.fingerprints import fingerprint, memoised

_COMPARED = 1000  # training examples; markers and column names show at a corpus's start
_SOUND_READERS = 1  # the `readers_revision` of an index in format 2 whose readers were today's


class Reread(Read):
    """A split under a second key, because the first holds it misread."""

    def identity(self) -> Any:
        return *super().identity(), "reread"


@dataclass(frozen=True, eq=False)
class Filtered(Read):
    """A copy of a training split without `Train.left_out`. Stored models were trained on it."""

    source: Read
    left_out: tuple[int, ...]  # indices in `source`

    def inputs(self) -> Sequence[Stage]:
        return [self.source]

    def identity(self) -> Any:
        return self.left_out

    def fetch(self) -> None:
        """Download nothing, since it reads from the store alone."""

    def corpus_rows(self, **columns: Any) -> Iterator[Row]:
        left_out, rows = set(self.left_out), super().corpus_rows(**columns)
        return (row for index, row in enumerate(rows) if index not in left_out)

    @contextmanager
    def _open_examples(self, store: Store, tally: Tally) -> Iterator[Iterator[Example]]:
        tally.skipped.update(self.source.metadata(store)["skipped"])
        left_out, examples = set(self.left_out), stored_examples(store, self.source.folder)
        yield (example for index, example in enumerate(examples) if index not in left_out)


def migrate_split(read: Read, store: Store) -> Read:
    """Return the stage itself or, if the store holds its split misread, one that reads it again."""
    again = Reread(read.corpus, read.needs_references)
    if not store.manifest(again.index):
        return again if _is_misread(read, store) else read
    if _is_misread(again, store):
        raise InputError(
            f"{store.shown(again.folder)} holds {read.corpus.name} as an earlier version misread "
            "it. Run the experiment with a new `storage`."
        )
    return again


def migrate_overlap(
    read: Read, left_out: tuple[int, ...], store: Store
) -> tuple[Read, tuple[int, ...]]:
    """Swap a training split and its indices to leave out for a filtered copy, if one is stored."""
    copy = Filtered(read.corpus, read.needs_references, read, left_out)
    return (copy, ()) if left_out and copy.is_indexed(store) else (read, left_out)


def _is_misread(read: Read, store: Store) -> bool:
    """Compare what earlier readers stored with the files. A file that is now refused raises."""
    index = store.entry(read.index)
    if not index or index.format_version >= CORRECTED_FORMAT or read.corpus.format == "reuters":
        return False
    if index.metadata.get("readers_revision") == _SOUND_READERS:
        return False
    with suppress(DamagedError):
        key = fingerprint("misread", CORRECTED_FORMAT, read.key, index.checksum, index.metadata)
        return memoised(key, lambda: _differs(read, store, index))
    return False


def _differs(read: Read, store: Store, index: Entry) -> bool:
    """Compare a test set whole. Ignore ids, and in training data white space too."""
    if index.metadata["skipped"].get("not UTF-8"):
        return True
    is_training = read.needs_references
    with read.corpus.reading():
        current = read.corpus.examples(references=read.needs_references)
        pairs = zip_longest(stored_examples(store, read.folder), current)
        return any(
            _texts(old, by_words=is_training) != _texts(new, by_words=is_training)
            for old, new in islice(pairs, _COMPARED if is_training else None)
        )


def _texts(example: Example | None, *, by_words: bool) -> object:
    if not example:
        return None
    summaries = [text.split() for text in example.summaries] if by_words else example.summaries
    return example.documents, summaries
