"""Finding the splits that an earlier version read or parsed wrongly.

Those get new keys, and so does all that is built on them. Every other stored model still serves.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import islice, zip_longest

from orchestrator.data.example import Example
from orchestrator.data.tally import READERS_REVISION
from orchestrator.errors import InputError
from orchestrator.stages.read import Read, has_markup, stored_examples
from orchestrator.store.cache_store import DamagedError, Entry, Store
from orchestrator.store.fingerprints import fingerprint, memoised

_COMPARED = 1000  # training examples; markers and column names show at a corpus's start


def as_read_now(read: Read, store: Store) -> Read:
    """Return the stage itself, or one that reads again what the store holds misread."""
    again = replace(read, reread=True)
    if not store.manifest(again.index):
        return again if _is_misread(read, store) else read
    if _is_misread(again, store):
        raise InputError(
            f"{store.shown(again.folder)} holds {read.corpus.name} as an earlier version misread "
            "it. Run the experiment with a new `storage`."
        )
    return again


def _is_misread(read: Read, store: Store) -> bool:
    """Compare what earlier readers stored with the files. A file that is now refused raises."""
    index = store.entry(read.index)
    if not index or read.corpus.format == "reuters":
        return False
    if index.facts.get("readers_revision") == READERS_REVISION:
        return False
    with suppress(DamagedError):
        key = fingerprint("misread", READERS_REVISION, read.key, index.checksum, index.facts)
        return memoised(key, lambda: _differs(read, store, index))
    return False


def holds_markup(read: Read, store: Store) -> bool:
    """Tell whether a split's sources have markup. That is False until the split is stored."""
    if not (index := store.entry(read.index)):
        return False
    if "markup" in index.facts:
        return index.facts["markup"]
    with suppress(DamagedError):
        key = fingerprint("markup", read.key, index.checksum)
        return memoised(key, lambda: has_markup(stored_examples(store, read.folder)))
    return False


def _differs(read: Read, store: Store, index: Entry) -> bool:
    """Compare a test set whole. Leave ids aside, and in training data white space too."""
    if index.facts["skipped"].get("not UTF-8"):
        return True
    with read.corpus.reading():
        now = read.corpus.examples(references=read.needs_references)
        pairs = zip_longest(stored_examples(store, read.folder), now)
        training = read.needs_references
        return any(
            _texts(old, by_words=training) != _texts(new, by_words=training)
            for old, new in islice(pairs, _COMPARED if training else None)
        )


def _texts(example: Example | None, *, by_words: bool) -> object:
    return example and (
        example.documents,
        [text.split() for text in example.summaries] if by_words else example.summaries,
    )
