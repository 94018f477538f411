"""Cleaning the summaries that a model writes in a run, as those of a file are cleaned."""

from functools import lru_cache

from orchestrator.corpora.cleanup import cleaned
from orchestrator.corpora.escapes import spelling_counts
from orchestrator.corpora.tally import Tally
from orchestrator.stages.read import Read
from orchestrator.stages.stage import table_of
from orchestrator.storage.fingerprints import fingerprint, memoised
from orchestrator.storage.store import Entry, Store


def cleaned_for(read: Read, store: Store, summaries: list[str], tally: Tally) -> list[str]:
    """Clean a shard's summaries, unless the split keeps the markers of its references."""
    if read.corpus.source.markers == "keep":
        return summaries
    return cleaned(summaries, _reference_spellings(read, store), tally)


def needs_cleaning(read: Read, store: Store, entry: Entry) -> bool:
    """Tell whether the clean-up would change a stored shard of summaries."""

    def differs() -> bool:
        summaries = table_of(store, entry)["summary"].to_pylist()
        return cleaned_for(read, store, summaries, Tally()) != summaries

    return memoised(fingerprint("needs cleaning", read.key, entry.checksum), differs)


@lru_cache(maxsize=16)
def _reference_spellings(read: Read, store: Store) -> dict[str, int]:
    def count() -> dict[str, int]:
        entries = (store.require(read.entry(shard)) for shard in read.shards(store))
        columns = (table_of(store, entry, ["summaries"])["summaries"] for entry in entries)
        return spelling_counts(text for own in columns for row in own.to_pylist() for text in row)

    return memoised(fingerprint("spellings", read.key), count)
