"""Name a new experiment so that it shares its results folder with no other."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from orchestrator.config.schema import Experiment
from orchestrator.config.study import RESERVED_NAMES
from orchestrator.data.files import file_names
from orchestrator.errors import InputError
from orchestrator.store.fingerprints import fingerprint
from orchestrator.study.load import load_study


def experiment_name(location: str, file: Path) -> str:
    """Name the experiment that is to be written to `file` after its corpus."""
    if "://" not in location:
        location = os.path.abspath(os.path.expanduser(location))  # noqa: PTH100, PTH111
    without_query = location.partition("?")[0]
    parts = ["", "", *re.findall(r"[^:/]+", without_query)]  # padded for `reuters://`
    folder, last = parts[-2:]
    name = _folder_safe(file_names.bare(last))
    if file_names.label(last, by_folder_only=False):  # `train.csv` could be any corpus
        name = f"{_folder_safe(folder)}-{fingerprint(without_query)[:4]}"
    taken = {other.casefold() for other in _taken_names(location, file)}
    choices = (f"{name}-{number}" if number > 1 else name for number in count(1))
    return next(choice for choice in choices if choice.casefold() not in taken)


def _folder_safe(text: str) -> str:
    name = re.sub(r"[^\w.-]+", "-", text).strip(".-")[:60]
    return name if name and name.lower() not in RESERVED_NAMES else "corpus"


def _taken_names(corpus: str, file: Path) -> Iterator[str]:
    """Yield the names of the experiments beside `file`, and of stored ones on other corpora."""
    for other in file.parent.glob("*.y*ml"):
        with suppress(InputError):  # it is some other kind of YAML
            if other.name != file.name:
                yield load_study(other).shared.experiment.name
    for stored in Path(Experiment.storage).glob("*/experiment.yaml"):
        with suppress(InputError):
            data = load_study(stored).shared.experiment.data
            if corpus not in (data.root, *data.train.path):
                yield stored.parent.name
