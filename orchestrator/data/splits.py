"""Resolve an experiment's splits: those that it gives, and those that follow from them."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from orchestrator.config.data import DataSettings, Holdout, Source
from orchestrator.data.corpus import Corpus, pick, splits_of
from orchestrator.data.files.file_names import label
from orchestrator.data.holdout import Part
from orchestrator.data.layout.folders import TEST_SET_PREFIX
from orchestrator.errors import InputError

ErrorContext = Callable[[str], AbstractContextManager]


class Splits:
    """Resolve settings to corpora. Each source is listed and hashed once, however often named."""

    def __init__(self) -> None:
        self._cache: dict[str, dict[str, Corpus]] = {}  # by the source's repr

    def of(
        self, data: DataSettings, error_context: ErrorContext = nullcontext
    ) -> dict[str, Corpus]:
        """Resolve the splits, by their key under `data`. `train` and `test` are always there."""
        given = {name: source.completed_by(data) for name, source in data.sources().items()}
        corpora = {}
        for name, source in given.items():
            with error_context(f"data.{name}"):
                if not source.path:
                    raise InputError("its path is missing.")
                usual = name if name in ("train", "validation") else "test"
                corpora[name] = pick(self.within(source), source.split, usual)
        needed = {"train", "test"}
        if data.validation.split or data.validation.sample or data.validation.limit:
            needed.add("validation")
        if needed - corpora.keys():
            root_key = "data.root" if data.root else "data"
            key = "data.train" if "train" in corpora else root_key
            with error_context(key):
                corpora |= self._implied(data, corpora)

        settings = {"train": data.train, "validation": data.validation, "test": data.test}
        settings |= {name: data.test for name in corpora if name not in settings}
        return {
            name: corpora[name].sized(source, data)
            for name, source in (settings | given).items()
            if name in corpora
        }

    def within(self, source: Source) -> dict[str, Corpus]:
        """Find all splits that a source holds, whichever one it asks for."""
        # Leave out what differs between the splits of one folder.
        source = Source(**vars(source.reading()), path=source.path, references=source.references)
        if (key := repr(source)) not in self._cache:
            self._cache[key] = splits_of(source)
        return self._cache[key]

    def _implied(self, data: DataSettings, given: dict[str, Corpus]) -> dict[str, Corpus]:
        """Find the splits that are not given: beside the training data, or else held out of it."""
        if not data.train.path and not data.root:
            raise InputError("data.train is missing. Give its path, or a folder as data.root.")
        train = replace(data.train, path=data.train.path or [str(data.root)]).completed_by(data)
        corpora = {"train": given.get("train") or pick(self.within(train), train.split, "train")}
        missing = []
        for name, settings in (("validation", data.validation), ("test", data.test)):
            if name in given:
                continue
            source = replace(settings, path=train.path, references=train.references)
            beside = self.within(source.completed_by(train))
            if settings.split or (name in beside and len(beside) > 1):
                corpora[name] = pick(beside, settings.split, name)
            elif name == "test" and (tests := _named_tests(beside)):
                corpora |= {key: corpus for key, corpus in tests.items() if key not in given}
            else:
                missing.append(name)
        if "test" in missing:
            share = data.holdout.validation if "validation" in missing else 0.0
            corpora |= _held_out(corpora["train"], replace(data.holdout, validation=share))
        return corpora


def _held_out(corpus: Corpus, holdout: Holdout) -> dict[str, Corpus]:
    """Divide a corpus by hash. If it is named as one split, note that the test set is missing."""
    if corpus.files or corpus.label or label(Path(corpus.name).name, by_folder_only=False):
        note = f"{corpus.name} comes without data.test, so {holdout.test:.0%} is held out."
        corpus = replace(corpus, notes=(*corpus.notes, note))
    names = ("train", "validation", "test") if holdout.validation else ("train", "test")
    return {name: replace(corpus, part=Part(name, holdout)) for name in names}


def _named_tests(splits: dict[str, Corpus]) -> dict[str, Corpus]:
    """Make the first of a folder's several test sets data.test, and the others data.tests."""
    named = {
        name: corpus for name, corpus in splits.items() if corpus.files.startswith(TEST_SET_PREFIX)
    }
    keys = ["test", *(f"tests.{name.removeprefix(TEST_SET_PREFIX)}" for name in list(named)[1:])]
    pairs = list(zip(keys, named, strict=False))
    note = f"The test sets are {', '.join(f'{name} as data.{key}' for key, name in pairs)}."
    return {key: replace(named[name], notes=(*named[name].notes, note)) for key, name in pairs}
