"""`Folder` and `File`: paths and URIs on any of pyarrow's file systems.

Corpora are read through them directly. `FileStore` adds atomic writes to a `Folder`.
"""

import time
from collections.abc import Iterator, Sequence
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
    """A failed request for a remote file. Readers would take an `OSError` for a damaged file."""


@dataclass(frozen=True)
class Folder:
    """A folder on a disk or in a bucket. Its methods take names that are relative to it."""

    system: fs.FileSystem = field(compare=False)
    path: str
    location: str  # as a user may see it: without a password or a query

    @classmethod
    def at(cls, location: str) -> "Folder":
        """Open a path or a URI."""
        shown = without_credentials(location).partition("?")[0] if "://" in location else location
        return cls(*file_system(location), shown.rstrip("/"))

    @property
    def is_local(self) -> bool:
        return isinstance(self.system, fs.LocalFileSystem)

    def inside(self, name: str) -> str:
        """Return the path of `name` on the file system."""
        return f"{self.path.rstrip('/')}/{name}" if name else self.path

    def infos(self, names: Sequence[str]) -> list[fs.FileInfo]:
        """Look up the type, size and modification time of each name. Raises `OSError`."""
        return file_infos(self.system, [self.inside(name) for name in names])

    def info(self, name: str = "") -> fs.FileInfo:
        with self._user_errors("opened"):
            return self.infos([name])[0]

    def parent(self) -> "Folder":
        parent_path = self.path.rpartition("/")[0] or "/"
        return Folder(self.system, parent_path, self.location.rpartition("/")[0])

    def file(self, name: str) -> "File":
        info = self.info(name)
        return File(self, name, info.size, info.mtime_ns)

    def files(self, name: str = "", depth: int = MAX_DEPTH) -> Iterator["File"]:
        """Yield the files at most `depth` folders down, in no fixed order, skipping hidden ones."""
        with self._user_errors("listed"):
            listing = list_folder(self.system, self.inside(name))
        if name and any(self._is_store_or_environment(name, info.base_name) for info in listing):
            return
        while listing:
            info = listing.pop()
            if info.base_name.startswith((".", "__MACOSX", "~$")):
                continue
            child = f"{name}/{info.base_name}" if name else info.base_name
            if info.is_file:
                yield File(self, child, info.size, info.mtime_ns)
            elif depth and info.type == fs.FileType.Directory:
                yield from self.files(child, depth - 1)

    def open(self, name: str) -> BinaryIO:
        if self.is_local:
            return self.system.open_input_file(self.inside(name))
        return open_remote(self.system, self.inside(name), partial(self._user_errors, "read", name))

    @contextmanager
    def _user_errors(self, verb: str, name: str = "") -> Iterator[None]:
        """Turn pyarrow's errors into ones for users, which show no credentials."""
        try:
            yield
        except (OSError, ArrowException) as error:
            location = f"{self.location}/{name}" if name else self.location
            is_wrong_path = self.is_local or isinstance(error, FileNotFoundError)
            error_type = InputError if is_wrong_path else TransferError
            raise error_type(redacted(f"{location} cannot be {verb}: {error}")) from None

    def _is_store_or_environment(self, folder: str, child: str) -> bool:
        """Detect a store or a Python environment, which a user may keep in a corpus's folder."""
        if child == "cache":
            return self.info(f"{folder}/cache/examples").type == fs.FileType.Directory
        return child == "pyvenv.cfg"


@dataclass(frozen=True, slots=True)
class File:
    """A file in a `Folder`, with the size and time that it had when it was listed."""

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
        """Return a string that changes with the content, or None if the content must be hashed.

        Tools such as `cp -p` restore a file's modification time, but none sets its change time.
        """
        changed, inode = self.modified_ns, None
        if changed is not None and self.folder.is_local:
            status = Path(self.folder.inside(self.name)).stat()
            changed, inode = status.st_ctime_ns, status.st_ino
        if changed is None or abs(time.time() - changed / 1e9) < SETTLE_SECONDS:
            return None
        return f"{self.size} {self.modified_ns} {changed} {inode}"
