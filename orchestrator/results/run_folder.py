"""Opening a folder of results, the latest or one in history, to read it or to write it."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from filelock import FileLock

from orchestrator.corpora.example import Example
from orchestrator.errors import InputError
from orchestrator.results.layout import RESULTS_FILE, baseline_folder, trial_folder
from orchestrator.results.migration import first_record
from orchestrator.results.schema import Results
from orchestrator.stages.read import stored_examples
from orchestrator.storage.history import HISTORY, finish_move, history_of
from orchestrator.storage.owned import Content, OwnedFolder, Record
from orchestrator.storage.store import DamagedError, Store

SAMPLES = 10


@dataclass(frozen=True)
class RunFolder:
    store: Store
    name: str  # its path in the store

    @classmethod
    def at(cls, location: str) -> "RunFolder":
        """Open `<storage>/<name>` or `<storage>/<name>/history/<n>`, as a folder or a URI."""
        if "://" in location:
            path, mark, query = location.partition("?")
        else:
            path, mark, query = os.path.normpath(Path(location).expanduser().absolute()), "", ""

        def split(depth: int) -> "RunFolder":
            storage, *names = path.rstrip("/").rsplit("/", depth)
            return cls(Store(f"{storage or '/'}{mark}{query}"), "/".join(names))

        parent = split(1).store
        above = PurePosixPath(parent.path("")).parts
        in_history = above[2:][-1:] == (HISTORY,) and not parent.exists("cache")
        return split(3 if in_history else 1)

    def stored_results(self) -> Results | None:
        name = f"{self.name}/{RESULTS_FILE}"
        try:
            document = json.loads(self.store.read(name) or b"")
            results = Results.from_json(document, self.store.shown(name))
        except (ValueError, KeyError, TypeError):
            return None
        for trial in results.trials:  # the folder may have been moved
            trial.path = self.store.shown(f"{self.name}/{trial_folder(trial.name)}")
        return results

    def results(self) -> Results:
        try:
            if results := self.stored_results():
                return results
            earlier = [self.store.shown(name) for name in history_of(self.store, self.name)]
        except OSError as error:
            raise InputError(f"{self.store.shown(self.name)} cannot be read: {error}") from None
        remedy = "Give the folder that `bassline run` names at its end."
        if earlier:
            remedy = f"Run the experiment again. The results before it are in {earlier[-1]}."
        raise InputError(f"{self.store.shown(self.name)} holds no readable results.json. {remedy}")

    def examples(self) -> Iterator[Example]:
        return stored_examples(self.store, self.results().examples_folder)

    def summaries(self, system: str) -> Iterator[str]:
        if not self.store.exists(file := self._predictions(self.results(), system)):
            raise InputError(f"{self.store.shown(self.name)} holds no predictions of {system}.")
        return self._summaries(file)

    def samples(self) -> list[tuple[Example, dict[str, str]]]:
        """Pair the first test examples with each system's summaries, unless the cache is gone."""
        results = self.results()
        try:
            examples = list(islice(self.examples(), SAMPLES))
        except DamagedError:
            return []
        done = [trial.name for trial in results.trials if trial.status == "done"]
        files = {name: self._predictions(results, name) for name in [*done, *results.baselines]}
        there = set(self.store.existing(list(files.values())))  # the user may have deleted some
        summaries = {name: self._summaries(file) for name, file in files.items() if file in there}
        return [(e, {name: next(own) for name, own in summaries.items()}) for e in examples]

    @contextmanager
    def writing(self, report: Callable[["RunFolder"], dict[str, Content]]) -> Iterator[OwnedFolder]:
        """Take the folder from other runs on this machine, and mend what a killed one left.

        `report` builds a report's files, which tells them from the user's where no record does.
        """
        store, lock = self.store, self.store.local_folder / self.name / ".lock"
        with FileLock(lock):
            if not (record := Record.read(store, self.name)):
                results = self.stored_results()
                record = first_record(store, self.name, results, report(self) if results else {})
                record.write(store, self.name)
            folder = OwnedFolder(store, self.name, record)
            folder.recover()
            if record.moving:
                finish_move(folder)
            yield folder

    def _predictions(self, results: Results, system: str) -> str:
        """Locate a system's file by its kind in the results: a dropped one may have left files."""
        folder = baseline_folder(system) if system in results.baselines else trial_folder(system)
        return f"{self.name}/{folder}/predictions.jsonl"

    def _summaries(self, file: str) -> Iterator[str]:
        return (json.loads(line)["summary"] for line in (self.store.read(file) or b"").splitlines())
