"""Join a finished stage's shards in one file, since a sweep would leave a million small ones.

A packed entry keeps its name, metadata and checksum, so readers see no difference.
"""

import json
from collections.abc import Sequence

from orchestrator.store.cache_store import PACK, PACK_INDEX, PACKED_FILES, Store
from orchestrator.store.entries import Entry


def pack(store: Store, folder: str, entries: Sequence[Entry]) -> None:
    """Pack entries of one file each. Those in a bucket stay, where each deletion is a request."""
    loose = [entry for entry in entries if entry.offset is None]
    if not (store.is_local and loose and len(entries) > 1):
        return
    with store.commit(f"{folder}/{PACK}") as draft:
        index = {}
        with (draft.folder / PACKED_FILES).open("wb") as packed:
            for entry in entries:
                (file,) = entry.files
                index[entry.name.removeprefix(folder)] = entry.files, entry.metadata, packed.tell()
                packed.write(store.load(entry, file))
        (draft.folder / PACK_INDEX).write_text(json.dumps(index))
    names = [f"{entry.name}/manifest.json" for entry in loose]
    names += [f"{entry.folder}/{file}" for entry in loose for file in entry.files]
    store.remove_files(names, folder)
    store.refresh([folder])
