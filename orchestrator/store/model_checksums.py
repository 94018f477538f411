"""Check a model's folder against the checksums that were published with it."""

import json
from collections.abc import Mapping
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.store.entries import sha256_of
from orchestrator.store.formats import MODEL_MANIFEST

MANIFEST_FILE = "manifest.json"
RESTORE = "Copy the folder again, or run its experiment again, which restores it."


def check_manifest(folder: Path) -> None:
    """Refuse a folder whose weights or tokenizer have changed. One without a manifest passes."""
    if not (file := folder / MANIFEST_FILE).is_file():
        return
    try:
        manifest = MODEL_MANIFEST.upgraded(json.loads(file.read_bytes()), file)
        checksums = {name: checksum for name, (_, checksum) in manifest["files"].items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{file} is damaged. {RESTORE}") from None
    check_files(folder, checksums, f"If you changed it on purpose, delete {MANIFEST_FILE}.")


def check_files(folder: Path, checksums: Mapping[str, str], remedy: str) -> None:
    """Raise if a file is missing or has another checksum. `remedy` ends the latter message."""
    for name, checksum in checksums.items():
        file = folder / name
        is_inside = not Path(name).is_absolute() and ".." not in Path(name).parts
        if not (is_inside and file.is_file()):
            raise InputError(f"{folder} is not a whole model folder: it lacks {name}. {RESTORE}")
        if sha256_of(file) != checksum:
            raise InputError(f"{file} is damaged: its checksum has changed. {RESTORE} {remedy}")
