"""Read each system's predictions and scores from a folder of results, checking for edits."""

import hashlib
import json
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from orchestrator.errors import InputError
from orchestrator.store.cache_store import DamagedError, Store
from orchestrator.store.history import HISTORY
from orchestrator.store.owned_folder import OwnedFolder, Record
from orchestrator.store.results_layout import baseline_folder, trial_folder

ROW_FILES = ("predictions.jsonl", "scores.jsonl")


def json_lines(rows: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    return (f"{json.dumps(row)}\n".encode() for row in rows)


def checksum_of(lines: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for line in lines:
        digest.update(line)
    return digest.hexdigest()


class SystemFiles:
    """The row files of one folder of results. Rows that were only re-sorted are put back."""

    def __init__(
        self, store: Store, root: str, baselines: Collection[str], test_ids: Callable[[], list[str]]
    ) -> None:
        """`test_ids` reads the ids of data.test from the cache."""
        self.folder = OwnedFolder(store, root, Record.read(store, root) or Record())
        self.store, self.baselines, self._test_ids = store, baselines, test_ids

    def lines(self, system: str, file: str, test_set: str = "test") -> Iterable[bytes] | None:
        """Give a file's lines in the corpus's order, or None if the user has deleted it."""
        # By its kind in the results, since a system that was dropped may have left files.
        home = baseline_folder(system) if system in self.baselines else trial_folder(system)
        name = f"{home}/{file}" if test_set == "test" else f"{home}/tests/{test_set}/{file}"
        folder, path = self.folder, self.folder.path(name)
        if folder.is_as_written(name):
            return self.store.lines(path)
        if (content := self.store.read(path)) is None:
            return None
        # The folder may have no record, and a run may be replacing the file just now.
        expected = {folder.record.files.get(name), folder.record.pending.get(name)} - {None}
        with suppress(ValueError, KeyError, TypeError, IndexError):
            rows = [json.loads(line) for line in content.splitlines() if line.strip()]
            lines = list(json_lines(_in_order(rows, self._ids(name, test_set))))
            if lines and (not expected or checksum_of(lines) in expected):
                return lines
        remedy = "Run the experiment again, which restores it and keeps your copy."
        if f"/{HISTORY}/" in folder.root:
            remedy = "Put a copy of it back, or run the experiment.yaml beside it."
        raise InputError(f"{self.store.shown(path)} is damaged, or has been edited. {remedy}")

    def _ids(self, name: str, test_set: str) -> list[str] | None:
        """Find the order of a test set's ids, in another file that is unchanged or in the cache."""
        within = "" if test_set == "test" else f"tests/{test_set}/"
        for other in self.folder.record.files:
            is_rows = other.split("/", 2)[-1] in [within + file for file in ROW_FILES]
            if is_rows and other != name and self.folder.is_as_written(other):
                return [
                    json.loads(line)["id"] for line in self.store.lines(self.folder.path(other))
                ]
        return self._cached_ids if test_set == "test" else None

    @cached_property
    def _cached_ids(self) -> list[str] | None:
        with suppress(DamagedError):
            return self._test_ids()
        return None


def _in_order(rows: list[dict[str, Any]], ids: list[str] | None) -> list[dict[str, Any]]:
    """Restore the corpus's order to rows that the user has sorted. Rows with one id keep theirs."""
    if ids is None:
        return rows
    if len(rows) != len(ids):
        raise ValueError("rows are missing, or have been added")
    by_id = defaultdict[str, deque[dict[str, Any]]](deque)
    for row in rows:
        by_id[row["id"]].append(row)
    return [by_id[id_].popleft() for id_ in ids]
