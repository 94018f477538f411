"""From `graph.frame_model` to a running frame parser."""

from pathlib import Path

from graphs.frames.parser import LexiconParser
from orchestrator.errors import InputError
from orchestrator.resources.frames.index import framenet
from orchestrator.resources.parsers import has_assigned_gpu

_REMEDY = "Give the folder that `bassline frames train` wrote."


def load_frame_parser(model: str | None = None) -> LexiconParser:
    """The neural parser in a trained tagger's folder, or without one the lexicon parser."""
    if not model:
        return LexiconParser(framenet())
    if not Path(model, "tagger.json").is_file():
        raise InputError(f"{model} has no tagger.json. {_REMEDY}")
    return _neural(Path(model))


def _neural(folder: Path) -> LexiconParser:
    from safetensors import SafetensorError

    from nets.models.tagger.folder import load_tagger
    from orchestrator.resources.frames.examples import inventory
    from orchestrator.resources.frames.neural import NeuralParser

    try:
        tagger = load_tagger(folder)
        parser = NeuralParser(framenet(), tagger, folder)
    except (OSError, KeyError, ValueError, SafetensorError) as error:
        raise InputError(f"Cannot load the tagger in {folder}: {error}. {_REMEDY}") from None
    if tagger.architecture.inventory != inventory(framenet()):
        raise InputError(f"{folder} was trained on another FrameNet than this one. Train it again.")
    tagger.to("cuda" if has_assigned_gpu() else "cpu")
    return parser
