"""Keys that change exactly when a result could."""

import hashlib
import json
import uuid
from dataclasses import asdict
from typing import Any

from orchestrator.downloads import cache_folder
from orchestrator.storage.files import file_system


def fingerprint(*parts: Any) -> str:
    """Of JSON values and dataclasses."""
    text = json.dumps(parts, sort_keys=True, default=asdict)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def file_hash(location: str) -> str:
    """The checksum of a raw file, read again only when its size or modification time changes."""
    system, path = file_system(location)
    info = system.get_file_info(path)
    memo = cache_folder() / "hashes" / fingerprint(location, info.size, info.mtime_ns)
    if info.mtime_ns is not None and memo.exists():
        return memo.read_text()
    digest = hashlib.sha256()
    with system.open_input_stream(path, compression=None) as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    memo.parent.mkdir(parents=True, exist_ok=True)
    draft = memo.with_suffix(f".{uuid.uuid4().hex}")
    draft.write_text(digest.hexdigest())
    draft.replace(memo)
    return digest.hexdigest()
