"""Paths and URIs on any of pyarrow's file systems."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO

from pyarrow import ArrowException, fs

from orchestrator.config.secrets import redacted, without_credentials
from orchestrator.errors import InputError, StageError
from orchestrator.store.file_systems import file_infos, file_system, list_folder
from orchestrator.store.remote_files import open_remote

MAX_DEPTH = 8  # of folders within a folder; it also ends a circle of links
# File systems keep coarse clocks, so a second edit within this time may leave the same stamp.
SETTLE_SECONDS = 2.0


class TransferError(StageError):
    """A request for a remote file has failed. It is no `OSError`, which readers take for damage."""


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

    @property
    def is_local(self) -> bool:
        return isinstance(self.system, fs.LocalFileSystem)

    def info(self, name: str = "") -> fs.FileInfo:
        with self._errors("opened"):
            return file_infos(self.system, [self.inside(name)])[0]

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
        with self._errors("listed"):
            listing = list_folder(self.system, self.inside(name))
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

    def open(self, name: str) -> BinaryIO:
        if self.is_local:
            return self.system.open_input_file(self.inside(name))
        return open_remote(self.system, self.inside(name), partial(self._errors, "read", name))

    @contextmanager
    def _errors(self, verb: str, name: str = "") -> Iterator[None]:
        try:
            yield
        except (OSError, ArrowException) as error:
            place = f"{self.location}/{name}" if name else self.location
            is_wrong_path = self.is_local or isinstance(error, FileNotFoundError)
            kind = InputError if is_wrong_path else TransferError
            raise kind(redacted(f"{place} cannot be {verb}: {error}")) from None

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

    def open(self) -> BinaryIO:
        """Open the bytes as they are stored, compressed or not."""
        return self.folder.open(self.name)

    def stamp(self) -> str | None:
        """Make a text that changes whenever the content does, or None if only the content tells.

        Tools such as `cp -p` restore a file's modification time, but none sets its change time.
        """
        changed, inode = self.modified_ns, None
        if changed is not None and self.folder.is_local:
            status = Path(self.folder.inside(self.name)).stat()
            changed, inode = status.st_ctime_ns, status.st_ino
        if changed is None or abs(time.time() - changed / 1e9) < SETTLE_SECONDS:
            return None
        return f"{self.size} {self.modified_ns} {changed} {inode}"
