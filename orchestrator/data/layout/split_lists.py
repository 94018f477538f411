"""Read the lists of example names by which releases such as CNN/DailyMail and XSum are split."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator

from orchestrator.data.files import file_names
from orchestrator.data.files.streams import Lines, head
from orchestrator.data.records import Unit
from orchestrator.store.files import File

_URL_LIST_NAME = re.compile(r"(?:.*/)?all_(?:train|val|test)\.txt")
_JSON_ID_LISTS = re.compile(r'\s*\{\s*"\w+"\s*:\s*\[\s*["\d]')
_MAX_CHARACTERS = 100_000_000  # XSum's list has 3 million


def read_split_lists(
    files: list[File], units: list[Unit], encoding: str | None
) -> tuple[dict[str, list[Unit]], list[File], list[str]]:
    """Return each split's units in listed order, the list files, and notes on missing examples."""
    splits: dict[str, list[Unit]] = {}
    lists: list[File] = []
    notes: list[str] = []
    by_name: dict[str, Unit] = {}
    for file in files:
        for split, ids in _lists_in(file, encoding):
            by_name = by_name or {_example_name(unit): unit for unit in units}
            listed = list(ids)
            if present := [by_name[name] for name in listed if name in by_name]:
                splits.setdefault(split, []).extend(present)
                lists.append(file)
                if absent := len(listed) - len(present):
                    notes.append(
                        f"{absent:,} of the {len(listed):,} {split} examples that {file.name} "
                        "lists have no file."
                    )
    return splits, lists, notes


def _lists_in(file: File, encoding: str | None) -> Iterator[tuple[str, Iterable[str]]]:
    """Yield a split's name and its examples' names for each list in the file, if it has any."""
    suffix, lists_urls = file_names.suffix(file.name), _URL_LIST_NAME.fullmatch(file.name)
    if (lists_urls or suffix == "ids") and (
        label := file_names.label(file.name, by_folder_only=False)
    ):
        lines = filter(None, (line.strip() for line in Lines(file, encoding)))
        # CNN/DailyMail lists addresses, and names a story by its address's hash.
        yield label.split, map(_url_hash, lines) if lists_urls else lines
    elif suffix == "json" and "split" in file.name.rpartition("/")[2].lower():
        yield from _lists_in_json(file, encoding)


def _lists_in_json(file: File, encoding: str | None) -> Iterator[tuple[str, Iterable[str]]]:
    if not _JSON_ID_LISTS.match(head(file, encoding)):
        return
    try:
        lists = json.loads(head(file, encoding, _MAX_CHARACTERS))
    except (ValueError, RecursionError):  # it is then read as data, and reported as broken
        return
    for name, ids in lists.items():
        if name.lower() in file_names.SPLITS and isinstance(ids, list):
            yield file_names.SPLITS[name.lower()], map(str, ids)


def _url_hash(url: str) -> str:
    return hashlib.sha1(url.encode(), usedforsecurity=False).hexdigest()


def _example_name(unit: Unit) -> str:
    name = file_names.bare(unit.file.name).rpartition("/")[2]
    return name.partition(".")[0] if unit.format == "xsum" else name
