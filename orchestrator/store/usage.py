"""List the cache's entries and the experiments that use them, so that the rest can be pruned.

A storage may be a folder with files of the user's, even under `cache/`. So a file counts as
bassline's only if a manifest names it, or if it lies where only a stage writes.
"""

import json
import re
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import Literal

from pyarrow import fs

from orchestrator.errors import InputError
from orchestrator.store.cache_store import UNIQUE, Store
from orchestrator.store.entries import Entry
from orchestrator.store.file_store import PART
from orchestrator.store.fingerprints import fingerprint
from orchestrator.store.formats import CLAIM
from orchestrator.store.history import HISTORY, history_of

_CLAIM_FILE = "uses.json"
# Files that no manifest names may be a running job's, until they are this old.
SCRAP_SECONDS = 24 * 3600
PRODUCTS = (
    "annotations", "columns", "definitions", "doublings", "encoded", "examples", "exports",
    "frame-models", "frames", "graphs", "models", "predictions", "scores", "searches", "status",
    "taggers", "training",
)  # fmt: skip
_KEY = "[0-9a-f]{24}"
_STAGE = re.compile(rf"cache/(?:{'|'.join(PRODUCTS)})/{_KEY}(?=/)")
_PROGRESS_FILE = re.compile(rf"cache/(training|status)/{_KEY}/(progress\.json|stop-{_KEY})")
_LEASE = re.compile(rf"cache/status/{_KEY}/lease-{_KEY}")
LEASE_SECONDS = 3600  # without being renewed, after which its run counts as dead


@dataclass(frozen=True)
class CacheEntry:
    """A stage's folder in the cache, or one file of scrap."""

    path: str
    product: str  # "scrap" for what a write that was cut off left behind
    used_by: list[str]
    files: dict[str, int]  # the size of each

    @property
    def bytes(self) -> int:
        return sum(self.files.values())

    def to_json(self) -> dict[str, object]:
        return {
            "path": self.path,
            "product": self.product,
            "bytes": self.bytes,
            "used_by": self.used_by,
        }

    def delete(self, store: Store) -> None:
        manifests_first = sorted(self.files, key=lambda name: not name.endswith("/manifest.json"))
        store.remove_files(manifests_first, "cache")


def claim(store: Store, experiment: str, folders: Iterable[str], *, only: bool = False) -> None:
    """Protect cache folders from pruning, for as long as the experiment's folder exists.

    With `only`, release its earlier claims. That is for a run whose results have been published.
    """
    earlier = set() if only else _claimed(store, experiment)
    if (claimed := earlier.union(folders)) != earlier:
        document = CLAIM.stamped({"folders": sorted(claimed)})
        store.write(f"{experiment}/{_CLAIM_FILE}", json.dumps(document, indent=2).encode())


class Lease:
    """Protects the folders that a live run uses, until it ends or stops renewing the lease.

    A claim is not enough: another run of the same experiment may replace that meanwhile.
    """

    def __init__(self, store: Store, experiment: str) -> None:
        self.store, self.experiment, self.folders = store, experiment, frozenset[str]()
        self._name = f"{status_folder(experiment)}/lease-{secrets.token_hex(12)}"
        self._writing = Lock()  # a thread renews it

    def add(self, folders: Iterable[str]) -> None:
        if added := frozenset(folders) - self.folders:
            self.folders |= added
            self.renew()
            claim(self.store, self.experiment, self.folders)

    def keep_only(self, folders: Iterable[str]) -> None:
        """Release the experiment's other claims, now that its results are published."""
        self.folders = frozenset(folders)
        claim(self.store, self.experiment, self.folders, only=True)

    def renew(self) -> None:
        with self._writing:
            folders = sorted({*self.folders, status_folder(self.experiment)})
            document = CLAIM.stamped({"experiment": self.experiment, "folders": folders})
            self.store.write(self._name, json.dumps(document).encode())

    def close(self) -> None:
        with suppress(OSError, InputError):  # the lease expires by itself
            claim(self.store, self.experiment, self.folders)
            self.store.remove(self._name)


def status_folder(experiment: str) -> str:
    return f"cache/status/{fingerprint(experiment)}"


def experiments(store: Store) -> list[str]:
    """List the folders of the storage that have a claim or a history."""
    markers = [f"{name}/{file}" for name in store.children("") for file in (_CLAIM_FILE, HISTORY)]
    return list(dict.fromkeys(marker.partition("/")[0] for marker in store.existing(markers)))


def cache_entries(store: Store) -> list[CacheEntry]:
    """List all that bassline has written to the cache, sorted by path."""
    sizes_by_stage = defaultdict[str, dict[str, int]](dict)
    entries = []
    read_manifest = cache(store.manifest)
    for name, info in store.files("cache").items():
        if not (stage := _STAGE.match(name)):
            continue
        state = _file_state(name, read_manifest)
        if state == "stale" and _age_seconds(info) > SCRAP_SECONDS:
            entries.append(CacheEntry(name, "scrap", [], {name: info.size}))
        elif state != "foreign":
            sizes_by_stage[stage[0]][name] = info.size
    users = _users(store)  # last, so that a run that began meanwhile counts
    for path, sizes in sizes_by_stage.items():
        entries.append(CacheEntry(path, path.split("/")[1], users[path], sizes))
    return sorted(entries, key=lambda entry: entry.path)


def _file_state(
    name: str, read_manifest: Callable[[str], Entry | None]
) -> Literal["current", "stale", "foreign"]:
    """Classify a file in a stage's folder. A stale file is bassline's, but part of no result."""
    grandparent, folder, file = name.rsplit("/", 2)
    parent = f"{grandparent}/{folder}"
    if UNIQUE.fullmatch(folder):
        entry = read_manifest(grandparent)
        if not entry or entry.folder != parent:  # the commit was cut off, or has been replaced
            return "stale"
        return "current" if file in entry.files else "foreign"
    if PART.search(file) or _LEASE.fullmatch(name):
        return "stale"
    if _PROGRESS_FILE.fullmatch(name) or (file == "manifest.json" and read_manifest(parent)):
        return "current"
    return "foreign"


def _age_seconds(info: fs.FileInfo) -> float:
    return time.time() - info.mtime.timestamp()


def _users(store: Store) -> dict[str, list[str]]:
    """Map each cache folder to the experiments, and folders of history, that use it."""
    users = defaultdict[str, list[str]](list)
    # Leases are read first, because a run that ends writes its claim before it removes its lease.
    leases = list(_live_leases(store))
    for experiment in experiments(store):
        claimed = _claimed(store, experiment) | _test_set(store, experiment)
        for folder in {status_folder(experiment), *claimed}:
            users[folder].append(experiment)
        for earlier in history_of(store, experiment):
            for folder in _test_set(store, earlier):
                users[folder].append(earlier)
    for experiment, folders in leases:
        for folder in folders:
            if experiment not in users[folder]:
                users[folder].append(experiment)
    return users


def _live_leases(store: Store) -> Iterator[tuple[str, list[str]]]:
    """Yield the experiment and the folders of each lease that has not expired."""
    for name, info in store.files("cache/status").items():
        is_live = _LEASE.fullmatch(name) and _age_seconds(info) < LEASE_SECONDS
        if is_live and (content := store.read(name)):
            lease = CLAIM.upgraded(json.loads(content), store.shown(name))
            yield lease["experiment"], lease["folders"]


def _claimed(store: Store, experiment: str) -> set[str]:
    name = f"{experiment}/{_CLAIM_FILE}"
    if not store.exists(name):
        return set()
    try:
        document = json.loads(store.read(name) or b"")
        return set(CLAIM.upgraded(document, store.shown(name))["folders"])
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{store.shown(name)} is damaged, or not bassline's, so it is not known what "
            f"{experiment} uses. Move it away and, if that is an experiment, run it again."
        ) from None


def _test_set(store: Store, folder: str) -> set[str]:
    """Find the test examples: reports and rankings show them, and need no other cached file."""
    with suppress(ValueError, KeyError, TypeError):
        return {json.loads(store.read(f"{folder}/results.json") or b"")["examples_folder"]}
    return set()
