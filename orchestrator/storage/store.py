"""A folder or bucket of results, safe against crashes and concurrent runs without any lock.

An entry is a folder with a unique name, and beside it a manifest of its files' sizes and
checksums. The manifest is written last: no readable manifest means no result.
"""

import hashlib
import json
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from pyarrow import fs

from orchestrator.config.shown import redacted
from orchestrator.downloads import cache_folder
from orchestrator.errors import StageError
from orchestrator.storage.files import file_system
from orchestrator.storage.fingerprints import fingerprint
from orchestrator.storage.formats import ENTRY

UNIQUE = re.compile(r"[0-9a-f]{12}")  # the name of an entry's folder
PART = re.compile(r"\.[0-9a-f]{32}\.part$")  # the ending of a file that is being written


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
        """Of all its files."""
        return hashlib.sha256(json.dumps(self.files, sort_keys=True).encode()).hexdigest()


@dataclass
class Draft:
    """An entry in the making: put its files in `folder`, and anything small in `facts`."""

    folder: Path
    facts: dict[str, Any]


class Store:
    def __init__(self, location: str) -> None:
        self.location = location

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Store, (self.location,)

    @cached_property
    def _opened(self) -> tuple[fs.FileSystem, str]:
        return file_system(self.location)

    @property
    def system(self) -> fs.FileSystem:
        return self._opened[0]

    @property
    def is_local(self) -> bool:
        return isinstance(self.system, fs.LocalFileSystem)

    @property
    def local_folder(self) -> Path:
        """Where logs, locks and SQLite go, which need a disk: for a bucket, in the user's cache."""
        if self.is_local:
            return Path(self.path(""))
        return cache_folder() / "tracking" / fingerprint(self.shown(""))

    def path(self, name: str) -> str:
        return str(PurePosixPath(self._opened[1], name))

    def shown(self, name: str) -> str:
        """Where a user finds `name`."""
        base = redacted(self.location).partition("?")[0].rstrip("/")
        return self.path(name) if self.is_local else f"{base}/{name}"

    def read(self, name: str) -> bytes | None:
        try:
            with self.system.open_input_stream(self.path(name), compression=None) as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def checksum(self, name: str) -> str | None:
        digest = hashlib.sha256()
        try:
            with self.system.open_input_stream(self.path(name), compression=None) as file:
                while chunk := file.read(1 << 22):
                    digest.update(chunk)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return digest.hexdigest()

    def write(self, name: str, content: bytes) -> None:
        with self.writing(name) as file:
            file.write(content)

    @contextmanager
    def writing(self, name: str) -> Iterator[Any]:
        with (
            self._replacing(name) as draft,
            self.system.open_output_stream(draft, compression=None) as file,
        ):
            yield file

    def check_writable(self) -> None:
        probe = f"cache/probe-{uuid.uuid4().hex}"
        self.write(probe, b"")
        self.remove(probe)

    def exists(self, name: str) -> bool:
        return self.system.get_file_info(self.path(name)).type != fs.FileType.NotFound

    def modified(self, name: str) -> int:
        return self.system.get_file_info(self.path(name)).mtime_ns

    def existing(self, names: Sequence[str]) -> list[str]:
        found = self.system.get_file_info([self.path(name) for name in names])
        pairs = zip(names, found, strict=True)
        return [name for name, info in pairs if info.type != fs.FileType.NotFound]

    def children(self, name: str) -> list[str]:
        return sorted(info.base_name for info in self._listing(name, recursive=False))

    def files(self, name: str) -> dict[str, fs.FileInfo]:
        """List all files below a folder, by their names in the store."""
        listing, folder = self._listing(name, recursive=True), self.path(name)
        return {name + info.path.removeprefix(folder): info for info in listing if info.is_file}

    def remove_files(self, names: Sequence[str], root: str) -> None:
        """Remove files in order, and then the folders below `root` that this leaves empty."""
        for name in names:
            with suppress(FileNotFoundError):
                self.system.delete_file(self.path(name))
        folders = {str(folder) for name in names for folder in PurePosixPath(name).parents}
        for folder in sorted((f for f in folders if f.startswith(f"{root}/")), reverse=True):
            if self.is_local:
                with suppress(OSError):  # it is not empty
                    Path(self.path(folder)).rmdir()
            elif not self.children(folder):
                self.remove(folder)

    def remove(self, name: str) -> None:
        path = self.path(name)
        with suppress(FileNotFoundError):
            is_file = self.system.get_file_info(path).is_file
            (self.system.delete_file if is_file else self.system.delete_dir)(path)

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
        """The entry, if all its files are there at full size. Checksums are tested on reading."""
        if not (entry := self.manifest(name)):
            return None
        found = self.system.get_file_info(
            [self.path(f"{entry.folder}/{file}") for file in entry.files]
        )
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
        """The entry's files, verified, in a local folder that must not be changed."""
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

    def is_linked(self, name: str) -> bool:
        """Whether a write to the file would change another too."""
        return self.is_local and Path(self.path(name)).stat().st_nlink > 1

    def copy(self, source: str, target: str, *, link: bool = False) -> None:
        """With `link`, a local store keeps one copy on disk, where its file system can."""
        with self._replacing(target) as draft:
            with suppress(OSError):
                if link and self.is_local:
                    return os.link(self.path(source), draft)
            return self.system.copy_file(self.path(source), draft)

    @contextmanager
    def _replacing(self, name: str) -> Iterator[str]:
        """Readers see the old file or the new one, never a part. Buckets do that by themselves."""
        if not self.is_local:
            yield self.path(name)
            return
        draft = Path(f"{self.path(name)}.{uuid.uuid4().hex}.part")
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield str(draft)
            draft.replace(self.path(name))
        finally:
            draft.unlink(missing_ok=True)

    def _listing(self, name: str, *, recursive: bool) -> list[fs.FileInfo]:
        with suppress(NotADirectoryError):
            selector = fs.FileSelector(self.path(name), allow_not_found=True, recursive=recursive)
            return self.system.get_file_info(selector)
        return []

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
