"""Atomic writes and consistent reads of the files under one folder or bucket."""

import hashlib
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO, TypeVar

from pyarrow import fs

from orchestrator.errors import InputError
from orchestrator.store.file_systems import (
    GCS_SCHEMES,
    is_gcs,
    open_seekable,
    upload_file,
)
from orchestrator.store.files import Folder
from orchestrator.store.fingerprints import cache_folder, fingerprint
from orchestrator.store.remote_files import BLOCK_BYTES, open_remote
from orchestrator.store.retries import retry_transient

SCHEMES = ("file", "s3", *GCS_SCHEMES)  # those that tests/cluster/test_contract_buckets.py covers
PART = re.compile(r"\.[0-9a-f]{32}\.part$")  # the suffix of a file that is being written
# pyarrow copies in one request. S3 refuses that above 5 GB, and pyarrow gives up on a server that
# is silent for 3 s while it copies.
S3_COPY_BYTES = 10**8
DISK_BLOCK_BYTES = 2**18  # stays in the processor's cache between reading and hashing
_MISSING = (FileNotFoundError, NotADirectoryError)
T = TypeVar("T")


class FileStore:
    """A `Folder` that can be written to. A file is replaced whole or not at all.

    Names are relative to `location`. A failed request raises `OSError`, after any retries.
    """

    def __init__(self, location: str) -> None:
        self.location = location
        self._last_linked: tuple[object, str | None] = None, None  # an inode's state, its checksum

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self.location,)

    @cached_property
    def _root(self) -> Folder:
        scheme, is_uri, _ = self.location.partition("://")
        if is_uri and scheme not in SCHEMES:
            raise InputError(
                f"storage: results cannot be kept on {scheme}://. Give a folder, which may be a "
                "mounted one, or a URI that starts with s3:// or gs://."
            )
        root = Folder.at(self.location)
        return replace(root, path=str(PurePosixPath(root.path)))

    @property
    def system(self) -> fs.FileSystem:
        return self._root.system

    @cached_property
    def is_local(self) -> bool:
        return self._root.is_local

    @property
    def local_folder(self) -> Path:
        """The folder for logs, locks and SQLite. For a bucket, it lies in the user's cache."""
        if self.is_local:
            return Path(self.path(""))
        return cache_folder() / "tracking" / fingerprint(self.shown(""))

    def path(self, name: str) -> str:
        """Return the path of `name` on the file system."""
        return self._root.inside(name)

    def shown(self, name: str) -> str:
        """Return the path or URI of `name` for a message, without credentials."""
        return self.path(name) if self.is_local else f"{self._root.location}/{name}"

    def read(self, name: str, *, may_change: bool = True) -> bytes | None:
        """Read a file, or return None if it is missing.

        For a file that is never replaced, `may_change=False` saves a request to S3.
        """
        return self._read_one_version(name, lambda file: file.read(), may_change)

    @retry_transient
    def read_part(self, name: str, offset: int, size: int) -> bytes | None:
        with suppress(*_MISSING), open_seekable(self.system, self.path(name)) as file:
            return file.read_at(size, offset)
        return None

    def lines(self, name: str) -> Iterator[bytes]:
        """Stream a file's lines."""
        with self._open(name) as file:
            yield from file

    def stamps(self, names: Sequence[str]) -> dict[str, str]:
        """Map each file that exists to a string that changes whenever the file is written."""
        stamps = {}
        for name, info in zip(names, self.infos(names), strict=True):
            with suppress(FileNotFoundError):
                if info.type != fs.FileType.NotFound:
                    # Tools restore a file's modification time, but none sets its change time.
                    changed = Path(info.path).stat().st_ctime_ns if self.is_local else ""
                    stamps[name] = f"{info.size} {info.mtime_ns} {changed}"
        return stamps

    def checksum(self, name: str) -> str | None:
        """Hash a file. Of several hard links to one, only the first is read."""
        inode, links = self.inode(name)
        key = (inode, self.stamps([name]).get(name)) if links > 1 else None
        if not key or key != self._last_linked[0]:
            digest = partial(_sha256, size=DISK_BLOCK_BYTES if self.is_local else BLOCK_BYTES)
            checksum = self._read_one_version(name, digest, may_change=True)
            if not key:
                return checksum
            self._last_linked = key, checksum
        return self._last_linked[1]

    def write(self, name: str, content: bytes) -> None:
        self.write_chunks(name, lambda: [content])

    def write_chunks(self, name: str, chunks: Callable[[], Iterable[bytes]]) -> None:
        """Write a file that need not fit in memory."""
        with self._replacing(name) as draft, draft.open("wb") as file:
            file.writelines(chunks())

    def upload(self, file: Path, name: str) -> None:
        """Copy a local file into the store."""
        if self.is_local:
            with self._replacing(name) as draft:
                shutil.copyfile(file, draft)
        else:
            upload_file(file, self.system, self.path(name))

    def download(self, name: str, target: Path) -> None:
        """Copy a file of the store to a local path."""
        target.parent.mkdir(parents=True, exist_ok=True)
        with self._open(name) as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy)

    def infos(self, names: Sequence[str]) -> list[fs.FileInfo]:
        return self._root.infos(names)

    def exists(self, name: str) -> bool:
        return bool(self.existing([name]))

    def existing(self, names: Sequence[str]) -> list[str]:
        pairs = zip(names, self.infos(names), strict=True)
        return [name for name, info in pairs if info.type != fs.FileType.NotFound]

    def children(self, name: str) -> list[str]:
        """List the names in a folder. A bucket has a folder only where it has a file."""
        if self.is_local:
            return sorted(info.base_name for info in self._listing(name, recursive=False))
        descendants = (file.removeprefix(name).lstrip("/") for file in self.files(name))
        return sorted({path.partition("/")[0] for path in descendants})

    def files(self, name: str) -> dict[str, fs.FileInfo]:
        """List all files below a folder, by their names in the store."""
        listing = self._listing(name, recursive=True)
        prefix = f"{self._root.path.rstrip('/')}/"
        return {info.path.removeprefix(prefix): info for info in listing if info.is_file}

    def remove_files(self, names: Sequence[str], root: str) -> None:
        """Remove files in order, and on a disk the folders below `root` that this leaves empty.

        A bucket cannot remove a folder on condition that it is empty, so S3's markers stay.
        """
        for name in names:
            with suppress(FileNotFoundError):
                retry_transient(self.system.delete_file)(self.path(name))
        if self.is_local:
            parents = {str(parent) for name in names for parent in PurePosixPath(name).parents}
            below_root = [parent for parent in parents if parent.startswith(f"{root}/")]
            for folder in sorted(below_root, reverse=True):
                with suppress(OSError):  # it is not empty
                    Path(self.path(folder)).rmdir()

    @retry_transient
    def remove(self, name: str) -> None:
        """Remove a file, or a folder with all that it holds, if it is there."""
        path = self.path(name)
        with suppress(FileNotFoundError):
            if self.system.get_file_info(path).is_file:
                self.system.delete_file(path)
            elif is_gcs(self.system):  # `delete_dir` fails unless the folder has a marker
                self.system.delete_dir_contents(path, missing_dir_ok=True)
            else:
                self.system.delete_dir(path)

    def inode(self, name: str) -> tuple[object, int]:
        """Identify a file, and count its hard links, all of which a write would change."""
        with suppress(*_MISSING):
            if self.is_local:
                status = Path(self.path(name)).stat()
                return (status.st_dev, status.st_ino), status.st_nlink
        return name, 1

    def copy(self, source: str, target: str, *, link: bool = False) -> None:
        """Copy a file. With `link`, make a hard link instead where the file system allows one."""
        if self.is_local:
            self._copy_on_disk(source, target, link)
        elif (size := self.infos([source])[0].size) is None:
            raise FileNotFoundError(f"{self.shown(source)} does not exist")
        elif size > S3_COPY_BYTES and not is_gcs(self.system):
            with self._replacing(target) as draft:
                self.download(source, draft)
        else:
            self._copy_in_bucket(source, target)

    def _copy_on_disk(self, source: str, target: str, link: bool) -> None:
        with self._replacing(target) as draft:
            if link:
                with suppress(OSError):
                    os.link(self.path(source), draft)
                    return
            self.system.copy_file(self.path(source), str(draft))

    @retry_transient
    def _copy_in_bucket(self, source: str, target: str) -> None:
        self.system.copy_file(self.path(source), self.path(target))

    def _open(self, name: str) -> BinaryIO:
        if self.is_local:
            return open(self.path(name), "rb")  # noqa: PTH123 (pathlib would triple its time)
        return open_remote(self.system, self.path(name))

    @retry_transient
    def _read_one_version(
        self, name: str, consume: Callable[[BinaryIO], T], may_change: bool
    ) -> T | None:
        """Call `consume` on a single version of a file, or return None if there is no file.

        pyarrow asks S3 for the size and then for that many bytes. If the file is replaced between
        the two, it gives them cut short or padded, and no error. The ETag then differs.
        """
        path = self.path(name)
        with suppress(*_MISSING):
            if self.is_local:
                with self._open(name) as file:
                    return consume(file)
            if is_gcs(self.system):  # a stream is one request, and so one version
                with self.system.open_input_stream(path, compression=None) as file:
                    return consume(file)
            while True:
                with self.system.open_input_file(path) as file:
                    version, result = file.metadata(), consume(file)
                if not may_change or self.system.open_input_file(path).metadata() == version:
                    return result
        return None

    @contextmanager
    def _replacing(self, name: str) -> Iterator[Path]:
        """Yield a local path to write to. It replaces the file, unless the block raises.

        pyarrow cannot abort a stream to a bucket: it would store whatever had been written.
        """
        if not self.is_local:
            with tempfile.TemporaryDirectory() as scratch:
                draft = Path(scratch, "draft")
                yield draft
                self.upload(draft, name)
            return
        draft = Path(f"{self.path(name)}.{uuid.uuid4().hex}.part")
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(self.path(name))
        finally:
            draft.unlink(missing_ok=True)

    @retry_transient
    def _listing(self, name: str, *, recursive: bool) -> list[fs.FileInfo]:
        with suppress(NotADirectoryError):
            selector = fs.FileSelector(self.path(name), allow_not_found=True, recursive=recursive)
            return self.system.get_file_info(selector)
        return []


def _sha256(file: BinaryIO, size: int) -> str:
    digest = hashlib.sha256()
    for block in iter(partial(file.read, size), b""):
        digest.update(block)
    return digest.hexdigest()
