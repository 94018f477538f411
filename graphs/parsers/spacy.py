"""spaCy's English pipelines."""

from collections.abc import Sequence

import spacy
from spacy.tokens import Doc
from thinc.api import Model, NumpyOps

from graphs.annotation import Annotation
from graphs.parsers.cleaning import PARAGRAPH_BREAK, CleanText, clean
from graphs.parsers.clear_to_ud import convert
from graphs.parsers.interface import ParserError, ParserSettings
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
        try:
            self._nlp = spacy.load(model)
        except OSError as error:
            raise ParserError(
                f"spaCy cannot load the model {model}. Give a model's folder, or install one "
                "with `python -m spacy download en_core_web_sm`."
            ) from error
        if self._nlp.lang != "en" or not self._nlp.has_pipe("parser"):
            raise ParserError(f"{model} is no English dependency parser: use en_core_web_sm.")
        if not settings.gpu:
            _multiply_with_numpy(self._nlp)

    def parse(self, texts: Sequence[str]) -> list[Annotation | None]:
        # One block a call: a batch's shape moves the last bits of the scores, and so a few parses.
        return [self._parse(clean(text)) for text in texts]

    def close(self) -> None:
        pass

    def _parse(self, block: CleanText) -> Annotation:
        tokens, spans = self._tokenize(block)
        doc = self._nlp(tokens)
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


def _multiply_with_numpy(nlp: spacy.Language) -> None:
    """Switch to NumPy's BLAS, which parses a fifth quicker than the one that spaCy ships."""
    ops = NumpyOps(use_blis=False)
    for _, component in nlp.pipeline:
        if isinstance(model := getattr(component, "model", None), Model):
            for layer in model.walk():
                layer.ops = ops
