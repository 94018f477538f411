"""What the cache holds, which experiments use it, and what can go.

A storage may be a folder with files of the user's, even under `cache/`. So a file counts as
bassline's only if a manifest names it, or if it lies where only a stage writes.
"""

import json
import re
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from threading import Lock

from orchestrator.errors import InputError
from orchestrator.store.cache_store import UNIQUE, Store
from orchestrator.store.file_store import PART
from orchestrator.store.fingerprints import fingerprint
from orchestrator.store.formats import CLAIM
from orchestrator.store.history import HISTORY, history_of

_CLAIM = "uses.json"
# Files that no manifest names may be a running job's, until they are this old.
SCRAP_SECONDS = 24 * 3600
PRODUCTS = (
    "annotations", "columns", "definitions", "encoded", "examples", "frame-models", "frames",
    "graphs", "models", "predictions", "scores", "searches", "status", "taggers", "training",
)  # fmt: skip
_KEY = "[0-9a-f]{24}"
_STAGE = re.compile(rf"cache/(?:{'|'.join(PRODUCTS)})/{_KEY}(?=/)")
_NOTE = re.compile(rf"cache/(training|status)/{_KEY}/(progress\.json|stop-{_KEY})")
_LEASE = re.compile(rf"cache/status/{_KEY}/lease-{_KEY}")
LEASE_SECONDS = 3600  # without being renewed, after which its run counts as dead


@dataclass(frozen=True)
class CacheEntry:
    path: str
    product: str  # "scrap" for what a write that was cut off left behind
    used_by: list[str]
    files: dict[str, int]  # the size of each

    @property
    def bytes(self) -> int:
        return sum(self.files.values())

    def to_json(self) -> dict[str, object]:
        return {key: getattr(self, key) for key in ("path", "product", "bytes", "used_by")}

    def delete(self, store: Store) -> None:
        manifests_first = sorted(self.files, key=lambda name: not name.endswith("/manifest.json"))
        store.remove_files(manifests_first, "cache")


def claim(store: Store, experiment: str, folders: Iterable[str], *, only: bool = False) -> None:
    """Add to what an experiment uses, for as long as its own folder is there.

    With `only`, it gives up all else. That is for a run whose results have been published.
    """
    earlier = set() if only else _claimed(store, experiment)
    if (now := earlier.union(folders)) != earlier:
        document = CLAIM.stamped({"folders": sorted(now)})
        store.write(f"{experiment}/{_CLAIM}", json.dumps(document, indent=2).encode())


class Lease:
    """What a live run uses. The experiment's own claim may be replaced by another run meanwhile."""

    def __init__(self, store: Store, experiment: str) -> None:
        self.store, self.experiment, self.folders = store, experiment, frozenset[str]()
        self._name = f"{status_folder(experiment)}/lease-{secrets.token_hex(12)}"
        self._writing = Lock()  # a thread renews it

    def add(self, folders: Iterable[str]) -> None:
        if (more := self.folders.union(folders)) != self.folders:
            self.folders = more
            self.renew()
            claim(self.store, self.experiment, more)

    def keep_only(self, folders: Iterable[str]) -> None:
        """Give up all else that the experiment uses, now that its results are published."""
        self.folders = frozenset(folders)
        claim(self.store, self.experiment, self.folders, only=True)

    def renew(self) -> None:
        with self._writing:
            folders = sorted({*self.folders, status_folder(self.experiment)})
            document = CLAIM.stamped({"experiment": self.experiment, "folders": folders})
            self.store.write(self._name, json.dumps(document).encode())

    def close(self) -> None:
        with suppress(OSError, InputError):  # it runs out by itself
            claim(self.store, self.experiment, self.folders)
            self.store.remove(self._name)


def status_folder(experiment: str) -> str:
    return f"cache/status/{fingerprint(experiment)}"


def experiments(store: Store) -> list[str]:
    marks = [f"{name}/{mark}" for name in store.children("") for mark in (_CLAIM, HISTORY)]
    return list(dict.fromkeys(mark.partition("/")[0] for mark in store.existing(marks)))


def cache_entries(store: Store) -> list[CacheEntry]:
    stages, scraps = defaultdict[str, dict[str, int]](dict), []
    for stage, name, size, is_scrap in _own_files(store):
        if is_scrap:
            scraps.append(CacheEntry(name, "scrap", [], {name: size}))
        else:
            stages[stage][name] = size
    users = _users(store)  # last, so that a run that began meanwhile counts
    kept = [CacheEntry(path, path.split("/")[1], users[path], own) for path, own in stages.items()]
    return sorted(kept + scraps, key=lambda cached: cached.path)


def _own_files(store: Store) -> Iterator[tuple[str, str, int, bool]]:
    """Yield the stage's folder, the name and the size of each, and whether it is scrap."""
    manifest = cache(store.manifest)
    for name, info in store.files("cache").items():
        if not (stage := _STAGE.match(name)):
            continue
        above, folder, file = name.rsplit("/", 2)
        if UNIQUE.fullmatch(folder):
            entry = manifest(above)
            current = bool(entry and entry.folder == f"{above}/{folder}")
            ours = not (entry and current) or file in entry.files
        elif PART.search(file) or _LEASE.fullmatch(name):
            ours, current = True, False
        else:
            is_manifest = file == "manifest.json" and manifest(f"{above}/{folder}")
            ours = current = bool(is_manifest or _NOTE.fullmatch(name))
        if ours:
            old = time.time() - info.mtime.timestamp() > SCRAP_SECONDS
            yield stage[0], name, info.size, old and not current


def _users(store: Store) -> dict[str, list[str]]:
    users = defaultdict[str, list[str]](list)
    live = list(_live_runs(store))  # first, for a run that ends claims before it lets go
    for experiment in experiments(store):
        for folder in (
            {status_folder(experiment)} | _claimed(store, experiment) | _test_set(store, experiment)
        ):
            users[folder].append(experiment)
        for earlier in history_of(store, experiment):
            for folder in _test_set(store, earlier):
                users[folder].append(earlier)
    for experiment, folders in live:
        for folder in folders:
            users[folder] += [experiment] * (experiment not in users[folder])
    return users


def _live_runs(store: Store) -> Iterator[tuple[str, list[str]]]:
    for name, info in store.files("cache/status").items():
        is_live = _LEASE.fullmatch(name) and time.time() - info.mtime.timestamp() < LEASE_SECONDS
        if is_live and (content := store.read(name)):
            lease = CLAIM.upgraded(json.loads(content), store.shown(name))
            yield lease["experiment"], lease["folders"]


def _claimed(store: Store, experiment: str) -> set[str]:
    name = f"{experiment}/{_CLAIM}"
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
