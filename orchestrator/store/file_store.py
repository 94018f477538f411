"""Named files under one folder or bucket, each of which is written whole or not at all."""

import hashlib
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO, TypeVar

from pyarrow import fs

from orchestrator.config.secrets import without_credentials
from orchestrator.errors import InputError
from orchestrator.store.file_systems import (
    GCS_SCHEMES,
    file_infos,
    file_system,
    is_gcs,
    open_seekable,
    upload_file,
)
from orchestrator.store.fingerprints import cache_folder, fingerprint
from orchestrator.store.remote_files import BLOCK_BYTES, open_remote
from orchestrator.store.retries import retry_transient

SCHEMES = ("file", "s3", *GCS_SCHEMES)  # those that tests/cluster/test_contract_buckets.py covers
PART = re.compile(r"\.[0-9a-f]{32}\.part$")  # the ending of a file that is being written
# pyarrow copies in one request. S3 refuses that above 5 GB, and pyarrow gives up on a server that
# is silent for 3 s while it copies.
S3_COPY_BYTES = 10**8
_MISSING = (FileNotFoundError, NotADirectoryError)
T = TypeVar("T")


class FileStore:
    def __init__(self, location: str) -> None:
        self.location = location

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self.location,)

    @cached_property
    def _opened(self) -> tuple[fs.FileSystem, str]:
        scheme, is_uri, _ = self.location.partition("://")
        if is_uri and scheme not in SCHEMES:
            raise InputError(
                f"storage: results cannot be kept on {scheme}://. Give a folder, which may be a "
                "mounted one, or a URI that starts with s3:// or gs://."
            )
        return file_system(self.location)

    @property
    def system(self) -> fs.FileSystem:
        return self._opened[0]

    @cached_property
    def is_local(self) -> bool:
        return isinstance(self.system, fs.LocalFileSystem)

    @property
    def local_folder(self) -> Path:
        """Locate logs, locks and SQLite, which need a disk: for a bucket, in the user's cache."""
        if self.is_local:
            return Path(self.path(""))
        return cache_folder() / "tracking" / fingerprint(self.shown(""))

    def path(self, name: str) -> str:
        return f"{self._root}{name}" if name else str(PurePosixPath(self._opened[1]))

    @cached_property
    def _root(self) -> str:
        return f"{str(PurePosixPath(self._opened[1])).rstrip('/')}/"

    def shown(self, name: str) -> str:
        """Say where a user finds `name`."""
        base = without_credentials(self.location).partition("?")[0].rstrip("/")
        return self.path(name) if self.is_local else f"{base}/{name}"

    def read(self, name: str, *, may_change: bool = True) -> bytes | None:
        return self._reading(name, lambda file: file.read(), may_change)

    @retry_transient
    def read_part(self, name: str, offset: int, size: int) -> bytes | None:
        with suppress(*_MISSING), open_seekable(self.system, self.path(name)) as file:
            return file.read_at(size, offset)
        return None

    def lines(self, name: str) -> Iterator[bytes]:
        """Read a file's lines, and not much more of it than is asked for."""
        with self._open(name) as file:
            yield from file

    def stamps(self, names: Sequence[str]) -> dict[str, str]:
        """Give each of the files that exist a text that changes whenever it is written to."""
        stamps = {}
        for name, info in zip(names, self.infos(names), strict=True):
            with suppress(FileNotFoundError):
                if info.type != fs.FileType.NotFound:
                    # Tools restore a file's modification time, but none sets its change time.
                    changed = Path(info.path).stat().st_ctime_ns if self.is_local else ""
                    stamps[name] = f"{info.size} {info.mtime_ns} {changed}"
        return stamps

    def checksum(self, name: str) -> str | None:
        return self._reading(name, _sha256, may_change=True)

    def write(self, name: str, content: bytes) -> None:
        self.write_chunks(name, lambda: [content])

    def write_chunks(self, name: str, chunks: Callable[[], Iterable[bytes]]) -> None:
        with self._replacing(name) as draft, draft.open("wb") as file:
            file.writelines(chunks())

    def upload(self, file: Path, name: str) -> None:
        """Copy a file of this machine's into the store."""
        if self.is_local:
            with self._replacing(name) as draft:
                shutil.copyfile(file, draft)
        else:
            upload_file(file, self.system, self.path(name))

    def download(self, name: str, target: Path) -> None:
        """Copy a file to this machine."""
        target.parent.mkdir(parents=True, exist_ok=True)
        with self._open(name) as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy)

    def infos(self, names: Sequence[str]) -> list[fs.FileInfo]:
        return file_infos(self.system, [self.path(name) for name in names])

    def exists(self, name: str) -> bool:
        return bool(self.existing([name]))

    def modified(self, name: str) -> int:
        return self.infos([name])[0].mtime_ns

    def existing(self, names: Sequence[str]) -> list[str]:
        pairs = zip(names, self.infos(names), strict=True)
        return [name for name, info in pairs if info.type != fs.FileType.NotFound]

    def children(self, name: str) -> list[str]:
        """List the names in a folder. A bucket has a folder only where it has a file."""
        if self.is_local:
            return sorted(info.base_name for info in self._listing(name, recursive=False))
        below = (file.removeprefix(name).lstrip("/") for file in self.files(name))
        return sorted({path.partition("/")[0] for path in below})

    def files(self, name: str) -> dict[str, fs.FileInfo]:
        """List all files below a folder, by their names in the store."""
        listing = self._listing(name, recursive=True)
        return {info.path.removeprefix(self._root): info for info in listing if info.is_file}

    def remove_files(self, names: Sequence[str], root: str) -> None:
        """Remove files in order, and on a disk the folders below `root` that this leaves empty.

        A bucket cannot remove a folder on condition that it is empty, so S3's markers stay.
        """
        for name in names:
            with suppress(FileNotFoundError):
                retry_transient(self.system.delete_file)(self.path(name))
        if self.is_local:
            folders = {str(folder) for name in names for folder in PurePosixPath(name).parents}
            for folder in sorted((f for f in folders if f.startswith(f"{root}/")), reverse=True):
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

    def is_linked(self, name: str) -> bool:
        """Tell whether a write to the file would change another too."""
        return self.is_local and Path(self.path(name)).stat().st_nlink > 1

    def copy(self, source: str, target: str, *, link: bool = False) -> None:
        """Copy a file. With `link`, a local store keeps one on disk, where its file system can."""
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
            with suppress(OSError):
                if link:
                    return os.link(self.path(source), draft)
            return self.system.copy_file(self.path(source), str(draft))

    @retry_transient
    def _copy_in_bucket(self, source: str, target: str) -> None:
        self.system.copy_file(self.path(source), self.path(target))

    def _open(self, name: str) -> BinaryIO:
        if self.is_local:
            return open(self.path(name), "rb")  # noqa: PTH123 (pathlib would triple its time)
        return open_remote(self.system, self.path(name))

    @retry_transient
    def _reading(self, name: str, use: Callable[[BinaryIO], T], may_change: bool) -> T | None:
        """Read one version of a file, or None if there is no file.

        pyarrow asks S3 for the size and then for that many bytes. If the file is replaced between
        the two, it gives them cut short or padded, and no error. The ETag then differs.
        """
        path = self.path(name)
        with suppress(*_MISSING):
            if self.is_local:
                with self._open(name) as file:
                    return use(file)
            if is_gcs(self.system):  # a stream is one request, and so one version
                with self.system.open_input_stream(path, compression=None) as file:
                    return use(file)
            while True:
                with self.system.open_input_file(path) as file:
                    version, found = file.metadata(), use(file)
                if not may_change or self.system.open_input_file(path).metadata() == version:
                    return found
        return None

    @contextmanager
    def _replacing(self, name: str) -> Iterator[Path]:
        """Yield a draft's path on this machine, which replaces the file unless the block raises.

        pyarrow cannot abort a stream to a bucket: it would store whatever had been written.
        """
        if not self.is_local:
            with tempfile.TemporaryDirectory() as scratch:
                yield (draft := Path(scratch, "draft"))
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


def _sha256(file: BinaryIO) -> str:
    digest = hashlib.sha256()
    for block in iter(partial(file.read, BLOCK_BYTES), b""):
        digest.update(block)
    return digest.hexdigest()
