"""Stanza's neural pipeline, with its coreference model if asked."""

import json
from collections.abc import Sequence
from pathlib import Path

import stanza
import torch
from stanza.models.common.doc import Sentence

from graphs.annotation import Annotation
from graphs.parsers.cleaning import CleanText, clean, word_spans
from graphs.parsers.interface import ParserError, ParserSettings
from graphs.tree import Word, link


class StanzaParser:
    def __init__(self, settings: ParserSettings) -> None:
        if settings.gpu and not torch.cuda.is_available():
            raise ParserError("Stanza finds no GPU. Install torch for CUDA, or parse on CPUs.")
        processors = ["tokenize", "pos", "lemma", "depparse", *["coref"] * settings.coreference]
        try:
            if not settings.model or _lists_ner(Path(settings.model), processors):
                processors.append("ner")
            self._pipeline = stanza.Pipeline(
                "en",
                model_dir=settings.model or None,
                download_method=None if settings.model else "reuse_resources",
                processors=",".join(processors),
                use_gpu=settings.gpu,
                coref_use_zeros=False,
                logging_level="ERROR",
            )
        except ImportError as error:
            raise ParserError(f"Stanza lacks a package ({error}): `pip install peft`.") from error
        except (OSError, ValueError) as error:
            folder = f", model_dir={settings.model!r}" if settings.model else ""
            raise ParserError(
                f"Stanza cannot load its English models ({error}). Fetch them with "
                f"`stanza.download('en', processors='{','.join(processors)}'{folder})`."
            ) from error

    def parse(self, texts: Sequence[str]) -> list[Annotation | None]:
        # One block a call: Stanza's bulk calls link mentions of different texts.
        return [self._parse(clean(text)) for text in texts]

    def close(self) -> None:
        pass

    def _parse(self, block: CleanText) -> Annotation | None:
        if not block.text:
            return Annotation.from_words([])
        try:
            document = self._pipeline(block.text)
        except (AssertionError, IndexError, ValueError):  # the text's fault, unlike lack of memory
            return None
        sentences = [_words(own, number, block) for number, own in enumerate(document.sentences)]
        mentions = [
            (mention.sentence, mention.start_word, mention.end_word, chain.index)
            for chain in document.coref
            for mention in chain.mentions
        ]
        return block.annotation(sentences, mentions)


def _lists_ner(folder: Path, required: list[str]) -> bool:
    """Tell whether the folder has NER, and require the rest: Stanza would only warn, and skip."""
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
