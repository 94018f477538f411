"""A source's files, by the split that each belongs to."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from orchestrator.config.data import Source
from orchestrator.data import names
from orchestrator.data.finding import Listing, find
from orchestrator.data.layout_checks import check_named, check_texts, check_unnamed
from orchestrator.data.records import ONE_EXAMPLE, Unit
from orchestrator.data.split_lists import by_lists
from orchestrator.data.units import candidates, of_files, one_format, referenced
from orchestrator.errors import InputError
from orchestrator.store.files import File

WHOLE = ""  # the one split of a corpus that names none
NAMED_TEST = "test_"  # how the names of several test sets start
_MOST_TESTS = 8  # more files than this, each with words of its own, are the parts of one set
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_SHOWN_FILES = 10


@dataclass
class Layout:
    splits: dict[str, list[Unit]]
    notes: list[str] = field(default_factory=list)
    joined: list["Layout"] = field(default_factory=list)  # the corpora that it was made of
    lists: list[File] = field(default_factory=list)  # the files that say what is in each split

    def by_corpus(self, split: str) -> list[list[Unit]]:
        return [own.splits[split] for own in self.joined or [self] if split in own.splits]


def lay_out(source: Source) -> Layout:
    listings = [find(path) for path in source.path]
    layout = _lay_out(listings, source)
    units = [unit for own in layout.splits.values() for unit in own]
    used = {*layout.lists, *(file for unit in units for file in unit.files)}
    if left := [f for own in listings if own.is_folder for f in own.files if f not in used]:
        why = "no part of the corpus" if WHOLE in layout.splits else "part of no split"
        layout.notes.append(f"Not read, as {why}: {some(left)}.")
    return layout


def _lay_out(listings: list[Listing], source: Source) -> Layout:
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
            for listing in group:
                units += one_format(candidates(listing.files, source), source)
    if len(units) == 1 and units[0].format == "text" and not source.format:
        note = f"{units[0].file} is read as one text. For one on each line, set data.format: lines."
        return Layout({WHOLE: units}, [note])
    return Layout({WHOLE: units})


def _joined(folders: dict[str, Layout], source: Source) -> Layout:
    """Join several corpora, each of which brings its own splits."""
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
    lists = [file for own in folders.values() for file in own.lists]
    return Layout(checked, notes, list(folders.values()), lists)


def _by_split(files: list[File], source: Source) -> Layout:
    units = candidates(files, source)
    official, lists, absent = by_lists(files, units, source.encoding)
    if official:
        return Layout(official, absent, lists=lists)
    if any(unit.format == "lines" and unit.companions for unit in units):
        units = [unit for unit in units if unit.format != "text"]  # vocabularies and the like
    labels = [names.label(u.file.name, by_folder_only=u.format in ONE_EXAMPLE) for u in units]
    named = [label for label in labels if label]
    # One `blood-test.json` among a thousand files does not make a test set, but `test.json` does.
    few = 2 * len(named) < len(units) and len({label.split for label in named}) < 2
    notes = []
    if not named or (few and not any((own.split, own.others) == ("test", ()) for own in named)):
        check_unnamed(units, source, as_training=False)
        splits = {WHOLE: units}
    else:
        check_named(units, labels, source)
        splits, plainest = {}, _plainest(named, source)
        for unit, label in zip(units, labels, strict=True):
            if label and len(label.others) == plainest[label.split]:
                splits.setdefault(label.split, []).append(unit)
        unnamed = [unit for unit, label in zip(units, labels, strict=True) if not label]
        if "train" not in splits and (rest := _training_files(unnamed, splits)):
            check_unnamed(rest, source, as_training=True)
            splits["train"] = rest
            shown = some([unit.file for unit in rest])
            notes.append(f"Read as the training data, since no file is named so: {shown}.")
        if len(tests := _test_sets(splits.get("test", []), splits.get("train", []))) > 1:
            del splits["test"]
            splits |= tests
    check_texts([unit for split in splits.values() for unit in split], source)
    return Layout({name: one_format(own, source) for name, own in splits.items()}, notes)


def _training_files(unnamed: list[Unit], splits: dict[str, list[Unit]]) -> list[Unit]:
    """Choose the files in a named split's format, or else all but notes in plain text."""
    formats = {unit.format for own in splits.values() for unit in own}
    alike = [unit for unit in unnamed if unit.format in formats]
    return alike or [unit for unit in unnamed if unit.format != "text"]


def _plainest(labels: list[names.Label], source: Source) -> dict[str, int]:
    """Count the fewest other words in a name of each split: `test_ood` is no part of `test`."""
    by_split = defaultdict(set)
    for label in labels:
        by_split[label.split].add(label)
    for own in by_split.values():
        if len(homes := sorted({label.above or "." for label in own})) > 1:
            raise InputError(
                f"{source.path[0]} holds several corpora: {', '.join(homes[:12])}. Add the one "
                "that you mean to the path."
            )
    return {split: min(len(label.others) for label in own) for split, own in by_split.items()}


def _test_sets(tests: list[Unit], training: list[Unit]) -> dict[str, list[Unit]]:
    """Tell `us_test` from `ca_test`. First is the set whose words the training data has."""

    def words(unit: Unit) -> list[str]:
        label = names.label(unit.file.name, by_folder_only=unit.format in ONE_EXAMPLE)
        years = [] if unit.format in ONE_EXAMPLE else _YEAR.findall(unit.file.name)
        return [*label.others, *years] if label else []

    own = list(map(words, tests))
    shared = set.intersection(*map(set, own)) if own else set()
    sets: dict[tuple[str, ...], list[Unit]] = defaultdict(list)
    for unit, found in zip(tests, own, strict=True):
        sets[tuple(word for word in found if word not in shared)].append(unit)
    if () in sets or len(sets) > _MOST_TESTS:
        return {}
    trained = {word for unit in training[:_MOST_TESTS] for word in words(unit)}
    order = sorted(sets, key=lambda name: not trained.issuperset(name))
    return {NAMED_TEST + "_".join(name): sets[name] for name in order}


def some(files: Sequence[File]) -> str:
    more = f" and {len(files) - _SHOWN_FILES:,} more" if len(files) > _SHOWN_FILES else ""
    return ", ".join(file.name for file in files[:_SHOWN_FILES]) + more
