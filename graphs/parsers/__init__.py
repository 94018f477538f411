"""Four parsers behind one interface. Each library is imported only when chosen."""

from collections.abc import Sequence

from graphs.blocks import split_blocks
from graphs.cluster import Document
from graphs.parsers.interface import Parser, ParserError, ParserSettings


def load_parser(settings: ParserSettings) -> Parser:
    """Load the parser that the settings name. The caller closes it."""
    match settings.name:
        case "spacy":
            from graphs.parsers.spacy import SpacyParser

            return SpacyParser(settings)
        case "stanza":
            from graphs.parsers.stanza import StanzaParser

            return StanzaParser(settings)
        case "corenlp":
            from graphs.parsers.corenlp import CoreNlpParser

            return CoreNlpParser(settings)
        case "conllu":
            from graphs.parsers.conllu import ConlluParser

            return ConlluParser(settings)
    raise ParserError(f"Unknown parser {settings.name!r}: use spacy, stanza, corenlp or conllu.")


def parse_documents(
    parser: Parser, texts: str | Sequence[str], cuts: Sequence[int] | None = None
) -> list[Document]:
    """Parse texts into documents, leaving out the blocks that fail to parse.

    With `cuts`, text i is parsed only up to the character `cuts[i]`, and any further texts are
    dropped.
    """
    texts = [texts] if isinstance(texts, str) else list(texts)
    documents = []
    for text, cut in zip(texts, map(len, texts) if cuts is None else cuts, strict=False):
        spans = [(start, end) for start, end in split_blocks(text) if start < cut]
        parses = parser.parse([text[start:end] for start, end in spans])
        blocks = [(start, parse) for (start, _), parse in zip(spans, parses, strict=True) if parse]
        documents.append(Document(text, blocks, cut))
    return documents
