"""Parses that version 0.1.0 got wrong, and under whose plain key it stored what it built on them.

It parsed markup as words. And it took a block that the parser failed on for a result, so its keys
do not tell a model that was trained without that block from one that was trained with it.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from graphs.markup import is_marked_up
from orchestrator.migrations import CORRECTED_FORMAT
from orchestrator.stages.annotate import FAILED_BLOCKS, Annotate, failed_blocks_of, failure_digest
from orchestrator.stages.blocks import BlockId, by_block
from orchestrator.stages.encode import Encode
from orchestrator.stages.read import stored_examples
from orchestrator.stages.stage import table_of
from orchestrator.store.cache_store import DamagedError, Entry, Store
from orchestrator.store.fingerprints import fingerprint, memoised

# In a shard's metadata, the failed blocks that results under the plain key were built without.
_PLAIN_GAPS = "plain_gaps"
_WITHOUT_MARKUP = "without markup"


@dataclass(frozen=True, eq=False)
class RekeyedAnnotate(Annotate):
    """Parses as any other, but keeps clear of the keys that hold wrong results."""

    has_markup: bool = False
    # Replaces `failure_digests` in later keys: the shards that differ from the plain key's.
    changed_shards: Mapping[int, str] | None = None

    def identity(self) -> Any:
        return (*super().identity(), _WITHOUT_MARKUP) if self.has_markup else super().identity()

    @cached_property
    def family(self) -> str:
        marks = [_WITHOUT_MARKUP] if self.has_markup else []
        return fingerprint(self.version, self.read.key, self.parser.key, *marks)

    @property
    def output_key(self) -> str:
        if self.changed_shards is None:
            return super().output_key
        return fingerprint(self.key, self.changed_shards) if self.changed_shards else self.key


def migrate_parses(encode: Encode, store: Store) -> Annotate:
    """Return the parsing stage of an encoding, under other keys if the store calls for that."""
    assert encode.graph and encode.graph.parses
    parses = encode.graph.parses
    if not parses.read.is_indexed(store):
        return parses
    rekeyed = RekeyedAnnotate(parses.read, parses.parser, parses.truncation, parses.timeout)
    clean = replace(rekeyed, has_markup=True)
    is_in_use = clean.is_begun(store) or encode.with_parses(clean).is_begun(store)
    if is_in_use or _may_have_parsed_markup(encode, parses, store):
        return clean
    _list_failed_blocks(parses, store)
    changed = _changed_shards(parses, store) or _changed_since_encoding(encode, parses, store)
    if changed == parses.stored_failure_digests(store):
        return parses
    return replace(rekeyed, changed_shards=changed)


def _may_have_parsed_markup(encode: Encode, parses: Annotate, store: Store) -> bool:
    read, index = parses.read, store.require(parses.read.index)
    listings = [store.listings.of(stage.folder) for stage in (parses, encode)]
    entries = [index, *(entry for listing in listings for entry in listing.values())]
    if all(entry.format_version >= CORRECTED_FORMAT for entry in entries):
        return False
    if "markup" in index.metadata:
        return index.metadata["markup"]

    def scan() -> bool:
        examples = stored_examples(store, read.folder)
        return any(is_marked_up(text) for example in examples for text in example.documents)

    with suppress(DamagedError):
        return memoised(fingerprint("markup", read.key, index.checksum), scan)
    return False


def _list_failed_blocks(parses: Annotate, store: Store) -> None:
    """Add the failed blocks to each manifest that has some and does not list them."""

    def scan(entry: Entry) -> list[BlockId]:
        return parses.failed_among(by_block(table_of(store, entry, ["place", "failure"])))

    for entry in parses.stored(store):
        if entry and FAILED_BLOCKS not in entry.metadata:
            with suppress(DamagedError):  # the shard is withdrawn, and parsed again
                key = fingerprint("gaps", parses.parser.name, entry.checksum)
                if failed := memoised(key, partial(scan, entry)):
                    store.amend(entry, {FAILED_BLOCKS: failed, _PLAIN_GAPS: failed})


def _changed_shards(parses: Annotate, store: Store) -> dict[int, str]:
    """Digest the failed blocks of each shard where they are not those of the plain key."""
    return {
        shard: failure_digest(failed_blocks_of(entry))
        for shard, entry in enumerate(parses.stored(store))
        if entry and failed_blocks_of(entry) != set(map(tuple, entry.metadata.get(_PLAIN_GAPS, ())))
    }


def _changed_since_encoding(encode: Encode, parses: Annotate, store: Store) -> dict[int, str]:
    """Tell the same from the encoded shards, which alone know if the parses were made again."""
    changed = {}
    for shard, encoded in enumerate(encode.stored(store)):
        if unparsed := _unkeyed_failures(encoded):
            with suppress(DamagedError):
                entry = store.require(parses.entry(shard))
                failures = table_of(store, entry, ["failure"])["failure"]
                if len(failures) - failures.null_count != unparsed:
                    changed[shard] = failure_digest(failed_blocks_of(entry))
    return changed


def _unkeyed_failures(encoded: Entry | None) -> int:
    """Count the unparsed blocks of a shard that 0.1.0 encoded. It did not count all `blocks`."""
    if not encoded or "blocks" in encoded.metadata:
        return 0
    return encoded.metadata.get("unparsed_blocks", 0)
