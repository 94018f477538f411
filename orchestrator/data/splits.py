"""The splits of an experiment: those that it gives, and those that follow from them."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from orchestrator.config.data import DataSettings, Source
from orchestrator.data.corpus import Corpus, pick, splits_of
from orchestrator.data.holdout import Part
from orchestrator.data.layout import NAMED_TEST
from orchestrator.data.names import label
from orchestrator.errors import InputError

Context = Callable[[str], AbstractContextManager]


class Splits:
    """Lists and hashes the files of each source once, however many experiments name it."""

    def __init__(self) -> None:
        self.known: dict[str, dict[str, Corpus]] = {}

    def of(self, data: DataSettings, error_context: Context = nullcontext) -> dict[str, Corpus]:
        """Resolve the splits, by key under `data`, always with `train` and `test`."""
        given = {name: source.completed_by(data) for name, source in data.sources().items()}
        found = {}
        for name, source in given.items():
            with error_context(f"data.{name}"):
                if not source.path:
                    raise InputError("its path is missing.")
                usual = name if name in ("train", "validation") else "test"
                found[name] = pick(self.within(source), source.split, usual)
        needed = {"train", "test"}
        if data.validation.split or data.validation.sample or data.validation.limit:
            needed.add("validation")
        if needed - found.keys():
            key = "data.train" if "train" in found else "data.root" if data.root else "data"
            with error_context(key):
                found |= self._implied(data, found)

        settings = {"train": data.train, "validation": data.validation, "test": data.test}
        settings |= {name: data.test for name in found if name not in settings}
        return {
            name: found[name].sized(source, data)
            for name, source in (settings | given).items()
            if name in found
        }

    def within(self, source: Source) -> dict[str, Corpus]:
        # Leave out what differs between the splits of one folder.
        source = Source(**vars(source.reading()), path=source.path, references=source.references)
        if (key := repr(source)) not in self.known:
            self.known[key] = splits_of(source)
        return self.known[key]

    def _implied(self, data: DataSettings, given: dict[str, Corpus]) -> dict[str, Corpus]:
        """Find what the corpus holds beside its training data, and else shares of that."""
        if not data.train.path and not data.root:
            raise InputError("data.train is missing. Give its path, or a folder as data.root.")
        home = replace(data.train, path=data.train.path or [str(data.root)]).completed_by(data)
        found = {"train": given.get("train") or pick(self.within(home), home.split, "train")}
        lacking = []
        for name, own in (("validation", data.validation), ("test", data.test)):
            if name in given:
                continue
            source = replace(own, path=home.path, references=home.references).completed_by(home)
            beside = self.within(source)
            if own.split or (name in beside and len(beside) > 1):
                found[name] = pick(beside, own.split, name)
            elif name == "test" and (tests := _named_tests(beside)):
                found |= {key: corpus for key, corpus in tests.items() if key not in given}
            else:
                lacking.append(name)
        if "test" in lacking:
            share = data.holdout.validation if "validation" in lacking else 0.0
            holdout, whole = replace(data.holdout, validation=share), found["train"]
            if whole.files or whole.label or label(Path(whole.name).name, by_folder_only=False):
                note = f"{whole.name} comes without data.test, so {holdout.test:.0%} is held out."
                whole = replace(whole, notes=(*whole.notes, note))
            for name in ("train", "validation", "test") if share else ("train", "test"):
                found[name] = replace(whole, part=Part(name, holdout))
        return found


def _named_tests(splits: dict[str, Corpus]) -> dict[str, Corpus]:
    """Make the first of a folder's several test sets data.test, and the others data.tests."""
    named = {n: own for n, own in splits.items() if own.files.startswith(NAMED_TEST)}
    keys = ["test", *(f"tests.{name.removeprefix(NAMED_TEST)}" for name in list(named)[1:])]
    pairs = list(zip(keys, named, strict=False))
    note = f"The test sets are {', '.join(f'{name} as data.{key}' for key, name in pairs)}."
    return {key: replace(named[name], notes=(*named[name].notes, note)) for key, name in pairs}
