"""Open a folder of results, the latest or one in history, to read it or to write it."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from filelock import FileLock

from orchestrator.config.implied import LIKELIHOOD
from orchestrator.data.example import Example
from orchestrator.errors import InputError
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.results.system_files import SystemFiles
from orchestrator.migrations.results_folder import migrate_record
from orchestrator.stages.read import examples_at, stored_examples
from orchestrator.store.cache_store import DamagedError, Store
from orchestrator.store.history import HISTORY, finish_move, history_of
from orchestrator.store.owned_folder import RECORD, OwnedFolder
from orchestrator.store.results_layout import RESULTS_FILE, trial_folder

SAMPLES = 10


@dataclass(frozen=True)
class Sampled:
    """A test example that the report shows, with each system's summary and scores."""

    example: Example
    summaries: dict[str, str]  # by system
    scores: dict[str, dict[str, Any]] = field(default_factory=dict)
    extreme: str = ""  # a key of `Results.extremes`


def sampled_indices(results: Results) -> dict[int, str]:
    """Map the index of each test example that a report shows to its extreme, if it is one."""
    extremes = {index: kind for kind, indices in results.extremes.items() for index in indices}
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
        except (ValueError, KeyError, TypeError, AttributeError):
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
        if self.store.exists(f"{self.name}/{RECORD}") and self.store.exists(
            name := f"{self.name}/{RESULTS_FILE}"
        ):
            raise InputError(
                f"{self.store.shown(name)} is damaged. Run the experiment again, which restores it "
                "and keeps your copy."
            )
        remedy = "Give the folder that `bassline run` names at its end."
        if earlier:
            remedy = f"Run the experiment again. The results before it are in {earlier[-1]}."
        raise InputError(f"{self.store.shown(self.name)} holds no readable results.json. {remedy}")

    def examples(self) -> Iterator[Example]:
        return stored_examples(self.store, self.results().examples_folder)

    def summaries(self, system: str, test_set: str = "test") -> Iterator[str]:
        return (row["summary"] for row in self.rows(system, "predictions.jsonl", test_set))

    def rows(self, system: str, file: str, test_set: str = "test") -> Iterator[dict[str, Any]]:
        """Read a system's `predictions.jsonl` or `scores.jsonl`, in the corpus's order."""
        if (lines := self._system_files().lines(system, file, test_set)) is None:
            remedy = "Run the experiment again, which restores it."
            scored = [trial.metrics for trial in self.results().trials if trial.name == system]
            if file == "predictions.jsonl" and scored and set(scored[0]) == {LIKELIHOOD}:
                remedy = "To have it decoded, add rouge to evaluate.metrics and run it again."
            raise InputError(f"{self.store.shown(self.name)} holds no {file} of {system}. {remedy}")
        return map(json.loads, lines)

    def samples(self) -> list[Sampled]:
        """Read the first test examples and the extreme ones, unless the cache is gone."""
        results, files = self.results(), self._system_files()
        extremes = sampled_indices(results)
        try:
            examples = examples_at(self.store, results.examples_folder, extremes)
        except DamagedError:
            return []
        sampled = {
            index: Sampled(example, {}, {}, extremes[index]) for index, example in examples.items()
        }

        def sampled_rows(system: str, file: str) -> Iterator[tuple[Sampled, dict[str, Any]]]:
            lines = islice(files.lines(system, file) or (), max(sampled, default=0) + 1)
            return ((sampled[n], json.loads(line)) for n, line in enumerate(lines) if n in sampled)

        done = [trial.name for trial in results.trials if trial.status == "done"]
        for name in *done, *results.baselines:
            for sample, row in sampled_rows(name, "predictions.jsonl"):
                sample.summaries[name] = row["summary"]
            for sample, row in sampled_rows(name, "scores.jsonl"):
                sample.scores[name] = row
        return [sampled[index] for index in extremes if index in sampled]

    @contextmanager
    def writing(self) -> Iterator[OwnedFolder]:
        """Lock the folder against other runs on this machine, and repair what a killed one left."""
        store, lock = self.store, self.store.local_folder / self.name / ".lock"
        with FileLock(lock):
            folder = OwnedFolder(store, self.name, migrate_record(store, self.name))
            folder.recover()
            if folder.record.moving:
                finish_move(folder)
            yield folder

    def _system_files(self) -> SystemFiles:
        """Open them once for each state of the folder, since a comparison reads hundreds."""
        stamps = self.store.stamps([f"{self.name}/{RESULTS_FILE}", f"{self.name}/{RECORD}"])
        return _system_files(self, repr(stamps))


@lru_cache(8)
def _system_files(run: RunFolder, _stamps: str) -> SystemFiles:
    def test_ids() -> list[str]:
        return [example.id for example in run.examples()]

    return SystemFiles(run.store, run.name, run.results().baselines, test_ids)
