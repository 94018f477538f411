"""An experiment's folder of results, as users and later commands read it."""

import json
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from orchestrator.corpora.example import Example
from orchestrator.errors import InputError
from orchestrator.results import Results
from orchestrator.stages.read import stored_examples
from orchestrator.storage.store import DamagedError, Store

SAMPLES = 10


def trial_folder(name: str) -> str:
    return f"trials/{name}"


def baseline_folder(name: str) -> str:
    return f"baselines/{name}"


class RunFolder:
    def __init__(self, location: str) -> None:
        """`location` is `<storage>/<name>`, as a folder or a URI."""
        path, mark, query = (
            location.partition("?")
            if "://" in location
            else (os.path.normpath(Path(location).expanduser().absolute()), "", "")
        )
        storage, _, self.name = path.rstrip("/").rpartition("/")
        self.store = Store(f"{storage or '/'}{mark}{query}")

    @classmethod
    def of(cls, store: Store, name: str) -> "RunFolder":
        base, mark, query = store.location.partition("?")
        return cls(f"{base}/{name}{mark}{query}" if "://" in base else store.path(name))

    def results(self) -> Results:
        name = f"{self.name}/results.json"
        try:
            document = json.loads(self.store.read(name) or b"")
        except (ValueError, OSError):
            raise InputError(
                f"{self.store.shown(self.name)} holds no readable results.json. Give the folder "
                "that `bassline run` names at its end."
            ) from None
        results = Results.from_json(document, self.store.shown(name))
        for trial in results.trials:  # the storage may have been moved
            trial.path = self.store.shown(f"{self.name}/{trial_folder(trial.name)}")
        return results

    def examples(self) -> Iterator[Example]:
        return stored_examples(self.store, self.results().examples_folder)

    def summaries(self, system: str) -> Iterator[str]:
        for folder in (trial_folder(system), baseline_folder(system)):
            if (content := self.store.read(f"{self.name}/{folder}/predictions.jsonl")) is not None:
                return (json.loads(line)["summary"] for line in content.splitlines())
        raise InputError(f"{self.store.shown(self.name)} holds no predictions of {system}.")

    def samples(self) -> list[tuple[Example, dict[str, str]]]:
        """The first test examples with every system's summaries: none, if the cache is gone."""
        results = self.results()
        try:
            examples = list(islice(self.examples(), SAMPLES))
        except DamagedError:
            return []
        done = [trial.name for trial in results.trials if trial.status == "done"]
        summaries = {name: self.summaries(name) for name in [*done, *results.baselines]}
        return [(e, {name: next(own) for name, own in summaries.items()}) for e in examples]

    def write_report(self) -> str:
        """Returns where it is."""
        from orchestrator.report.build import build_report

        files = build_report(self.results(), self.samples())
        for folder in ("tables", "figures"):
            for old in self.store.children(f"{self.name}/{folder}"):
                if f"{folder}/{old}" not in files:
                    self.store.remove(f"{self.name}/{folder}/{old}")
        for name, content in files.items():
            self.store.write(f"{self.name}/{name}", content)
        return self.store.shown(f"{self.name}/report.html")
