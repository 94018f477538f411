"""Download FrameNet and compile its index, once per machine."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from filelock import FileLock

from graphs.frames import FRAMES_VERSION, FrameNet, FrameNetError
from graphs.frames.release import Sentence, Split, read_documents
from orchestrator.data.downloads.nltk_data import nltk_corpus
from orchestrator.errors import InputError
from orchestrator.store.fingerprints import cache_folder
from orchestrator.store.formats import FRAMENET_INDEX

CORPUS = "framenet_v17"


def framenet() -> FrameNet:
    """Load the index once per process. Of many that start together, one compiles; the rest wait."""
    return _loaded(cache_folder() / f"{CORPUS}-index-{FRAMES_VERSION}.json")


def documents(split: Split) -> list[list[Sentence]]:
    """Read the annotated sentences of each full-text document of a split."""
    release = nltk_corpus(CORPUS)
    with _as_input_error():
        annotated_documents = [
            annotated
            for sentences in read_documents(release, split)
            if (annotated := [sentence for sentence in sentences if sentence.annotations])
        ]
    if not annotated_documents:
        raise InputError(f"{release} has no {split} documents. Unpack FrameNet 1.7 there again.")
    return annotated_documents


def load_index(path: Path) -> FrameNet:
    try:
        return FrameNet(**FRAMENET_INDEX.upgraded(json.loads(path.read_bytes()), path))
    except ValueError as error:
        raise InputError(
            f"{path} is damaged: {error}. Delete it, and it is compiled again."
        ) from None


@cache
def _loaded(path: Path) -> FrameNet:
    if not path.exists():
        with _as_input_error():
            _compile(path)
    return load_index(path)


def _compile(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        if not path.exists():
            release, partial = nltk_corpus(CORPUS), path.with_suffix(".partial")
            logging.getLogger("bassline").info(f"Compiling FrameNet into {path.parent}, once.")
            index = FrameNet.compile(release)
            partial.write_text(json.dumps(FRAMENET_INDEX.stamped(index.to_json())))
            partial.replace(path)


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except FrameNetError as error:
        raise InputError(str(error)) from None
