"""Open pyarrow's file systems, and work round the quirks of its GCS client."""

import os
from collections.abc import Sequence
from pathlib import Path

from pyarrow import ArrowException, NativeFile, fs

from orchestrator.config.secrets import redacted
from orchestrator.errors import InputError
from orchestrator.store.retries import TransientError, retry_transient

BLOCK_BYTES = 2**25  # each read of S3 is a request
GCS_SCHEMES = ("gs", "gcs")
# Google's client otherwise retries for 15 minutes, even if it has no credentials.
GCS_RETRY_SECONDS = 5.0


def file_system(location: str) -> tuple[fs.FileSystem, str]:
    """Open a file system, and return it with the path of `location` on it."""
    if "://" not in location:
        expanded = os.path.expanduser(location)  # noqa: PTH111 (pathlib raises for `~draft.csv`)
        return fs.LocalFileSystem(), Path(expanded).absolute().as_posix()
    uri = location
    if uri.partition("://")[0] in GCS_SCHEMES and "retry_limit_seconds=" not in uri:
        separator = "&" if "?" in uri else "?"
        uri += f"{separator}retry_limit_seconds={GCS_RETRY_SECONDS}"
    try:
        return retry_transient(fs.FileSystem.from_uri)(uri)
    except (ArrowException, OSError, ImportError) as error:
        raise InputError(redacted(f"{location} cannot be opened: {error}")) from None


def is_gcs(system: fs.FileSystem) -> bool:
    return system.type_name == "gcs"


@retry_transient
def file_infos(system: fs.FileSystem, paths: Sequence[str]) -> list[fs.FileInfo]:
    """Look up each path's type, size and modification time."""
    infos = system.get_file_info(list(paths))
    if not is_gcs(system):
        return infos
    # GCS reports a missing path as a folder if its request to list that path fails. So look up
    # each folder again: if the fault lasts, the lookup's first request fails, and that one raises.
    folder = fs.FileType.Directory
    return [system.get_file_info(info.path) if info.type == folder else info for info in infos]


@retry_transient
def list_folder(system: fs.FileSystem, path: str) -> list[fs.FileInfo]:
    """List the files and folders that lie directly in a folder."""
    if not is_gcs(system):
        return system.get_file_info(fs.FileSelector(path))
    # GCS's plain listing has only those folders that were created as such, which few tools do.
    children = {}
    for info in system.get_file_info(fs.FileSelector(path, recursive=True)):
        name, slash, _ = info.path.removeprefix(f"{path}/").partition("/")
        child = fs.FileInfo(f"{path}/{name}", fs.FileType.Directory) if slash else info
        if name:
            children[name, child.is_file] = child
    return list(children.values())


@retry_transient
def upload_file(file: Path, system: fs.FileSystem, path: str) -> None:
    """Copy a file to a bucket. pyarrow reports no error if the last request to GCS fails."""
    previous_mtime = system.get_file_info(path).mtime_ns if is_gcs(system) else None
    fs.copy_files(str(file), path, destination_filesystem=system, chunk_size=BLOCK_BYTES)
    if is_gcs(system) and system.get_file_info(path).mtime_ns in (None, previous_mtime):
        raise TransientError(f"GCS did not store {path}")


def open_seekable(system: fs.FileSystem, path: str) -> NativeFile:
    """Open a file for reads at any offset."""
    while (file := system.open_input_file(path)).closed:
        # GCS returns a closed file if the download fails to start. Opening a stream raises the
        # cause. If it does not, the fault has passed or the file was being replaced: try again.
        system.open_input_stream(path, compression=None).close()
    return file
