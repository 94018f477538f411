"""A folder or bucket of results, safe against crashes and concurrent runs without any lock.

An entry is a folder with a unique name, and beside it a manifest of its files' sizes and
checksums. The manifest is written last: no readable manifest means no result.
"""

import hashlib
import json
import re
import shutil
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

from pyarrow import fs

from orchestrator.errors import StageError
from orchestrator.storage.file_store import FileStore
from orchestrator.storage.fingerprints import fingerprint, recall, remember
from orchestrator.storage.formats import ENTRY

UNIQUE = re.compile(r"[0-9a-f]{12}")  # the name of an entry's folder
READERS = 24  # of a bucket's manifests at once; pyarrow keeps 25 connections


class DamagedError(StageError):
    """A stored file is not what was written. Its entry has been withdrawn."""


@dataclass(frozen=True)
class Entry:
    name: str
    folder: str
    files: dict[str, tuple[int, str]] = field(hash=False)  # size and SHA-256, by name
    facts: dict[str, Any] = field(hash=False)

    @property
    def checksum(self) -> str:
        """Hash all its files."""
        return hashlib.sha256(json.dumps(self.files, sort_keys=True).encode()).hexdigest()


@dataclass
class Draft:
    """An entry in the making: put its files in `folder`, and anything small in `facts`."""

    folder: Path
    facts: dict[str, Any]


class Store(FileStore):
    def __init__(self, location: str) -> None:
        super().__init__(location)
        self._surveys: dict[str, dict[str, Entry]] = {}  # of a bucket, by stage's folder
        self._surveying = Lock()  # or a listing from before a change could be kept after it

    def entries(self, folder: str, names: Sequence[str]) -> list[Entry | None]:
        """Find many entries below a stage's folder. A bucket is listed once, until `refresh`."""
        if self.is_local:
            return [self.entry(name) for name in names]
        with self._surveying:
            if folder not in self._surveys:
                self._surveys[folder] = self._survey(folder)
            return [self._surveys[folder].get(name) for name in names]

    def refresh(self, folders: Iterable[str]) -> None:
        """Take note that another process may have changed these stages' folders."""
        with self._surveying:
            for folder in folders:
                self._surveys.pop(folder, None)

    def check_writable(self) -> None:
        probe = f"cache/probe-{uuid.uuid4().hex}"
        self.write(probe, b"")
        self.remove(probe)

    @contextmanager
    def commit(self, name: str) -> Iterator[Draft]:
        unique = uuid.uuid4().hex[:12]
        folder = Path(self.path(f"{name}/{unique}") if self.is_local else tempfile.mkdtemp())
        folder.mkdir(parents=True, exist_ok=True)
        draft, kept = Draft(folder, {}), False
        try:
            yield draft
            for written in folder.iterdir():  # safetensors lets only their owner read them
                written.chmod(folder.stat().st_mode & 0o666)
            files = {file.name: (file.stat().st_size, _checksum(file)) for file in folder.iterdir()}
            for file in [] if self.is_local else files:
                self.upload(folder / file, f"{name}/{unique}/{file}")
            manifest = ENTRY.stamped({"folder": unique, "files": files, "facts": draft.facts})
            self.write(f"{name}/manifest.json", json.dumps(manifest).encode())
            kept = self.is_local
            self.refresh([_stage_folder(name)])
        finally:
            if not kept:
                shutil.rmtree(folder, ignore_errors=True)

    def manifest(self, name: str) -> Entry | None:
        """Read an entry's manifest, whether or not its files are still there."""
        return self._surveyed(name) or self._parsed(name, self._manifest_text(name))

    def entry(self, name: str) -> Entry | None:
        """Find the entry, if all its files are there at full size. Reads test their checksums."""
        if entry := self._surveyed(name):
            return entry
        if not (entry := self.manifest(name)):
            return None
        found = self.infos([f"{entry.folder}/{file}" for file in entry.files])
        return entry if _is_whole(entry, found) else None

    def withdraw(self, name: str) -> None:
        """Make an entry count as missing. Its files are left for pruning."""
        self.remove(f"{name}/manifest.json")
        self.refresh([_stage_folder(name)])

    def require(self, name: str) -> Entry:
        if entry := self.entry(name):
            return entry
        raise DamagedError(
            f"{self.shown(name)} is missing or cut short. Run the experiment again to rebuild it."
        )

    def load(self, entry: Entry, file: str) -> bytes:
        content = self.read(f"{entry.folder}/{file}", may_change=False) or b""
        self._compare(entry, file, hashlib.sha256(content).hexdigest())
        return content

    @contextmanager
    def checked_out(self, entry: Entry) -> Iterator[Path]:
        """Yield the entry's files, verified, in a local folder that must not be changed."""
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(self.path(entry.folder) if self.is_local else scratch)
            for file in entry.files:
                if not self.is_local:
                    self.download(f"{entry.folder}/{file}", folder / file)
                self._compare(entry, file, _checksum(folder / file))
            yield folder

    def verify(self, entry: Entry) -> None:
        with self.checked_out(entry):
            pass

    def verify_file(self, entry: Entry, file: str) -> None:
        self._compare(entry, file, self.checksum(f"{entry.folder}/{file}") or "")

    def _surveyed(self, name: str) -> Entry | None:
        return self._surveys.get(_stage_folder(name), {}).get(name)

    def _manifest_text(self, name: str, *, may_change: bool = True) -> str:
        content = self.read(f"{name}/manifest.json", may_change=may_change)
        return (content or b"").decode(errors="replace")

    def _parsed(self, name: str, text: str) -> Entry | None:
        try:
            fields = ENTRY.upgraded(json.loads(text), self.shown(name))
            return Entry(name, f"{name}/{fields['folder']}", fields["files"], fields["facts"])
        except (ValueError, KeyError, TypeError):
            return None

    def _survey(self, folder: str) -> dict[str, Entry]:
        """List a folder, and read the manifests that this machine has not read before.

        Each commit has a folder of its own, so a manifest is as it was if the listing is.
        """
        files, listings = self.files(folder), defaultdict[str, list[str]](list)
        for file, info in sorted(files.items()):
            name = file.rsplit("/", 1 if info.base_name == "manifest.json" else 2)[0]
            listings[name].append(f"{file} {info.size} {info.mtime_ns}")
        stamps = {
            n: fingerprint(own) for n, own in listings.items() if f"{n}/manifest.json" in files
        }
        memo = fingerprint("manifests", self.location, folder)
        known = recall(memo) or {}
        new = [name for name, stamp in stamps.items() if stamp not in known]
        with ThreadPoolExecutor(READERS) as threads:
            quickly = partial(self._manifest_text, may_change=False)
            texts = dict(zip(new, threads.map(quickly, new), strict=True))
        found, kept = {}, {}
        for name, stamp in stamps.items():
            entry = self._parsed(name, text := texts[name] if name in texts else known[stamp])
            if entry and _is_whole(entry, [files.get(f"{entry.folder}/{f}") for f in entry.files]):
                found[name] = entry
                if len(listings[name]) == 1 + len(entry.files):  # no other commit is under way
                    kept[stamp] = text
            elif entry := self.entry(name):  # it was replaced after the listing
                found[name] = entry
        if kept != known:
            remember(memo, kept)
        return found

    def _compare(self, entry: Entry, file: str, checksum: str) -> None:
        if checksum != entry.files[file][1]:
            self.withdraw(entry.name)
            raise DamagedError(
                f"{self.shown(f'{entry.folder}/{file}')} is damaged. Run the experiment again to "
                "rebuild it."
            )


def _stage_folder(name: str) -> str:
    return "/".join(name.split("/")[:3])


def _is_whole(entry: Entry, found: Sequence[fs.FileInfo | None]) -> bool:
    return [info and info.size for info in found] == [size for size, _ in entry.files.values()]


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
