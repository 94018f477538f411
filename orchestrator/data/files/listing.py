"""List the files that a path, glob or URI stands for."""

import glob
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from pyarrow import fs

from orchestrator.data.files import file_names, hub
from orchestrator.errors import InputError
from orchestrator.store.files import File, Folder

_WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class Listing:
    files: list[File]  # in a fixed order
    is_folder: bool  # then some of the files may be no part of the corpus


def find(location: str) -> Listing:
    """List the files at a location. It is an error if the location does not exist."""
    target = hub.hub_folder(location) if location.startswith(hub.SCHEME) else Folder.at(location)
    info = target.info()
    if info.is_file:
        return Listing([target.parent().file(target.path.rpartition("/")[2])], is_folder=False)
    if info.type == fs.FileType.Directory:
        files = [file for file in target.files() if file_names.is_data(file.name)]
        return Listing(sorted_by_name(files), is_folder=True)
    if info.type != fs.FileType.NotFound:
        raise InputError(f"{target.location} is not an ordinary file. Save its content to one.")
    if not _WILDCARD.search(target.path):
        raise InputError(f"{target.location} does not exist.{_hub_hint(location)}")
    if not (matches := _glob(target)):
        raise InputError(f"No file matches {target.location}.")
    return Listing(sorted_by_name(matches), is_folder=False)


def sorted_by_name(files: list[File]) -> list[File]:
    return sorted(files, key=lambda file: file_names.natural_sort_key(file.name))


def _glob(pattern: Folder) -> list[File]:
    """Match a glob from the deepest folder that exists, whose own name may hold brackets."""
    base = pattern.parent()
    while base.info().type != fs.FileType.Directory and base.parent().path != base.path:
        base = base.parent()
    rest = pattern.path.removeprefix(base.path).lstrip("/")
    if "://" in pattern.location:
        depth = {} if "**" in rest else {"depth": rest.count("/")}
        wildcard = rest.replace("**/", "*")
        return [file for file in base.files("", **depth) if fnmatchcase(file.name, wildcard)]
    by_name: dict[str, File] = {}
    for name in glob.iglob(rest, root_dir=base.path, recursive=True):  # noqa: PTH207
        files = [base.file(name)] if base.info(name).is_file else base.files(name.rstrip("/"))
        by_name |= {file.name: file for file in files if file_names.is_data(file.name)}
    return list(by_name.values())


def _hub_hint(location: str) -> str:
    if "://" in location or Path(location).parent.is_dir():
        return ""
    return " A data set on huggingface.co is written hf://OWNER/NAME."
