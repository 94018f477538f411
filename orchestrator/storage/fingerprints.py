"""Keys that change exactly when a result could."""

import hashlib
import json
import uuid
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from orchestrator.downloads import cache_folder
from orchestrator.errors import InputError
from orchestrator.storage.files import File, Folder


def fingerprint(*parts: Any) -> str:
    """Of JSON values and dataclasses."""
    text = json.dumps(parts, sort_keys=True, default=asdict)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def file_hash(location: str) -> str:
    """The checksum of a raw file, read again only when its size or modification time changes."""
    place = Folder.at(location)
    return files_hash([place.parent().file(place.path.rpartition("/")[2])])


def files_hash(files: Sequence[File]) -> str:
    """Of their contents, in order. One memo serves them all, for there may be 300,000."""

    def contents() -> str:
        checksums = hashlib.sha256()
        for file in files:
            checksums.update(_checksum(file))
        return checksums.hexdigest()

    if any(file.stamp is None for file in files):
        return contents()
    listing = hashlib.sha256()
    for file in files:
        listing.update(ascii((file.folder.path, str(file), file.stamp)).encode())
    return memoised(listing.hexdigest()[:24], contents)


def memoised(key: str, compute: Callable[[], Any]) -> Any:
    """A JSON value that this machine works out once."""
    memo = cache_folder() / "memos" / key
    if memo.exists():
        return json.loads(memo.read_bytes())
    value = compute()
    memo.parent.mkdir(parents=True, exist_ok=True)
    draft = memo.with_suffix(f".{uuid.uuid4().hex}")
    draft.write_text(json.dumps(value))
    draft.replace(memo)
    return value


def _checksum(file: File) -> bytes:
    digest = hashlib.sha256()
    try:
        with file.open() as stream:
            while chunk := stream.read(1 << 18):
                digest.update(chunk)
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error}") from None
    return digest.digest()
