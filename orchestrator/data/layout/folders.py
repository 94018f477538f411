"""Sort a source's files into splits, by the names of the files and their folders."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from orchestrator.config.data import Source
from orchestrator.data.files import file_names
from orchestrator.data.files.file_names import SplitLabel
from orchestrator.data.files.listing import Listing, find
from orchestrator.data.layout.checks import (
    check_labels_not_by_chance,
    check_no_hidden_test_set,
    check_no_summary_folder,
)
from orchestrator.data.layout.split_lists import read_split_lists
from orchestrator.data.layout.units import (
    check_one_format,
    units_in_folder,
    units_of_files,
    units_with_references,
)
from orchestrator.data.records import ONE_EXAMPLE_FORMATS, Unit
from orchestrator.errors import InputError
from orchestrator.store.files import File, Folder

UNSPLIT = ""  # the name of the only split of a corpus that names none
TEST_SET_PREFIX = "test_"  # starts the name of each of several test sets
_MAX_TEST_SETS = 8  # more differently named test files than this are the parts of one set
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_SHOWN_FILES = 10


@dataclass
class Layout:
    """The units of each split, with notes for the user on what was assumed."""

    splits: dict[str, list[Unit]]
    notes: list[str] = field(default_factory=list)
    corpora: list["Layout"] = field(default_factory=list)  # if it joins several folders
    list_files: list[File] = field(default_factory=list)  # those that list each split's examples

    def by_corpus(self, split: str) -> list[list[Unit]]:
        """List the split's units for each of the joined corpora that has this split."""
        return [corpus.splits[split] for corpus in self.corpora or [self] if split in corpus.splits]

    def units(self) -> list[Unit]:
        return [unit for units in self.splits.values() for unit in units]


def lay_out(source: Source) -> Layout:
    """Find the source's files and sort them into splits. A note names the files left unread."""
    listings = [find(path) for path in source.path]
    layout = _lay_out_listings(listings, source)
    used = {*layout.list_files, *(file for unit in layout.units() for file in unit.files)}
    in_folders = [file for listing in listings if listing.is_folder for file in listing.files]
    if unread := [file for file in in_folders if file not in used]:
        why = "no part of the corpus" if UNSPLIT in layout.splits else "part of no split"
        layout.notes.append(f"Not read, as {why}: {name_files(unread)}.")
    return layout


def name_files(files: Sequence[File]) -> str:
    """Name the first few files for a message, and count the rest."""
    more = f" and {len(files) - _SHOWN_FILES:,} more" if len(files) > _SHOWN_FILES else ""
    return ", ".join(file.name for file in files[:_SHOWN_FILES]) + more


def _lay_out_listings(listings: list[Listing], source: Source) -> Layout:
    if source.references:
        return Layout({UNSPLIT: units_with_references(listings, source)})
    folders = {
        path: _lay_out_folder(listing.files, replace(source, path=[path]))
        for path, listing in zip(source.path, listings, strict=True)
        if listing.is_folder
    }
    has_splits = any(len(layout.splits) > 1 for layout in folders.values())
    if folders and (len(listings) == 1 or has_splits):
        return _join(folders, source)
    units = _unsplit_units(listings, source)
    if len(units) == 1 and units[0].format == "text" and not source.format:
        note = f"{units[0].file} is read as one text. For one on each line, set data.format: lines."
        return Layout({UNSPLIT: units}, [note])
    return Layout({UNSPLIT: units})


def _unsplit_units(listings: list[Listing], source: Source) -> list[Unit]:
    """Make one split of a list of files and folders."""

    def parent_of_files(listing: Listing) -> Folder | None:
        return None if listing.is_folder else listing.files[0].folder

    units = []
    # Files of one folder are taken together, because one may hold the references of another.
    for parent, group in groupby(listings, parent_of_files):
        if parent:
            units += units_of_files([file for listing in group for file in listing.files], source)
        else:
            for listing in group:
                folder_units = units_in_folder(listing.files, source)
                check_one_format(folder_units, source)
                units += folder_units
    return units


def _join(folders: dict[str, Layout], source: Source) -> Layout:
    """Join several corpora, each of which brings its own splits."""
    with_splits = [path for path, layout in folders.items() if UNSPLIT not in layout.splits]
    without_splits = [path for path in source.path if path not in with_splits]
    if with_splits and without_splits:
        raise InputError(
            f"{with_splits[0]} holds its own splits, and {without_splits[0]} names none. List the "
            "files of each split under data.train, data.validation and data.test."
        )
    joined = Layout({}, corpora=list(folders.values()))
    for corpus in joined.corpora:
        for name, units in corpus.splits.items():
            joined.splits.setdefault(name, []).extend(units)
        joined.notes += corpus.notes
        joined.list_files += corpus.list_files
    for units in joined.splits.values():
        check_one_format(units, source)
    return joined


def _lay_out_folder(files: list[File], source: Source) -> Layout:
    """Split a folder by its lists of examples if it has them, and else by its files' names."""
    units = units_in_folder(files, source)
    listed_splits, list_files, notes = read_split_lists(files, units, source.encoding)
    if listed_splits:
        return Layout(listed_splits, notes, list_files=list_files)
    if any(unit.format == "lines" and unit.companions for unit in units):
        units = [unit for unit in units if unit.format != "text"]  # vocabularies and the like
    labels = {unit: label for unit in units if (label := _label_of(unit))}
    if _labels_name_splits(list(labels.values()), len(units)):
        layout = _split_by_labels(units, labels, source)
    else:
        check_no_hidden_test_set(units, source, as_training=False)
        layout = Layout({UNSPLIT: units})
    check_no_summary_folder(layout.units(), source)
    for split_units in layout.splits.values():
        check_one_format(split_units, source)
    return layout


def _label_of(unit: Unit) -> SplitLabel | None:
    return file_names.label(unit.file.name, by_folder_only=unit.format in ONE_EXAMPLE_FORMATS)


def _labels_name_splits(labels: list[SplitLabel], unit_count: int) -> bool:
    """Tell real splits from chance: `test.json` is a test set, but one `blood-test.json` is not."""
    if not labels:
        return False
    are_common = 2 * len(labels) >= unit_count
    name_several = len({label.split for label in labels}) > 1
    has_plain_test = any(label.split == "test" and not label.other_words for label in labels)
    return are_common or name_several or has_plain_test


def _split_by_labels(units: list[Unit], labels: dict[Unit, SplitLabel], source: Source) -> Layout:
    check_labels_not_by_chance(units, labels, source)
    by_split: dict[str, list[SplitLabel]] = defaultdict(list)
    for label in labels.values():
        by_split[label.split].append(label)
    for split_labels in by_split.values():
        _check_one_corpus(split_labels, source)

    # Only the files with the plainest names make a split: `test_ood` is no part of `test`.
    fewest_words = {
        split: min(len(label.other_words) for label in split_labels)
        for split, split_labels in by_split.items()
    }
    splits: dict[str, list[Unit]] = {}
    for unit, label in labels.items():
        if len(label.other_words) == fewest_words[label.split]:
            splits.setdefault(label.split, []).append(unit)

    notes = []
    unlabelled = [unit for unit in units if unit not in labels]
    if "train" not in splits and (training := _training_units(unlabelled, splits)):
        check_no_hidden_test_set(training, source, as_training=True)
        splits["train"] = training
        shown = name_files([unit.file for unit in training])
        notes.append(f"Read as the training data, since no file is named so: {shown}.")
    test_sets = _separate_test_sets(splits.get("test", []), splits.get("train", []))
    if len(test_sets) > 1:
        del splits["test"]
        splits |= test_sets
    return Layout(splits, notes)


def _check_one_corpus(labels: list[SplitLabel], source: Source) -> None:
    """Refuse a split whose files lie under several parent folders."""
    parents = sorted({label.parent or "." for label in labels})
    if len(parents) > 1:
        raise InputError(
            f"{source.path[0]} holds several corpora: {', '.join(parents[:12])}. Add the one "
            "that you mean to the path."
        )


def _training_units(unlabelled: list[Unit], splits: dict[str, list[Unit]]) -> list[Unit]:
    """Choose the units in a named split's format, or else all except notes in plain text."""
    formats = {unit.format for units in splits.values() for unit in units}
    alike = [unit for unit in unlabelled if unit.format in formats]
    return alike or [unit for unit in unlabelled if unit.format != "text"]


def _separate_test_sets(tests: list[Unit], training: list[Unit]) -> dict[str, list[Unit]]:
    """Separate `us_test` from `ca_test`. The set that is named like the training data is first."""
    test_words = [_name_words(unit) for unit in tests]
    shared = set.intersection(*map(set, test_words)) if tests else set()
    sets: dict[tuple[str, ...], list[Unit]] = defaultdict(list)
    for unit, words in zip(tests, test_words, strict=True):
        sets[tuple(word for word in words if word not in shared)].append(unit)
    if () in sets or len(sets) > _MAX_TEST_SETS:
        return {}
    training_words = {word for unit in training[:_MAX_TEST_SETS] for word in _name_words(unit)}
    order = sorted(sets, key=lambda words: not training_words.issuperset(words))
    return {TEST_SET_PREFIX + "_".join(words): sets[words] for words in order}


def _name_words(unit: Unit) -> list[str]:
    """List the words and years that stand beside the split's name in the unit's path."""
    if not (label := _label_of(unit)):
        return []
    years = [] if unit.format in ONE_EXAMPLE_FORMATS else _YEAR.findall(unit.file.name)
    return [*label.other_words, *years]
