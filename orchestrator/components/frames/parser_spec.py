"""Resolve `graph.frame_parser` and `graph.frame_model` to a cache key and a loaded parser."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from graphs.frames import FRAMES_VERSION
from graphs.frames.parser import LexiconParser
from orchestrator.components.frames.framenet import framenet
from orchestrator.components.parsers.spec import has_assigned_gpu
from orchestrator.errors import InputError
from orchestrator.store.fingerprints import file_hash, fingerprint, unchanged
from orchestrator.store.model_checksums import check_manifest

_REMEDY = "Give the folder that `bassline frames train` wrote."


@dataclass(frozen=True)
class FrameParserSpec:
    """A description of a frame parser, light enough to plan with and to send to workers."""

    name: str
    model: str | None  # the trained tagger's folder, for the neural parser
    key: str  # changes whenever the frames could

    @classmethod
    def of(cls, name: str, model: str | None) -> Self:
        if model and not Path(model).is_dir():
            raise InputError(f"{model} is not a folder. {_REMEDY}")
        hashes = [file_hash(str(file)) for file in cls(name, model, "").files()]
        return cls(name, model, fingerprint(FRAMES_VERSION, name, hashes))

    def load(self) -> LexiconParser:
        """Load the parser, once in each process."""
        return _loaded(self)

    def files(self) -> list[Path]:
        return sorted(Path(self.model).glob("*.*")) if self.model else []

    def reading(self) -> AbstractContextManager[None]:
        """Raise if the model's folder no longer matches `key`, before or after it is read."""
        name = self.model or self.name
        return unchanged(name, self.key, lambda: self.of(self.name, self.model).key)


@cache
def _loaded(spec: FrameParserSpec) -> LexiconParser:
    with spec.reading():
        return load_frame_parser(spec.model)


def load_frame_parser(model: str | None = None) -> LexiconParser:
    """Load the neural parser in a trained tagger's folder, or without one the lexicon parser."""
    if not model:
        return LexiconParser(framenet())
    if not Path(model, "tagger.json").is_file():
        raise InputError(f"{model} has no tagger.json. {_REMEDY}")
    check_manifest(Path(model))

    from safetensors import SafetensorError

    from nets.models.tagger.folder import load_tagger
    from orchestrator.components.frames.neural_parser import NeuralParser
    from orchestrator.components.frames.tagger_examples import inventory

    folder = Path(model)
    try:
        tagger = load_tagger(folder)
        parser = NeuralParser(framenet(), tagger, folder)
    except (OSError, KeyError, ValueError, SafetensorError) as error:
        raise InputError(f"Cannot load the tagger in {folder}: {error}. {_REMEDY}") from None
    if tagger.architecture.inventory != inventory(framenet()):
        raise InputError(f"{folder} was trained on another FrameNet than this one. Train it again.")
    tagger.to("cuda" if has_assigned_gpu() else "cpu")
    return parser
