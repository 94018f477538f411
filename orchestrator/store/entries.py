"""An entry of the cache, as its manifest describes it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from pyarrow import fs

LARGE_BYTES = 2**25  # hashing this many outlasts a tick of the clock that stamps files


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    folder: str
    files: dict[str, tuple[int, str]] = field(hash=False)  # size and SHA-256, by name
    metadata: dict[str, Any] = field(hash=False)
    format_version: int
    offset: int | None = None  # of its one file in the pack that `folder` holds, if it is packed

    @property
    def checksum(self) -> str:
        """Hash all its files."""
        return hashlib.sha256(json.dumps(self.files, sort_keys=True).encode()).hexdigest()

    def is_whole(self, infos: Sequence[fs.FileInfo | None]) -> bool:
        return [info and info.size for info in infos] == [size for size, _ in self.files.values()]


@dataclass
class Draft:
    """An entry that is being written: put its files in `folder`, and small values in `metadata`."""

    folder: Path
    metadata: dict[str, Any]


def stage_folder(name: str) -> str:
    """Find `cache/<product>/<key>` in an entry's name."""
    return "/".join(name.split("/", 3)[:3])


def sha256_of(path: Path) -> str:
    """Hash a file. A large one that this process has just hashed is read again only if changed."""
    stat = path.stat()
    if stat.st_size < LARGE_BYTES:
        return _sha256(path)
    return _cached_sha256(path, (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))


@lru_cache(1)  # a worker stores its model, and then loads it to decode
def _cached_sha256(path: Path, _stamp: tuple[int, ...]) -> str:
    return _sha256(path)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
