"""From a path, glob or URI to the files that it stands for."""

import glob
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from pyarrow import fs

from orchestrator.data import hub, names
from orchestrator.errors import InputError
from orchestrator.store.files import File, Folder

_WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class Listing:
    files: list[File]  # in a fixed order
    is_folder: bool  # then some of the files may be no part of the corpus


def find(location: str) -> Listing:
    place = hub.hub_folder(location) if location.startswith(hub.SCHEME) else Folder.at(location)
    info = place.info()
    if info.is_file:
        return Listing([place.parent().file(place.path.rpartition("/")[2])], False)
    if info.type == fs.FileType.Directory:
        return Listing(in_order([f for f in place.files() if names.is_data(f.name)]), True)
    if info.type != fs.FileType.NotFound:
        raise InputError(f"{place.location} is not an ordinary file. Save its content to one.")
    if not _WILDCARD.search(place.path):
        raise InputError(f"{place.location} does not exist.{_hint(location)}")
    if not (matches := _matches(place)):
        raise InputError(f"No file matches {place.location}.")
    return Listing(in_order(matches), False)


def in_order(files: list[File]) -> list[File]:
    return sorted(files, key=lambda file: names.in_order(file.name))


def _matches(pattern: Folder) -> list[File]:
    """Match a glob from the deepest folder that exists, whose own name may hold brackets."""
    base = pattern.parent()
    while base.info().type != fs.FileType.Directory and base.parent().path != base.path:
        base = base.parent()
    rest = pattern.path.removeprefix(base.path).lstrip("/")
    if "://" in pattern.location:
        depth = {} if "**" in rest else {"depth": rest.count("/")}
        return [f for f in base.files("", **depth) if fnmatchcase(f.name, rest.replace("**/", "*"))]
    found: dict[str, File] = {}
    for name in glob.iglob(rest, root_dir=base.path, recursive=True):  # noqa: PTH207
        files = [base.file(name)] if base.info(name).is_file else base.files(name.rstrip("/"))
        found |= {file.name: file for file in files if names.is_data(file.name)}
    return list(found.values())


def _hint(location: str) -> str:
    if "://" in location or Path(location).parent.is_dir():
        return ""
    return " A data set on huggingface.co is written hf://OWNER/NAME."
