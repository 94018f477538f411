"""Hash settings and files into cache keys, and memoise slow hashes on this machine."""

import hashlib
import json
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from orchestrator.config.keyed import keyed
from orchestrator.errors import InputError, StageError
from orchestrator.store.files import File, Folder


class ChangedError(StageError):
    """An input is no longer what the run fingerprinted."""


def fingerprint(*parts: Any) -> str:
    """Hash JSON values and dataclasses."""
    text = json.dumps(parts, sort_keys=True, default=keyed)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def file_hash(location: str) -> str:
    """Hash a raw file, which is read again only when its stamp changes."""
    place = Folder.at(location)
    return files_hash([place.parent().file(place.path.rpartition("/")[2])])


def files_hash(files: Sequence[File]) -> str:
    """Hash their contents, in order. One memo serves them all, for there may be 300,000."""

    def contents() -> str:
        checksums = hashlib.sha256()
        for file in files:
            checksums.update(_checksum(file))
        return checksums.hexdigest()

    listing = hashlib.sha256()
    for file in files:
        if (stamp := file.stamp()) is None:
            return contents()
        listing.update(ascii((file.folder.path, str(file), stamp)).encode())
    return memoised(listing.hexdigest()[:24], contents)


@contextmanager
def unchanged(name: str, expected: str, current: Callable[[], str]) -> Iterator[None]:
    """Guard the reading of an input: check its fingerprint before, and again after."""

    def check() -> None:
        with suppress(InputError, OSError):  # it is gone, or half written
            if current() == expected:
                return
        raise ChangedError(
            f"{name} is not as it was when this run began, so nothing was stored from it. Run the "
            "experiment again to use it as it is now."
        )

    check()
    try:
        yield
    except Exception:
        check()  # an edit explains the error better than the reader can
        raise
    check()


def cache_folder() -> Path:
    from graphs.parsers import downloaded  # late, since `graphs` loads NumPy

    return downloaded.cache_folder()


def memoised(key: str, compute: Callable[[], Any]) -> Any:
    """Compute a JSON value once on this machine."""
    if (value := recall(key)) is None:
        remember(key, value := compute())
    return value


def recall(key: str) -> Any:
    with suppress(FileNotFoundError, ValueError):
        return json.loads((cache_folder() / "memos" / key).read_bytes())
    return None


def remember(key: str, value: Any) -> None:
    memo = cache_folder() / "memos" / key
    memo.parent.mkdir(parents=True, exist_ok=True)
    draft = memo.with_suffix(f".{uuid.uuid4().hex}")
    draft.write_text(json.dumps(value))
    draft.replace(memo)


def _checksum(file: File) -> bytes:
    try:
        with file.open() as stream:
            return hashlib.file_digest(stream, "sha256").digest()  # type: ignore[call-overload]
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error}") from None
