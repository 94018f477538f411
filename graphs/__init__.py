"""Text to annotations to graphs."""

from graphs.alignment import AlignedGraph, align
from graphs.annotation import ANNOTATION_COLUMNS, ANNOTATION_VERSION, Annotation
from graphs.blocks import split_blocks
from graphs.cluster import Document
from graphs.parsers import Parser, ParserError, ParserSettings, load_parser, parse_documents
from graphs.semantic import GRAPH_VERSION, SemanticGraph, build_graph

__all__ = [
    "ANNOTATION_COLUMNS",
    "ANNOTATION_VERSION",
    "GRAPH_VERSION",
    "AlignedGraph",
    "Annotation",
    "Document",
    "Parser",
    "ParserError",
    "ParserSettings",
    "SemanticGraph",
    "align",
    "build_graph",
    "load_parser",
    "parse_documents",
    "split_blocks",
]
