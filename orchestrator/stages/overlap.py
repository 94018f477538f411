"""What a user should know about an experiment's data before trusting its scores."""

from bisect import bisect_right
from functools import partial
from itertools import accumulate

from orchestrator.corpora.tally import Counted, warnings
from orchestrator.stages.read import Read
from orchestrator.storage.store import Store


def data_warnings(reads: dict[str, Read], store: Store) -> list[str]:
    """Of the splits that have been read. It takes 16 bytes of the store for each example."""
    splits = {
        f"data.{name}": Counted(read.facts(store), read.digests(store), partial(_id, read, store))
        for name, read in reads.items()
        if store.entry(read.index)
    }
    notes = {note: None for split in splits.values() for note in split.facts["notes"]}
    return [*warnings(splits), *notes]


def _id(read: Read, store: Store, place: int) -> str:
    starts = [0, *accumulate(read.sizes(store))]
    shard = bisect_right(starts, place) - 1
    return read.table(store, shard)["id"][place - starts[shard]].as_py()
