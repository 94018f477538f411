"""Parse with CoreNLP, as the BASS paper did: in a process started from a folder, or on a server."""

import logging
import re
from collections.abc import Sequence
from typing import Any

from graphs.annotation import Annotation
from graphs.parsers.cleaning import CleanText, clean
from graphs.parsers.corenlp_client import CoreNlpClient
from graphs.parsers.corenlp_process import CoreNlpProcess
from graphs.parsers.interface import BlockError, ParserSettings
from graphs.parsers.penn import universal_tag
from graphs.tree import Word, link

_ANNOTATORS = "tokenize,ssplit,pos,lemma,ner,depparse"
_PROPERTIES = {
    "ssplit.newlineIsSentenceBreak": "two",
    "ner.applyFineGrained": "false",
    "ner.useSUTime": "false",
    "outputFormat": "json",
    "output.prettyPrint": "false",
}
_ENTITIES = {"O": "", "ORGANIZATION": "ORG", "LOCATION": "LOC", "NUMBER": "CARDINAL"}
# Over a pipe, CoreNLP would take all the paragraphs from "<!--" or "<?" to ">" for one word.
_OPEN_DECLARATION = re.compile(r"<(?=[!?][A-Za-z-][^>\n]*\n\n[^>]+>)")


def is_url(model: str) -> bool:
    return model.startswith(("http://", "https://"))


class CoreNlpParser:
    def __init__(self, settings: ParserSettings, timeout: float = 60) -> None:
        """Start CoreNLP or connect to it. It may spend `timeout` seconds on one block."""
        annotators = f"{_ANNOTATORS},coref" if settings.coreference else _ANNOTATORS
        properties = {"annotators": annotators} | _PROPERTIES
        self._corenlp = (
            CoreNlpClient(settings.model, properties, timeout)
            if is_url(settings.model)
            else CoreNlpProcess(settings.model, properties, timeout, settings.java)
        )

    def parse(self, texts: Sequence[str]) -> list[Annotation | None]:
        return [self._parse(clean(text)) for text in texts]

    def close(self) -> None:
        self._corenlp.close()

    def _parse(self, block: CleanText) -> Annotation | None:
        if not block.text:
            return Annotation.from_words([])
        block = block.replaced((*m.span(), "< ") for m in _OPEN_DECLARATION.finditer(block.text))
        try:
            return _annotation(self._corenlp.annotate(block.text), block)
        except BlockError as error:
            logging.getLogger(__name__).warning(f"CoreNLP left a block unparsed: {error}")
            return None


def _annotation(document: dict[str, Any], block: CleanText) -> Annotation:
    """Read CoreNLP's JSON, which counts sentences and words from 1."""
    # CoreNLP counts UTF-16 units, two for each character past U+FFFF.
    spans = [
        block.source_span(offset, offset + 1)
        for offset, character in enumerate(block.text)
        for _ in range(2 if character > "\uffff" else 1)
    ]
    sentences = [
        _words(sentence, number, spans) for number, sentence in enumerate(document["sentences"])
    ]
    mentions = [
        (mention["sentNum"] - 1, mention["startIndex"] - 1, mention["endIndex"] - 1, int(label))
        for label, chain in document.get("corefs", {}).items()
        for mention in chain
    ]
    return block.annotation(sentences, mentions)


def _words(sentence: dict[str, Any], number: int, spans: list[tuple[int, int]]) -> list[Word]:
    arcs = {
        arc["dependent"] - 1: (arc["governor"] - 1, arc["dep"])
        for arc in sentence["basicDependencies"]
        if arc["governor"]
    }
    words, heads = [], []
    for index, token in enumerate(sentence["tokens"]):
        head, relation = arcs.get(index, (-1, "root"))
        tag, features = universal_tag(token["pos"], relation)
        heads.append(head)
        words.append(
            Word(
                index=index,
                start=spans[token["characterOffsetBegin"]][0],
                end=spans[token["characterOffsetEnd"] - 1][1],
                form=token["word"],
                lemma=token["lemma"],
                tag=tag,
                features=features,
                entity=_ENTITIES.get(token["ner"], token["ner"]),
                relation=relation,
                sentence=number,
            )
        )
    link(words, heads)
    return words
