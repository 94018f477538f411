"""Resolve `graph.parser` and `graph.parser_model` to a cache key and a loaded parser."""

import atexit
import os
from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path

from graphs import ANNOTATION_VERSION, Parser, ParserError, ParserSettings, load_parser
from graphs.parsers.corenlp import is_url
from graphs.parsers.corenlp_process import check_installed, jvm_bytes
from orchestrator.components.parsers import corenlp_download as corenlp
from orchestrator.data import downloads
from orchestrator.errors import InputError, SettingError
from orchestrator.store.fingerprints import file_hash, fingerprint, memoised, unchanged

DEFAULT_SPACY_MODEL = "en_core_web_sm"
_STANZA_BYTES = {False: 2e9, True: 5e9}  # without and with coreference, which is XLM-R large


@dataclass(frozen=True)
class ParserSpec:
    """A description of a parser, light enough to plan with and to send to workers."""

    name: str
    model: str  # if empty, each machine uses its copy of Stanza's or CoreNLP's default model
    coreference: bool
    key: str  # changes whenever the annotations could

    @property
    def refusals_are_final(self) -> bool:
        """Tell whether a refusal would recur. CoreNLP also refuses when busy or out of memory."""
        return self.name != "corenlp"

    @property
    def is_remote(self) -> bool:
        return self.name == "corenlp" and is_url(self.model)

    @property
    def memory(self) -> float:
        """Return the bytes of memory to reserve for the parser, or 0 if it is small."""
        if self.name == "corenlp" and not self.is_remote:
            return jvm_bytes(coreference=self.coreference)
        return _STANZA_BYTES[self.coreference] if self.name == "stanza" else 0

    def check_needs(self) -> None:
        """Raise if this machine lacks something that the parser needs and does not download."""
        if self.name == "stanza" and self.coreference and not find_spec("peft"):
            raise InputError("Stanza's coreference needs peft: `pip install peft`.")
        if self.name == "corenlp" and not self.is_remote:
            try:
                check_installed(self.fetch(), corenlp.find_java())
            except ParserError as error:
                raise InputError(str(error)) from None

    def needs_download(self) -> bool:
        """Tell whether loading it on this machine would download a model."""
        if self.name == "stanza" and not self.model:
            from graphs.parsers.stanza import has_default_models

            return not has_default_models(coreference=self.coreference)
        return self.name == "spacy" and downloads.lacks_spacy_model(self.model)

    def fetch(self) -> str:
        """Return the model's name or path for `load_parser`, downloading a spaCy model first."""
        if self.name == "corenlp":
            return self.model or str(corenlp.fetched_folder())
        return downloads.spacy_model(self.model) if self.name == "spacy" else self.model

    def load(self) -> Parser:
        """Load the parser once in each process, on the GPU if Ray has assigned it one."""
        return _load(self)


def parser_spec(name: str, model: str | None, coreference: bool) -> ParserSpec:
    """Describe a parser, without importing or downloading it. A path must be absolute."""
    if coreference and name == "spacy":
        message = "spaCy resolves no coreference. Use the sieve, or another parser."
        raise SettingError(message, "graph.coref")
    if name == "conllu" and not model:
        message = "conllu needs graph.parser_model, the CoNLL-U file or folder."
        raise SettingError(message, "graph.parser")
    model = model or _default_model(name)
    return ParserSpec(name, model, coreference, _key(name, model, coreference))


def has_assigned_gpu() -> bool:
    """Tell whether Ray, or the user, has given this process a GPU."""
    return os.environ.get("CUDA_VISIBLE_DEVICES", "") not in ("", "-1")


def _default_model(name: str) -> str:
    if name == "corenlp" and (home := os.environ.get("CORENLP_HOME")):
        return str(Path(home).expanduser().absolute())
    return DEFAULT_SPACY_MODEL if name == "spacy" else ""


def _key(name: str, model: str, coreference: bool) -> str:
    key = fingerprint(ANNOTATION_VERSION, name, _identity(name, model), coreference)
    if name == "conllu":
        from graphs.parsers.conllu import is_dialect

        # A file in another dialect is converted to UD v2 as it is read, which the key records.
        converted = fingerprint(key, "converted")
        if memoised(converted, lambda: is_dialect(model, coreference=coreference)):
            return converted
    return key


def _identity(name: str, model: str) -> str:
    """Identify a file or folder by its content, a package by its version, a server by its URL."""
    if name == "stanza" and not model:
        return version("stanza")  # each release has its own models
    if name == "corenlp" and (not model or is_url(model)):
        return model or corenlp.CHECKSUM
    path = Path(model)
    if name == "spacy" and not path.is_absolute():
        return f"{model} {_spacy_version(model)}"
    if not path.is_absolute() or not path.exists():
        raise InputError(f"{model} does not exist. Give the path of {name}'s files.")
    files = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
    return fingerprint([file_hash(str(file)) for file in files])


def _spacy_version(model: str) -> str:
    if model in downloads.SPACY_MODELS:
        return downloads.SPACY_VERSION
    try:
        return version(downloads.spacy_model(model))
    except PackageNotFoundError:
        raise InputError(f"{model} is no spaCy model. Use {DEFAULT_SPACY_MODEL}.") from None


@cache
def _load(spec: ParserSpec) -> Parser:
    name, model, coreference = spec.name, spec.model, spec.coreference
    with unchanged(model or name, spec.key, lambda: _key(name, model, coreference)):
        try:
            gpu, java = has_assigned_gpu(), corenlp.find_java()
            settings = ParserSettings(name, spec.fetch(), coreference, gpu, java)
            parser = load_parser(settings)
        except ParserError as error:
            raise InputError(str(error)) from None
        atexit.register(parser.close)
    return parser
