"""Refusing a folder whose names or sizes contradict the way that it would be read."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import permutations

from orchestrator.config.data import Source
from orchestrator.data import names
from orchestrator.data.records import ONE_EXAMPLE, Unit
from orchestrator.errors import InputError

_TRAINING = re.compile(r"train(?:ing)?|trn")
_TESTING = re.compile(r"test(?:ing)?|tst|h[eo]ld.?out")
_TEST_WORD = re.compile(rf"(?<![a-z])(?:dev|val)?(?:{_TESTING.pattern})(?![a-z])")
_BY_SPLIT = "Give each split's files as data.train, data.validation and data.test."
_AS_ONE = "To read them all as one, give a glob such as 'FOLDER/*'."
_FEW_FILES = 8  # among more, a `blood-test.json` is one topic of many
_MOST_SISTERS = 4  # more folders than this, side by side, are topics
_SHORTER = 0.5  # a summary's size at most, as a share of its source's
_NEARLY_ALL = 0.9


def check_unnamed(units: Sequence[Unit], source: Source, *, as_training: bool) -> None:
    """Refuse to join files that name no split, if one of them may be a test set."""
    paths = {_naming_path(unit).lower(): unit.file.name for unit in units}
    training = {_TRAINING.sub("*", path): n for path, n in paths.items() if _TRAINING.search(path)}
    for path, name in paths.items():
        if _TESTING.search(path) and (twin := training.get(_TESTING.sub("*", path))):
            raise InputError(
                f"{source.path[0]}: {twin} and {name} may be training and test data, but their "
                f"names do not say so plainly. {_BY_SPLIT} {_AS_ONE}"
            )
        if (as_training or 1 < len(units) <= _FEW_FILES) and _TEST_WORD.search(path):
            raise InputError(
                f"{source.path[0]}: {name} may be test data, but it would be read together with "
                f"the training data. {_BY_SPLIT} {_AS_ONE}"
            )


def check_named(
    units: Sequence[Unit], labels: Sequence[names.Label | None], source: Source
) -> None:
    """Refuse splits that rest on chance words, such as `night-train` among many other topics."""
    named = {unit: label for unit, label in zip(units, labels, strict=True) if label}
    formats = {unit.format for unit in named}
    alike = sum(unit.format in formats for unit in units)
    wordings = [label.others for label in named.values()]
    if 4 * len(named) < alike and all(wordings) and not set.intersection(*map(set, wordings)):
        shown = " and ".join(unit.file.name for unit in list(named)[:2])
        raise InputError(
            f"{source.path[0]}: only {len(named):,} of {alike:,} files name a split, perhaps by "
            f"chance, as in {shown}. {_BY_SPLIT} {_AS_ONE}"
        )


def check_texts(units: Sequence[Unit], source: Source) -> None:
    """Refuse to read as sources a folder of texts that look like another folder's summaries."""
    sisters: dict[str, dict[str, dict[str, int]]] = defaultdict(lambda: defaultdict(dict))
    for unit in units:
        if unit.format == "text" and not unit.companions and "/" in unit.file.name:
            folder, _, name = unit.file.name.rpartition("/")
            sisters[folder.rpartition("/")[0]][folder][name] = unit.file.size or 0
    for folders in sisters.values():
        for long, short in permutations(folders, 2) if len(folders) <= _MOST_SISTERS else ():
            if _are_summaries(short, folders[short], long, folders[long]):
                raise InputError(
                    f"{source.path[0]}: {short} may hold the summaries of {long}. If so, give "
                    f"{long} as the split's path and {short} as its `references`, with files "
                    "named alike. To read all as sources, give a glob such as 'FOLDER/*/*'."
                )


def _are_summaries(
    folder: str, sizes: dict[str, int], sister: str, sister_sizes: dict[str, int]
) -> bool:
    if names.role(f"{folder}/").is_target and not names.role(f"{sister}/").is_target:
        return len(sizes) >= _NEARLY_ALL * len(sister_sizes)
    shorter = sum(size < _SHORTER * sister_sizes.get(name, 0) for name, size in sizes.items())
    return shorter >= max(_NEARLY_ALL * max(len(sizes), len(sister_sizes)), 2)


def _naming_path(unit: Unit) -> str:
    """Give the part of a path that could name a split. A text's own name is its id."""
    return unit.file.name.rpartition("/")[0] if unit.format in ONE_EXAMPLE else unit.file.name
