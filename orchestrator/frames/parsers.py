"""From a frame parser's name to a running parser."""

import os
from pathlib import Path

from graphs.frames.parser import LexiconParser
from orchestrator.errors import InputError
from orchestrator.frames.index import framenet

_REMEDY = "Give the folder that `bassline frames train` wrote."


def load_frame_parser(name: str, model: str | None = None) -> LexiconParser:
    """`neural` takes a trained tagger's folder, and runs on the GPU if Ray has assigned one."""
    if name not in ("lexicon", "neural"):
        raise InputError(f"Unknown frame parser {name!r}: use lexicon or neural.")
    if name == "lexicon":
        if model:
            raise InputError(f"The lexicon frame parser takes no model. Choose neural for {model}.")
        return LexiconParser(framenet())
    if not model:
        raise InputError(f"The neural frame parser needs a trained model. {_REMEDY}")
    if not Path(model, "tagger.json").is_file():
        raise InputError(f"{model} has no tagger.json. {_REMEDY}")
    return _neural(Path(model))


def _neural(folder: Path) -> LexiconParser:
    from safetensors import SafetensorError

    from nets.tagger.folder import load_tagger
    from orchestrator.frames.examples import inventory
    from orchestrator.frames.neural import NeuralParser

    try:
        tagger = load_tagger(folder)
        parser = NeuralParser(framenet(), tagger, folder)
    except (OSError, KeyError, ValueError, SafetensorError) as error:
        raise InputError(f"Cannot load the tagger in {folder}: {error}. {_REMEDY}") from None
    if tagger.architecture.inventory != inventory(framenet()):
        raise InputError(f"{folder} was trained on another FrameNet than this one. Train it again.")
    tagger.to("cuda" if os.environ.get("CUDA_VISIBLE_DEVICES") else "cpu")
    return parser
