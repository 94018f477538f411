"""What the cache holds, which experiments use it, and what can go."""

import json
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from pyarrow import fs

from orchestrator.storage.formats import CLAIM
from orchestrator.storage.store import UNIQUE, Store

_CLAIM = "uses.json"
# Files that no manifest names may be a running job's, until they are this old.
SCRAP_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Holding:
    path: str
    product: str  # "scrap" for what a write that was cut off left behind
    bytes: int
    used_by: list[str]


def claim(store: Store, experiment: str, folders: Iterable[str]) -> None:
    """An experiment uses what its latest run named, for as long as its own folder is there."""
    document = CLAIM.stamped({"folders": sorted(set(folders))})
    store.write(f"{experiment}/{_CLAIM}", json.dumps(document, indent=2).encode())


def holdings(store: Store) -> list[Holding]:
    root, sizes, scraps = store.path(""), defaultdict[str, int](int), defaultdict[str, int](int)
    listing = fs.FileSelector(store.path("cache"), recursive=True, allow_not_found=True)
    for file in store.system.get_file_info(listing):
        name = file.path.removeprefix(root).lstrip("/")
        if file.is_file and name.count("/") > 2:
            old = time.time() - file.mtime.timestamp() > SCRAP_SECONDS
            if old and _is_scrap(store, name):
                scraps[name] = file.size
            else:
                sizes["/".join(name.split("/")[:3])] += file.size
    users = _users(store)  # last, so that a run that began meanwhile counts
    kept = [Holding(name, name.split("/")[1], size, users[name]) for name, size in sizes.items()]
    scrap = [Holding(name, "scrap", size, []) for name, size in scraps.items()]
    return sorted(kept + scrap, key=lambda holding: holding.path)


def _is_scrap(store: Store, name: str) -> bool:
    entry, folder, file = name.rsplit("/", 2)
    if file.endswith(".part"):
        return True
    if not UNIQUE.fullmatch(folder):
        return False
    current = store.entry(entry)
    return current is None or current.folder != f"{entry}/{folder}"


def _users(store: Store) -> dict[str, list[str]]:
    users = defaultdict(list)
    for experiment in store.children(""):
        if store.exists(name := f"{experiment}/{_CLAIM}"):
            for folder in CLAIM.upgraded(json.loads(store.read(name) or b""), name)["folders"]:
                users[folder].append(experiment)
    return users
