"""Releases with an example in each file, whose splits are lists of names."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator

from orchestrator.data import names
from orchestrator.data.records import Unit
from orchestrator.data.streams import Lines, head
from orchestrator.store.files import File

_OF_URLS = re.compile(r"(?:.*/)?all_(?:train|val|test)\.txt")
_OF_IDS = re.compile(r'\s*\{\s*"\w+"\s*:\s*\[\s*["\d]')
_MAX_CHARACTERS = 100_000_000  # XSum's list has 3 million


def by_lists(
    files: list[File], units: list[Unit], encoding: str | None
) -> tuple[dict[str, list[Unit]], list[File], list[str]]:
    """Find each split's units in the order of its lists, those lists' files, and any notes."""
    splits: dict[str, list[Unit]] = {}
    lists: list[File] = []
    notes: list[str] = []
    by_name: dict[str, Unit] = {}
    for file in files:
        for split, ids in _lists(file, encoding):
            by_name = by_name or {_stem(unit): unit for unit in units}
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


def _lists(file: File, encoding: str | None) -> Iterator[tuple[str, Iterable[str]]]:
    suffix, of_urls = names.suffix(file.name), _OF_URLS.fullmatch(file.name)
    if (of_urls or suffix == "ids") and (label := names.label(file.name, by_folder_only=False)):
        lines = filter(None, (line.strip() for line in Lines(file, encoding)))
        # CNN/DailyMail lists addresses, and names a story by its address's hash.
        yield label.split, map(_hashed, lines) if of_urls else lines
    elif suffix == "json" and "split" in file.name.rpartition("/")[2].lower():
        yield from _of_json(file, encoding)


def _of_json(file: File, encoding: str | None) -> Iterator[tuple[str, Iterable[str]]]:
    if not _OF_IDS.match(head(file, encoding)):
        return
    try:
        lists = json.loads(head(file, encoding, _MAX_CHARACTERS))
    except (ValueError, RecursionError):  # it is then read as data, and told as broken
        return
    for name, ids in lists.items():
        if name.lower() in names.SPLITS and isinstance(ids, list):
            yield names.SPLITS[name.lower()], map(str, ids)


def _hashed(url: str) -> str:
    return hashlib.sha1(url.encode(), usedforsecurity=False).hexdigest()


def _stem(unit: Unit) -> str:
    name = names.bare(unit.file.name).rpartition("/")[2]
    return name.partition(".")[0] if unit.format == "xsum" else name
