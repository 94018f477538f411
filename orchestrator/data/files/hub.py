"""Present a data set on huggingface.co as a folder, whose files are downloaded when opened."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import BinaryIO

import pyarrow as pa
from pyarrow import fs

from orchestrator.errors import InputError
from orchestrator.store.files import MAX_DEPTH, File, Folder
from orchestrator.store.fingerprints import fingerprint, memoised

SCHEME = "hf://"
# Where a data set is a loading script, which we never run, the hub keeps a Parquet copy here.
_PARQUET_REVISION = "refs/convert/parquet"


@dataclass(frozen=True)
class HubFolder(Folder):
    repository: str
    commit: str
    names: tuple[str, ...] = field(compare=False)  # of all files in the repository

    def info(self, name: str = "") -> fs.FileInfo:
        path = self.inside(name)
        if path in self.names:
            return fs.FileInfo(path, fs.FileType.File)
        within = not path or any(other.startswith(f"{path}/") for other in self.names)
        return fs.FileInfo(path, fs.FileType.Directory if within else fs.FileType.NotFound)

    def inside(self, name: str) -> str:
        return f"{self.path}/{name}".strip("/")

    def parent(self) -> "HubFolder":
        path, location = self.path.rpartition("/")[0], self.location.rpartition("/")[0]
        return HubFolder(self.system, path, location, self.repository, self.commit, self.names)

    def files(self, name: str = "", depth: int = MAX_DEPTH) -> Iterator[File]:
        prefix = f"{self.path}/" if self.path else ""
        for path in self.names:
            below = path.removeprefix(prefix)
            if path.startswith(prefix) and below.count("/") <= depth and "/." not in f"/{below}":
                yield File(self, below)

    def open(self, name: str) -> BinaryIO:
        from huggingface_hub import hf_hub_download

        if "partial-" in self.inside(name):
            raise InputError(
                f"huggingface.co has only the first part of {self.location} as Parquet. Save the "
                "whole with the `datasets` library's save_to_disk, and give that folder."
            )
        with _hub_errors(self.location):
            copy = hf_hub_download(
                self.repository, self.inside(name), repo_type="dataset", revision=self.commit
            )
        return pa.OSFile(copy)


def hub_folder(location: str) -> HubFolder:
    """Open a data set. Its commit is looked up only once, so a rerun needs no network."""
    from huggingface_hub import parse_hf_uri

    name = location.removeprefix(SCHEME).removeprefix("datasets/").rstrip("/")
    try:
        uri = parse_hf_uri(f"{SCHEME}datasets/{name}")
    except ValueError:
        raise InputError(
            f"{location} is not of the form hf://OWNER/NAME[@REVISION][/FOLDER]."
        ) from None
    repository, revision, path = uri.id, uri.revision, uri.path_in_repo

    def look_up(revision: str | None = revision) -> tuple[str, list[str]]:
        from huggingface_hub import dataset_info

        with _hub_errors(location):
            info = dataset_info(repository, revision=revision, timeout=30)
        names = [file.rfilename for file in info.siblings or []]
        is_script = f"{repository.partition('/')[2]}.py" in names
        return look_up(_PARQUET_REVISION) if is_script and not revision else (str(info.sha), names)

    commit, names = memoised(fingerprint(SCHEME, repository, revision), look_up)
    shown = location.rstrip("/")
    return HubFolder(fs.LocalFileSystem(), path, shown, repository, commit, tuple(names))


@contextmanager
def _hub_errors(location: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the errors of the hub's HTTP client share no narrower base class
        problem = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise InputError(
            f"{location} could not be fetched from huggingface.co: {problem} Check the name, and "
            "run `hf auth login` if the data set is private or gated."
        ) from error
