"""Paths and URIs on any of pyarrow's file systems."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
from pyarrow import ArrowException, fs

from orchestrator.config.secrets import redacted, without_credentials
from orchestrator.errors import InputError
from orchestrator.storage.retries import patient

MAX_DEPTH = 8  # of folders within a folder; it also ends a circle of links
# File systems keep coarse clocks, so a second edit within this time may leave the same stamp.
SETTLE_SECONDS = 2.0


def file_system(location: str) -> tuple[fs.FileSystem, str]:
    """Open a file system, and return it with the path of `location` on it."""
    if "://" not in location:
        expanded = os.path.expanduser(location)  # noqa: PTH111 (pathlib raises for `~draft.csv`)
        return fs.LocalFileSystem(), Path(expanded).absolute().as_posix()
    try:
        return patient(fs.FileSystem.from_uri)(location)
    except (ArrowException, OSError, ImportError) as error:
        raise InputError(redacted(f"{location} cannot be opened: {error}")) from None


@dataclass(frozen=True)
class Folder:
    """A folder on some file system."""

    system: fs.FileSystem = field(compare=False)
    path: str
    location: str  # as a user may see it: without a password or a query

    @classmethod
    def at(cls, location: str) -> "Folder":
        shown = without_credentials(location).partition("?")[0] if "://" in location else location
        return cls(*file_system(location), shown.rstrip("/"))

    def info(self, name: str = "") -> fs.FileInfo:
        try:
            return patient(self.system.get_file_info)(self.inside(name))
        except OSError as error:
            raise InputError(redacted(f"{self.location} cannot be opened: {error}")) from None

    def inside(self, name: str) -> str:
        return f"{self.path.rstrip('/')}/{name}" if name else self.path

    def parent(self) -> "Folder":
        above = self.path.rpartition("/")[0] or "/"
        return Folder(self.system, above, self.location.rpartition("/")[0])

    def file(self, name: str) -> "File":
        info = self.info(name)
        return File(self, name, info.size, info.mtime_ns)

    def files(self, name: str = "", depth: int = MAX_DEPTH) -> Iterator["File"]:
        """Yield the files at most `depth` folders down, less hidden ones, in no fixed order."""
        try:
            listing = patient(self.system.get_file_info)(fs.FileSelector(self.inside(name)))
        except OSError as error:
            raise InputError(redacted(f"{self.location} cannot be listed: {error}")) from None
        if name and any(self._is_no_data(name, info.base_name) for info in listing):
            return
        while listing:
            info = listing.pop()
            if info.base_name.startswith((".", "__MACOSX", "~$")):
                continue
            below = f"{name}/{info.base_name}" if name else info.base_name
            if info.is_file:
                yield File(self, below, info.size, info.mtime_ns)
            elif depth and info.type == fs.FileType.Directory:
                yield from self.files(below, depth - 1)

    def open(self, name: str) -> pa.NativeFile:
        return patient(self.system.open_input_file)(self.inside(name))

    def _is_no_data(self, folder: str, child: str) -> bool:
        """Detect a store or a Python environment, which a user may keep in a corpus's folder."""
        if child == "cache":
            return self.info(f"{folder}/cache/examples").type == fs.FileType.Directory
        return child == "pyvenv.cfg"


@dataclass(frozen=True, slots=True)
class File:
    folder: Folder
    name: str  # its path within the folder
    size: int | None = None  # these two are None where the file system cannot tell
    modified_ns: int | None = None

    def __str__(self) -> str:
        return f"{self.folder.location}/{self.name}" if self.folder.location else self.name

    def open(self) -> pa.NativeFile:
        """Open the bytes as they are stored, compressed or not."""
        return self.folder.open(self.name)

    def stamp(self) -> str | None:
        """Make a text that changes whenever the content does, or None if only the content tells.

        Tools such as `cp -p` restore a file's modification time, but none sets its change time.
        """
        changed, inode = self.modified_ns, None
        if changed is not None and isinstance(self.folder.system, fs.LocalFileSystem):
            status = Path(self.folder.inside(self.name)).stat()
            changed, inode = status.st_ctime_ns, status.st_ino
        if changed is None or abs(time.time() - changed / 1e9) < SETTLE_SECONDS:
            return None
        return f"{self.size} {self.modified_ns} {changed} {inode}"
