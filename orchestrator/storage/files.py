"""Paths and URIs on any of pyarrow's file systems."""

from pathlib import Path

from pyarrow import ArrowException, fs

from orchestrator.config.shown import redacted
from orchestrator.errors import InputError


def file_system(location: str) -> tuple[fs.FileSystem, str]:
    """A file system, and the path of `location` on it."""
    if "://" not in location:
        return fs.LocalFileSystem(), Path(location).expanduser().absolute().as_posix()
    try:
        return fs.FileSystem.from_uri(location)
    except (ArrowException, OSError) as error:
        raise InputError(redacted(f"{location} cannot be opened: {error}")) from None
