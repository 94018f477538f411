"""Parse with spaCy's English pipelines."""

from collections.abc import Sequence

import spacy
from spacy.tokens import Doc

from graphs.annotation import Annotation
from graphs.parsers.cleaning import PARAGRAPH_BREAK, CleanText, clean
from graphs.parsers.clear_to_ud import convert
from graphs.parsers.downloaded import spacy_folder
from graphs.parsers.interface import ParserError, ParserSettings
from graphs.parsers.spacy_cpu import CpuPipeline
from graphs.tree import Word, link


class SpacyParser:
    def __init__(self, settings: ParserSettings) -> None:
        if settings.coreference:
            raise ParserError(
                "spaCy has no coreference of its own. Set graph.coref to sieve, or graph.parser "
                "to stanza, corenlp or conllu."
            )
        if settings.gpu and not spacy.prefer_gpu():
            raise ParserError("spaCy finds no GPU. Install `spacy[cuda12x]`, or parse on CPUs.")
        model = settings.model or "en_core_web_sm"
        is_downloaded = not spacy.util.is_package(model) and spacy_folder(model).is_dir()
        try:
            self._nlp = spacy.load(spacy_folder(model) if is_downloaded else model)
        except OSError as error:
            raise ParserError(
                f"spaCy cannot load the model {model}. Give a model's folder, or install one "
                "with `python -m spacy download en_core_web_sm`."
            ) from error
        if self._nlp.lang != "en" or not self._nlp.has_pipe("parser"):
            raise ParserError(f"{model} is no English dependency parser: use en_core_web_sm.")
        self._pipeline = None if settings.gpu else CpuPipeline(self._nlp)

    def parse(self, texts: Sequence[str]) -> list[Annotation | None]:
        blocks = [self._tokenize(clean(text)) for text in texts]
        docs = [doc for doc, _ in blocks]
        parsed = self._pipeline(docs) if self._pipeline else map(self._nlp, docs)
        return [_annotation(doc, spans) for doc, (_, spans) in zip(parsed, blocks, strict=True)]

    def close(self) -> None:
        pass

    def _tokenize(self, block: CleanText) -> tuple[Doc, list[tuple[int, int]]]:
        """Make tokens without white space, and their spans. Each paragraph opens a sentence."""
        tokens = [token for token in self._nlp.make_doc(block.text) if not token.is_space]
        doc = Doc(
            self._nlp.vocab,
            words=[token.text for token in tokens],
            spaces=[block.text.startswith((" ", "\n"), token.idx + len(token)) for token in tokens],
        )
        for token, original in zip(doc, tokens, strict=True):
            token.norm_ = original.norm_
            if block.text.endswith(PARAGRAPH_BREAK, 0, original.idx):
                token.is_sent_start = True
        return doc, [block.source_span(token.idx, token.idx + len(token)) for token in tokens]


def _annotation(doc: Doc, spans: list[tuple[int, int]]) -> Annotation:
    words = [
        Word(
            index=token.i,
            start=spans[token.i][0],
            end=spans[token.i][1],
            form=token.text,
            lemma=token.lemma_,
            tag=token.pos_,
            features=str(token.morph),
            entity=token.ent_type_,
            relation=token.dep_,
            sentence=number,
        )
        for number, sentence in enumerate(doc.sents)
        for token in sentence
    ]
    link(words, (-1 if token.head.i == token.i else token.head.i for token in doc))
    convert(words)
    return Annotation.from_words(words)
