"""A source's files, by the split that each belongs to."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from orchestrator.corpora import names
from orchestrator.corpora.finding import find
from orchestrator.corpora.records import Unit
from orchestrator.corpora.source import Source
from orchestrator.corpora.streams import Lines
from orchestrator.corpora.units import candidates, of_files, of_folder, one_format, referenced
from orchestrator.errors import InputError
from orchestrator.storage.files import File

WHOLE = ""  # the one split of a corpus that names none
_ONE_EXAMPLE = ("text", "stories")
_URL_LIST = re.compile(r"(?:.*/)?all_(train|val|test)\.txt")


@dataclass
class Layout:
    splits: dict[str, list[Unit]]
    notes: list[str] = field(default_factory=list)
    joined: list["Layout"] = field(default_factory=list)  # the corpora that it was made of

    def by_corpus(self, split: str) -> list[list[Unit]]:
        return [own.splits[split] for own in self.joined or [self] if split in own.splits]


def lay_out(source: Source) -> Layout:
    listings = [find(path) for path in source.path]
    if source.references:
        return Layout({WHOLE: referenced(listings, source)})
    folders = {
        path: _by_split(listing.files, replace(source, path=[path]))
        for path, listing in zip(source.path, listings, strict=True)
        if listing.is_folder
    }
    if folders and (len(listings) == 1 or any(len(own.splits) > 1 for own in folders.values())):
        return _joined(folders, source)
    units = []
    # Files of one folder are taken together, for one may hold the references of another.
    for folder, group in groupby(listings, lambda own: not own.is_folder and own.files[0].folder):
        if folder:
            units += of_files([file for listing in group for file in listing.files], source)
        else:
            units += [unit for listing in group for unit in of_folder(listing.files, source)]
    if len(units) == 1 and units[0].format == "text" and not source.format:
        note = f"{units[0].file} is read as one text. For one on each line, set data.format: lines."
        return Layout({WHOLE: units}, [note])
    return Layout({WHOLE: units})


def _joined(folders: dict[str, Layout], source: Source) -> Layout:
    """Several corpora as one, each of which brings its own splits."""
    unsplit = [path for path in source.path if path not in folders or WHOLE in folders[path].splits]
    if unsplit and (split := next((path for path in folders if path not in unsplit), None)):
        raise InputError(
            f"{split} holds its own splits, and {unsplit[0]} names none. List the files of each "
            "split under data.train, data.validation and data.test."
        )
    splits: dict[str, list[Unit]] = defaultdict(list)
    for own in folders.values():
        for name, units in own.splits.items():
            splits[name] += units
    notes = [note for own in folders.values() for note in own.notes]
    checked = {name: one_format(units, source) for name, units in splits.items()}
    return Layout(checked, notes, list(folders.values()))


def _by_split(files: list[File], source: Source) -> Layout:
    units = candidates(files, source)
    if official := _by_url_lists(files, units, source):
        return Layout(official)
    left = []
    if any(unit.format == "lines" and unit.companions for unit in units):
        left = [unit for unit in units if unit.format == "text"]  # vocabularies and the like
        units = [unit for unit in units if unit.format != "text"]
    labels = [names.label(u.file.name, by_folder_only=u.format in _ONE_EXAMPLE) for u in units]
    named = [label for label in labels if label]
    # One `blood-test.json` among a thousand files does not make a test set, but `test.json` does.
    few = 2 * len(named) < len(units) and len({label.split for label in named}) < 2
    notes = []
    if not named or (few and not any((own.split, own.extra) == ("test", 1) for own in named)):
        splits = {WHOLE: units}
    else:
        splits, plainest = {}, _plainest(named, source)
        for unit, label in zip(units, labels, strict=True):
            if label and label.extra == plainest[label.split]:
                splits.setdefault(label.split, []).append(unit)
        unnamed = [unit for unit, label in zip(units, labels, strict=True) if not label]
        if "train" not in splits and (rest := _training_files(unnamed, splits)):
            splits["train"] = rest
            notes.append(f"Read as the training data, since no file is named so: {_some(rest)}.")
        used = {unit.file for own in splits.values() for unit in own}
        left += [unit for unit in units if unit.file not in used]
    notes += [f"Not read, as part of no split: {_some(left)}."] if left else []
    return Layout({name: one_format(own, source) for name, own in splits.items()}, notes)


def _training_files(unnamed: list[Unit], splits: dict[str, list[Unit]]) -> list[Unit]:
    """Choose the files in a named split's format, or else all but notes in plain text."""
    formats = {unit.format for own in splits.values() for unit in own}
    alike = [unit for unit in unnamed if unit.format in formats]
    return alike or [unit for unit in unnamed if unit.format != "text"]


def _plainest(labels: list[names.Label], source: Source) -> dict[str, int]:
    """For each split, the fewest other words in a name: `test_ood` is no part of `test`."""
    by_split = defaultdict(set)
    for label in labels:
        by_split[label.split].add(label)
    for own in by_split.values():
        if len(homes := sorted({label.above or "." for label in own})) > 1:
            raise InputError(
                f"{source.path[0]} holds several corpora: {', '.join(homes[:12])}. Add the one "
                "that you mean to the path."
            )
    return {split: min(label.extra for label in own) for split, own in by_split.items()}


def _by_url_lists(files: list[File], units: list[Unit], source: Source) -> dict[str, list[Unit]]:
    """CNN/DailyMail's splits are lists of addresses, and a story is named by its address's hash."""
    lists = {match[1]: file for file in files if (match := _URL_LIST.fullmatch(file.name))}
    stories = {
        names.bare(unit.file.name).rpartition("/")[2]: unit
        for unit in units
        if lists and unit.format == "stories"
    }
    splits = {}
    for split, file in lists.items() if stories else ():
        urls = (line.strip().encode(errors="replace") for line in Lines(file, source.encoding))
        keys = (hashlib.sha1(url, usedforsecurity=False).hexdigest() for url in urls)
        if found := [stories[key] for key in keys if key in stories]:
            splits[names.SPLITS[split]] = found
    return splits


def _some(units: Sequence[Unit]) -> str:
    more = f" and {len(units) - 3:,} more" if len(units) > 3 else ""
    return ", ".join(unit.file.name for unit in units[:3]) + more
