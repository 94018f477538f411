"""From what an experiment file says about a split to its files, and from those to examples."""

import glob
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from orchestrator.corpora import reuters
from orchestrator.corpora.example import Example
from orchestrator.corpora.jsonl import read_jsonl
from orchestrator.corpora.source import Source
from orchestrator.downloads import nltk_corpus
from orchestrator.errors import InputError
from orchestrator.storage.fingerprints import file_hash, fingerprint

# Raise this whenever the same files could be read as other examples.
VERSION = 1


@dataclass(frozen=True)
class Corpus:
    """One split, located. Nothing has been read or downloaded yet."""

    source: Source
    files: list[str]

    def fingerprint(self) -> str:
        """Of the content and of how it is read, and not of where it lies."""
        contents = [f if f in reuters.SPLITS else file_hash(f) for f in self.files]
        return fingerprint(VERSION, contents, self.source.columns, self.source.limit)

    def fetch(self) -> None:
        if any(file in reuters.SPLITS for file in self.files):
            nltk_corpus("reuters")

    def examples(self) -> Iterator[Example]:
        numbers = map(str, itertools.count(1))
        parts = (
            reuters.read(f) if f in reuters.SPLITS else read_jsonl(f, self.source.columns, numbers)
            for f in self.files
        )
        return itertools.islice(itertools.chain.from_iterable(parts), self.source.limit)


def locate(source: Source) -> Corpus:
    files = []
    for path in source.path:
        if path in reuters.SPLITS or Path(path).is_file():
            files.append(path)
        elif matches := sorted(glob.glob(path, recursive=True)):  # noqa: PTH207
            files += matches
        else:
            raise InputError(f"{path} does not exist.")
    return Corpus(source, files)
