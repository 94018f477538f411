"""Text to annotations to graphs. The names outside `__all__` are for bassline's own use."""

from graphs.alignment import AlignedGraph, align
from graphs.annotation import ANNOTATION_COLUMNS, ANNOTATION_VERSION, Annotation
from graphs.blocks import split_blocks
from graphs.cluster import Document
from graphs.parsers import Parser, ParserError, ParserSettings, load_parser, parse_documents
from graphs.semantic import GRAPH_VERSION, SemanticGraph, build_graph

__all__ = [
    "Annotation",
    "Document",
    "Parser",
    "ParserError",
    "ParserSettings",
    "SemanticGraph",
    "build_graph",
    "load_parser",
    "parse_documents",
]
