"""Refuse a folder whose file names or sizes contradict the way that it would be read."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import permutations

from orchestrator.config.data import Source
from orchestrator.data.files import file_names
from orchestrator.data.files.file_names import SplitLabel
from orchestrator.data.records import ONE_EXAMPLE_FORMATS, Unit
from orchestrator.errors import InputError

_TRAINING = re.compile(r"train(?:ing)?|trn")
_TESTING = re.compile(r"test(?:ing)?|tst|h[eo]ld.?out")
_TEST_WORD = re.compile(rf"(?<![a-z])(?:dev|val)?(?:{_TESTING.pattern})(?![a-z])")
_SPLIT_REMEDY = "Give each split's files as data.train, data.validation and data.test."
_GLOB_REMEDY = "To read them all as one, give a glob such as 'FOLDER/*'."
_FEW_FILES = 8  # among more, a `blood-test.json` is one topic of many
_MAX_SIBLINGS = 4  # more folders than this, side by side, are topics
_MAX_SUMMARY_SHARE = 0.5  # a summary's size at most, as a share of its source's
_NEARLY_ALL = 0.9


def check_no_hidden_test_set(units: Sequence[Unit], source: Source, *, as_training: bool) -> None:
    """Refuse to join files that name no split, if one of them may be a test set."""
    paths = {_naming_path(unit).lower(): unit.file.name for unit in units}
    training = {
        _TRAINING.sub("*", path): name for path, name in paths.items() if _TRAINING.search(path)
    }
    for path, name in paths.items():
        if _TESTING.search(path) and (twin := training.get(_TESTING.sub("*", path))):
            raise InputError(
                f"{source.path[0]}: {twin} and {name} may be training and test data, but their "
                f"names do not say so plainly. {_SPLIT_REMEDY} {_GLOB_REMEDY}"
            )
        if (as_training or 1 < len(units) <= _FEW_FILES) and _TEST_WORD.search(path):
            raise InputError(
                f"{source.path[0]}: {name} may be test data, but it would be read together with "
                f"the training data. {_SPLIT_REMEDY} {_GLOB_REMEDY}"
            )


def check_labels_not_by_chance(
    units: Sequence[Unit], labels: Mapping[Unit, SplitLabel], source: Source
) -> None:
    """Refuse splits that rest on chance words, such as `night-train` among many other topics."""
    formats = {unit.format for unit in labels}
    alike = sum(unit.format in formats for unit in units)
    other_words = [label.other_words for label in labels.values()]
    if (
        4 * len(labels) < alike
        and all(other_words)
        and not set.intersection(*map(set, other_words))
    ):
        shown = " and ".join(unit.file.name for unit in list(labels)[:2])
        raise InputError(
            f"{source.path[0]}: only {len(labels):,} of {alike:,} files name a split, perhaps by "
            f"chance, as in {shown}. {_SPLIT_REMEDY} {_GLOB_REMEDY}"
        )


def check_no_summary_folder(units: Sequence[Unit], source: Source) -> None:
    """Refuse to read as sources a folder of texts that look like another folder's summaries."""
    # The size of each text, by parent folder, folder and file name.
    sizes: dict[str, dict[str, dict[str, int]]] = defaultdict(lambda: defaultdict(dict))
    for unit in units:
        if unit.format == "text" and not unit.companions and "/" in unit.file.name:
            folder, _, name = unit.file.name.rpartition("/")
            sizes[folder.rpartition("/")[0]][folder][name] = unit.file.size or 0
    for folders in sizes.values():
        if len(folders) > _MAX_SIBLINGS:
            continue
        for long, short in permutations(folders, 2):
            if _are_summaries(short, folders[short], long, folders[long]):
                raise InputError(
                    f"{source.path[0]}: {short} may hold the summaries of {long}. If so, give "
                    f"{long} as the split's path and {short} as its `references`, with files "
                    "named alike. To read all as sources, give a glob such as 'FOLDER/*/*'."
                )


def _are_summaries(
    folder: str, sizes: dict[str, int], sibling: str, sibling_sizes: dict[str, int]
) -> bool:
    """Tell by names, or else by sizes, whether a folder holds the summaries of its sibling."""
    if file_names.role(f"{folder}/").is_target and not file_names.role(f"{sibling}/").is_target:
        return len(sizes) >= _NEARLY_ALL * len(sibling_sizes)
    shorter = sum(
        size < _MAX_SUMMARY_SHARE * sibling_sizes.get(name, 0) for name, size in sizes.items()
    )
    return shorter >= max(_NEARLY_ALL * max(len(sizes), len(sibling_sizes)), 2)


def _naming_path(unit: Unit) -> str:
    """Return the part of a path that could name a split. A single text's file name is its id."""
    return (
        unit.file.name.rpartition("/")[0] if unit.format in ONE_EXAMPLE_FORMATS else unit.file.name
    )
