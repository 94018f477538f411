"""From `graph.parser` and `graph.parser_model` to a running parser."""

import atexit
import os
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from graphs import ANNOTATION_VERSION, Parser, ParserError, ParserSettings, load_parser
from orchestrator import downloads
from orchestrator.errors import InputError
from orchestrator.storage.fingerprints import file_hash, fingerprint

DEFAULT_SPACY_MODEL = "en_core_web_sm"


@dataclass(frozen=True)
class ParserChoice:
    name: str
    model: str
    coreference: bool
    key: str

    def fetch(self) -> str:
        """The model as the parser takes it."""
        return downloads.spacy_model(self.model) if self.name == "spacy" else self.model

    def load(self) -> Parser:
        """One for each process, on the GPU if Ray has assigned it one."""
        return _load(self)


@cache
def choose_parser(name: str, model: str | None, coreference: bool) -> ParserChoice:
    model = model or {
        "spacy": DEFAULT_SPACY_MODEL,
        "corenlp": os.environ.get("CORENLP_HOME", ""),
    }.get(name, "")
    path = Path(model)
    if path.is_absolute():
        if not path.exists():
            raise InputError(f"{model} does not exist.")
        files = (
            sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
        )
        identity = fingerprint([file_hash(str(file)) for file in files])
    elif name == "spacy":
        pinned = model in downloads.SPACY_MODELS
        identity = f"{model} {downloads.SPACY_VERSION if pinned else version(downloads.spacy_model(model))}"
    else:
        identity = model or version("stanza")  # each release of Stanza has its own models
    return ParserChoice(
        name, model, coreference, fingerprint(ANNOTATION_VERSION, name, identity, coreference)
    )


@cache
def _load(choice: ParserChoice) -> Parser:
    gpu = bool(os.environ.get("CUDA_VISIBLE_DEVICES"))
    try:
        parser = load_parser(ParserSettings(choice.name, choice.fetch(), choice.coreference, gpu))
    except ParserError as error:
        raise InputError(str(error)) from None
    atexit.register(parser.close)
    return parser
