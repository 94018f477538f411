"""Opening a folder of results, the latest or one in history, to read it or to write it."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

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
class Sampled:
    example: Example
    summaries: dict[str, str]  # by system
    scores: dict[str, dict[str, Any]] = field(default_factory=dict)
    extreme: str = ""  # a key of `Results.extremes`


def sampled_places(results: Results) -> dict[int, str]:
    """Map the place of each test example that a report shows to its extreme, if it is one."""
    extremes = {place: kind for kind, places in results.extremes.items() for place in places}
    return dict.fromkeys(range(SAMPLES), "") | extremes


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

    def summaries(self, system: str, test_set: str = "test") -> Iterator[str]:
        return (row["summary"] for row in self.rows(system, "predictions.jsonl", test_set))

    def rows(self, system: str, file: str, test_set: str = "test") -> Iterator[dict[str, Any]]:
        """Read a system's `predictions.jsonl` or `scores.jsonl`."""
        name = file if test_set == "test" else f"tests/{test_set}/{file}"
        if not (content := self.store.read(self._file(self.results(), system, name))):
            kind = file.partition(".")[0]
            raise InputError(f"{self.store.shown(self.name)} holds no {kind} of {system}.")
        return map(json.loads, content.splitlines())

    def samples(self) -> list[Sampled]:
        """Give the first test examples and the extreme ones, unless the cache is gone."""
        results = self.results()
        why = sampled_places(results)
        try:
            examples = enumerate(islice(self.examples(), max(why) + 1))
            found = {n: Sampled(own, {}, {}, why[n]) for n, own in examples if n in why}
        except DamagedError:
            return []
        done = [trial.name for trial in results.trials if trial.status == "done"]
        for name in *done, *results.baselines:
            # The user may have deleted some of these files.
            summaries, scores = (
                (self.store.read(self._file(results, name, file)) or b"").splitlines()
                for file in ("predictions.jsonl", "scores.jsonl")
            )
            for place, own in found.items():
                if place < len(summaries):
                    own.summaries[name] = json.loads(summaries[place])["summary"]
                if place < len(scores):
                    own.scores[name] = json.loads(scores[place])
        return [found[place] for place in why if place in found]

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

    def _file(self, results: Results, system: str, file: str) -> str:
        """Locate a system's file by its kind in the results: a dropped one may have left files."""
        folder = baseline_folder(system) if system in results.baselines else trial_folder(system)
        return f"{self.name}/{folder}/{file}"
