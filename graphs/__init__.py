"""Parse text into annotations, and build graphs from them. Only `__all__` is public."""

from graphs.alignment import AlignedGraph, align
from graphs.annotation import ANNOTATION_COLUMNS, ANNOTATION_VERSION, Annotation
from graphs.blocks import split_blocks
from graphs.cluster import Document, words_of
from graphs.parsers import Parser, ParserError, ParserSettings, load_parser, parse_documents
from graphs.semantic import GRAPH_VERSION, SemanticGraph, build_graph
from graphs.tree import Word

__all__ = [
    "Annotation",
    "Document",
    "Parser",
    "ParserError",
    "ParserSettings",
    "SemanticGraph",
    "Word",
    "build_graph",
    "load_parser",
    "parse_documents",
    "words_of",
]
