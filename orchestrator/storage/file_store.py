"""Named files under one folder or bucket, each of which is written whole or not at all."""

import hashlib
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from io import BufferedReader
from pathlib import Path, PurePosixPath
from typing import TypeVar

from pyarrow import NativeFile, fs

from orchestrator.config.secrets import without_credentials
from orchestrator.storage.files import file_system
from orchestrator.storage.fingerprints import cache_folder, fingerprint
from orchestrator.storage.retries import patient

PART = re.compile(r"\.[0-9a-f]{32}\.part$")  # the ending of a file that is being written
READ_BYTES = 2**24  # each read of a bucket is a request
T = TypeVar("T")


class FileStore:
    def __init__(self, location: str) -> None:
        self.location = location

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self.location,)

    @cached_property
    def _opened(self) -> tuple[fs.FileSystem, str]:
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

    def read_part(self, name: str, offset: int, size: int) -> bytes | None:
        return self._reading(name, lambda file: file.read_at(size, offset), may_change=False)

    def lines(self, name: str) -> Iterator[bytes]:
        """Read a file's lines, and no more of it than is asked for."""
        with BufferedReader(patient(self.system.open_input_file)(self.path(name)), 2**20) as file:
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

    @patient
    def write_chunks(self, name: str, chunks: Callable[[], Iterable[bytes]]) -> None:
        with (
            self._replacing(name) as draft,
            self.system.open_output_stream(draft, compression=None) as file,
        ):
            for chunk in chunks():
                file.write(chunk)

    @patient
    def upload(self, file: Path, name: str) -> None:
        fs.copy_files(str(file), self.path(name), destination_filesystem=self.system)

    @patient
    def download(self, name: str, target: Path) -> None:
        """Copy a file, or a folder's files, to this machine."""
        fs.copy_files(self.path(name), str(target), source_filesystem=self.system)

    @patient
    def infos(self, names: Sequence[str]) -> list[fs.FileInfo]:
        return self.system.get_file_info([self.path(name) for name in names])

    @patient
    def exists(self, name: str) -> bool:
        return self.system.get_file_info(self.path(name)).type != fs.FileType.NotFound

    @patient
    def modified(self, name: str) -> int:
        return self.system.get_file_info(self.path(name)).mtime_ns

    def existing(self, names: Sequence[str]) -> list[str]:
        pairs = zip(names, self.infos(names), strict=True)
        return [name for name, info in pairs if info.type != fs.FileType.NotFound]

    def children(self, name: str) -> list[str]:
        return sorted(info.base_name for info in self._listing(name, recursive=False))

    def files(self, name: str) -> dict[str, fs.FileInfo]:
        """List all files below a folder, by their names in the store."""
        listing, folder = self._listing(name, recursive=True), self.path(name)
        return {name + info.path.removeprefix(folder): info for info in listing if info.is_file}

    @patient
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

    @patient
    def remove(self, name: str) -> None:
        path = self.path(name)
        with suppress(FileNotFoundError):
            is_file = self.system.get_file_info(path).is_file
            (self.system.delete_file if is_file else self.system.delete_dir)(path)

    def is_linked(self, name: str) -> bool:
        """Tell whether a write to the file would change another too."""
        return self.is_local and Path(self.path(name)).stat().st_nlink > 1

    @patient
    def copy(self, source: str, target: str, *, link: bool = False) -> None:
        """Copy a file. With `link`, a local store keeps one on disk, where its file system can."""
        with self._replacing(target) as draft:
            with suppress(OSError):
                if link and self.is_local:
                    return os.link(self.path(source), draft)
            return self.system.copy_file(self.path(source), draft)

    @patient
    def _reading(self, name: str, use: Callable[[NativeFile], T], may_change: bool) -> T | None:
        """Read one version of a file, or None if there is no file.

        pyarrow asks S3 for the size and then for that many bytes. If the file is replaced between
        the two, it gives them cut short or padded, and no error. The ETag then differs.
        """
        opened = partial(self.system.open_input_file, self.path(name))
        with suppress(FileNotFoundError, NotADirectoryError):
            while True:
                with opened() as file:
                    version, found = file.metadata(), use(file)
                if self.is_local or not may_change:
                    return found
                with opened() as file:
                    if file.metadata() == version:
                        return found
        return None

    @contextmanager
    def _replacing(self, name: str) -> Iterator[str]:
        """Yield a draft's path, so that readers never see a part. Buckets do that by themselves."""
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

    @patient
    def _listing(self, name: str, *, recursive: bool) -> list[fs.FileInfo]:
        with suppress(NotADirectoryError):
            selector = fs.FileSelector(self.path(name), allow_not_found=True, recursive=recursive)
            return self.system.get_file_info(selector)
        return []


def _sha256(file: NativeFile) -> str:
    digest = hashlib.sha256()
    for start in range(0, size := file.size(), READ_BYTES):
        digest.update(file.read(min(READ_BYTES, size - start)))
    return digest.hexdigest()
