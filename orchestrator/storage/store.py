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
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pyarrow import fs

from orchestrator.errors import StageError
from orchestrator.storage.file_store import FileStore
from orchestrator.storage.formats import ENTRY

UNIQUE = re.compile(r"[0-9a-f]{12}")  # the name of an entry's folder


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
                target = self.path(f"{name}/{unique}/{file}")
                fs.copy_files(str(folder / file), target, destination_filesystem=self.system)
            manifest = ENTRY.stamped({"folder": unique, "files": files, "facts": draft.facts})
            self.write(f"{name}/manifest.json", json.dumps(manifest).encode())
            kept = self.is_local
        finally:
            if not kept:
                shutil.rmtree(folder, ignore_errors=True)

    def manifest(self, name: str) -> Entry | None:
        """Read an entry's manifest, whether or not its files are still there."""
        try:
            document = json.loads(self.read(f"{name}/manifest.json") or b"")
            fields = ENTRY.upgraded(document, self.shown(name))
            return Entry(name, f"{name}/{fields['folder']}", fields["files"], fields["facts"])
        except (ValueError, KeyError, TypeError):
            return None

    def entry(self, name: str) -> Entry | None:
        """Find the entry, if all its files are there at full size. Reads test their checksums."""
        if not (entry := self.manifest(name)):
            return None
        paths = [self.path(f"{entry.folder}/{file}") for file in entry.files]
        found = self.system.get_file_info(paths)
        whole = [info.size for info in found] == [size for size, _ in entry.files.values()]
        return entry if whole else None

    def withdraw(self, name: str) -> None:
        """Make an entry count as missing. Its files are left for pruning."""
        self.remove(f"{name}/manifest.json")

    def require(self, name: str) -> Entry:
        if entry := self.entry(name):
            return entry
        raise DamagedError(
            f"{self.shown(name)} is missing or cut short. Run the experiment again to rebuild it."
        )

    def load(self, entry: Entry, file: str) -> bytes:
        content = self.read(f"{entry.folder}/{file}") or b""
        self._compare(entry, file, hashlib.sha256(content).hexdigest())
        return content

    @contextmanager
    def checked_out(self, entry: Entry) -> Iterator[Path]:
        """Yield the entry's files, verified, in a local folder that must not be changed."""
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(self.path(entry.folder) if self.is_local else scratch)
            for file in entry.files:
                if not self.is_local:
                    source = self.path(f"{entry.folder}/{file}")
                    fs.copy_files(source, str(folder / file), source_filesystem=self.system)
                self._compare(entry, file, _checksum(folder / file))
            yield folder

    def verify(self, entry: Entry) -> None:
        with self.checked_out(entry):
            pass

    def verify_file(self, entry: Entry, file: str) -> None:
        self._compare(entry, file, self.checksum(f"{entry.folder}/{file}") or "")

    def _compare(self, entry: Entry, file: str, checksum: str) -> None:
        if checksum != entry.files[file][1]:
            self.withdraw(entry.name)
            raise DamagedError(
                f"{self.shown(f'{entry.folder}/{file}')} is damaged. Run the experiment again to "
                "rebuild it."
            )


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
