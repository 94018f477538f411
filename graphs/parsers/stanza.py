"""Parse with Stanza's neural pipeline, and optionally its coreference model."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import stanza
import torch
from stanza.models.common.bert_embedding import load_bert
from stanza.models.common.doc import Document, Sentence
from stanza.resources.common import DEFAULT_MODEL_DIR

from graphs.annotation import Annotation
from graphs.parsers.cleaning import CleanText, clean, word_spans
from graphs.parsers.interface import ParserError, ParserSettings
from graphs.parsers.stanza_coref import resolve
from graphs.tree import Word, link

_PROCESSORS = ("tokenize", "pos", "lemma", "depparse")


class StanzaParser:
    def __init__(self, settings: ParserSettings) -> None:
        if settings.gpu and not torch.cuda.is_available():
            raise ParserError("Stanza finds no GPU. Install torch for CUDA, or parse on CPUs.")
        processors = _required_processors(coreference=settings.coreference)
        try:
            if not settings.model or _lists_ner(Path(settings.model), processors):
                processors.append("ner")
            self._pipeline = _pipeline(settings, processors)
        except ImportError as error:
            raise ParserError(f"Stanza lacks a package ({error}): `pip install peft`.") from error
        except (OSError, ValueError) as error:
            folder = f", model_dir={settings.model!r}" if settings.model else ""
            raise ParserError(
                f"Stanza cannot load its English models ({error}). Fetch them with "
                f"`stanza.download('en', processors='{','.join(processors)}'{folder})`."
            ) from error

    def parse(self, texts: Sequence[str]) -> list[Annotation | None]:
        blocks = [clean(text) for text in texts]
        parses = iter(self._parse([block for block in blocks if block.text]))
        return [next(parses) if block.text else Annotation.from_words([]) for block in blocks]

    def close(self) -> None:
        pass

    @torch.no_grad()  # Stanza's coreference leaves autograd on
    def _parse(self, blocks: list[CleanText]) -> list[Annotation | None]:
        """Parse blocks together, or one by one if that fails."""
        processors = dict(self._pipeline.processors)
        coreference = processors.pop("coref", None)
        try:
            texts = [block.text for block in blocks]
            documents = self._pipeline.bulk_process(texts, processors=list(processors))
            if coreference:
                resolve(coreference, documents)
        except (AssertionError, IndexError, ValueError):  # a text's fault, unlike lack of memory
            return [self._parse([block])[0] for block in blocks] if len(blocks) > 1 else [None]
        return list(map(_annotation, documents, blocks))


def has_default_models(*, coreference: bool) -> bool:
    """Tell whether Stanza has downloaded its English models to this machine."""
    names = [*_required_processors(coreference=coreference), "ner"]
    return all(Path(DEFAULT_MODEL_DIR, "en", name).is_dir() for name in names)


def _required_processors(*, coreference: bool) -> list[str]:
    return [*_PROCESSORS, "coref"] if coreference else [*_PROCESSORS]


def _pipeline(settings: ParserSettings, processors: list[str]) -> stanza.Pipeline:
    load = partial(
        stanza.Pipeline,
        "en",
        model_dir=settings.model or None,
        download_method=None if settings.model else "reuse_resources",
        processors=",".join(processors),
        use_gpu=settings.gpu,
        coref_use_zeros=False,
        logging_level="ERROR",
    )
    try:
        return load()
    except OSError as error:
        # A file that the folder lacks raises FileNotFoundError, and transformers a plain OSError.
        if isinstance(error, FileNotFoundError) or not (settings.model and settings.coreference):
            raise
    _fetch_transformers(Path(settings.model))
    return load()


def _fetch_transformers(folder: Path) -> None:
    """Download the transformer under a folder's coreference model. `stanza.download` omits it."""
    for file in (folder / "en" / "coref").glob("*.pt"):
        name = torch.load(file, "cpu", weights_only=True)["config"]["bert_model"]
        try:
            load_bert(name)
        except OSError as error:
            raise ParserError(
                f"Stanza's coreference needs {name} from Hugging Face, which is neither cached nor "
                f"within reach. Run `hf download {name}` where it is, and copy the cache to this "
                "machine's HF_HOME."
            ) from error


def _annotation(document: Document, block: CleanText) -> Annotation:
    sentences = [
        _words(sentence, number, block) for number, sentence in enumerate(document.sentences)
    ]
    mentions = [
        (mention.sentence, mention.start_word, mention.end_word, chain.index)
        for chain in document.coref
        for mention in chain.mentions
    ]
    return block.annotation(sentences, mentions)


def _lists_ner(folder: Path, required: list[str]) -> bool:
    """Tell whether the folder has an NER model, and raise if it lacks a required one.

    Stanza itself would only warn about a missing processor, and skip it.
    """
    listed = json.loads((folder / "resources.json").read_text(encoding="utf-8")).get("en", {})
    if missing := [name for name in required if name not in listed]:
        raise ValueError(f"{folder} has no model for {', '.join(missing)}")
    return "ner" in listed and (folder / "en" / "ner").is_dir()


def _words(sentence: Sentence, number: int, block: CleanText) -> list[Word]:
    words = []
    for token in sentence.tokens:
        written = block.text[token.start_char : token.end_char]
        spans = word_spans(written, token.start_char, [word.text for word in token.words])
        for word, span in zip(token.words, spans, strict=True):
            start, end = block.source_span(*span)
            words.append(
                Word(
                    index=word.id - 1,
                    start=start,
                    end=end,
                    form=word.text,
                    lemma=word.lemma or word.text,
                    tag=word.upos or "X",
                    features=word.feats or "",
                    entity=(token.ner or "O").partition("-")[2],
                    relation=word.deprel or "dep",
                    sentence=number,
                )
            )
    link(words, (word.head - 1 for word in sentence.words))
    return words
