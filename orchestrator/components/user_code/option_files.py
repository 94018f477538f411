"""Hash the files that a component's options name, so that their contents enter its cache key."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

from orchestrator.errors import SettingError
from orchestrator.store.files import File, Folder
from orchestrator.store.fingerprints import ChangedError, files_hash, fingerprint

MAX_FILES = 20_000  # of one option; each shard checks them all


@dataclass(frozen=True)
class OptionFiles:
    """The files that a component's options name, and their hashes when the run was planned."""

    files: dict[str, list[File]]  # by the option's key
    digests: dict[str, str]
    owner: str  # the name of the user's function or class

    @classmethod
    def of(
        cls, section: str, options: Mapping[str, Any], owner: str, unwatched: Collection[str]
    ) -> "OptionFiles":
        files = {}
        for name, value in options.items():
            key = f"{section}.options.{name}"
            named = [] if name in unwatched else list(islice(_files(value), MAX_FILES + 1))
            if len(named) > MAX_FILES:
                problem = f"{key} names over {MAX_FILES:,} files, too many to watch for edits."
                raise SettingError(f"{problem} {_remedy(owner, key)}", key)
            if named:
                files[key] = sorted(named, key=str)
        return cls(files, {key: _digest(named) for key, named in files.items()}, owner)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Raise if the files change before or during the block. A node that lacks them passes."""
        for key, files in self.files.items():
            self._check(key, files)
        yield
        for key, files in self.files.items():
            self._check(key, files)

    def _check(self, key: str, files: list[File]) -> None:
        present = [file.folder.file(file.name) for file in files]
        sizes = [file.size for file in present if file.size is not None]
        if sizes and (len(sizes) < len(files) or _digest(present) != self.digests[key]):
            raise ChangedError(
                f"What {key} names is not as it was when this run began, so nothing was stored "
                f"from it. Run the experiment again to use it as it is now. If {self.owner} itself "
                f"writes there: {_remedy(self.owner, key)}"
            )


def _files(value: Any) -> Iterator[File]:
    """List the files that an option's value names. A value such as `/` or `.` is not a path."""
    if isinstance(value, list):
        for item in value:
            yield from _files(item)
    elif isinstance(value, str) and any(map(str.isalnum, value)) and "://" not in value:
        # Unlike pathlib, os.path never raises on a string that is too long or odd to be a path.
        path = os.path.expanduser(value)  # noqa: PTH111
        if os.path.isdir(path):  # noqa: PTH112
            is_storage = os.path.isdir(f"{path}/cache/examples")  # noqa: PTH112
            if not is_storage:
                yield from Folder.at(path).files()
        elif os.path.isfile(path):  # noqa: PTH113
            location = Folder.at(path)
            yield location.parent().file(location.path.rpartition("/")[2])


def _digest(files: list[File]) -> str:
    return fingerprint([file.name for file in files], files_hash(files))


def _remedy(owner: str, key: str) -> str:
    return f"Set {owner}.unwatched = [{key.split('.', 2)[2]!r}] in your code."
