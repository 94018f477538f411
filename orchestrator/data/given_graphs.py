"""Read the graph that a corpus gives in a column beside an example's text."""

import ast
import json
from collections.abc import Callable, Mapping
from itertools import accumulate, pairwise
from typing import Any
from unicodedata import normalize

from graphs import SemanticGraph
from graphs.given import SHAPE, GraphError, read_graph, written_graph
from orchestrator.data.columns.column_names import listed
from orchestrator.data.rows import Row
from orchestrator.errors import InputError

DEFAULT_COLUMN = "graph"


def given_graph(row: Row, column: str) -> SemanticGraph:
    """Read a row's graph, with spans in the example's text. The row must have kept its fields."""
    about = f"{row.location}: the given graph of example {row.example.id!r}"
    if not (row.fields and row.choice and row.choice.graph):
        raise InputError(
            f"{about} is missing: no column is named {column}. {listed(row.fields or [])} "
            "Set data.columns.graph to the graphs'."
        )
    try:
        value = _parse_cell(row.fields[row.choice.graph])
        raw = _raw_documents(row, row.fields)
        try:
            return _remap_spans(read_graph(value, raw), raw, row.example.documents)
        except GraphError:
            # The spans of `bassline graph --json` count in the text after reading, not in the raw
            # text. Only its graphs have `phrases`.
            if raw == row.example.documents or '"phrases": [' not in json.dumps(value, default=str):
                raise
            return read_graph(value, row.example.documents)
    except GraphError as error:
        raise InputError(f"{about} is wrong: {error}.") from None


def _parse_cell(value: Any) -> Any:
    """Parse a cell of JSON, or of a dictionary as pandas prints it."""
    if value in (None, ""):
        raise GraphError('it is empty. For no graph, write {"nodes": [], "edges": []}')
    if not isinstance(value, str):
        return value
    for parse in json.loads, ast.literal_eval:
        try:
            return parse(value)
        except (ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            continue
    raise GraphError(f"it is not JSON of the form {SHAPE}")


def _raw_documents(row: Row, fields: Mapping[str, Any]) -> list[str]:
    """Find the documents as the file has them, unless reading has joined or split them."""
    documents = row.example.documents
    raw = []
    for column in row.choice.source if row.choice else []:
        cell = fields[column]
        raw += [text or "" for text in (cell if isinstance(cell, list) else [cell])]
    if not all(isinstance(text, str) for text in raw):
        return documents
    normalise = _normaliser(documents)
    as_read = [normalise(text.strip()) for text in raw if text.strip()]
    return raw if as_read == documents else documents


def _normaliser(documents: list[str]) -> Callable[[str], str]:
    """Reproduce what reading did to these texts: NFC and, for CSV, one form of line ending."""
    if any("\r" in document for document in documents):
        return lambda text: normalize("NFC", text)
    return lambda text: normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def _remap_spans(graph: SemanticGraph, raw: list[str], documents: list[str]) -> SemanticGraph:
    """Move a graph's spans from the raw texts to the documents as they were read.

    Reading drops empty documents, strips outer spaces and composes accents.
    """
    if raw == documents:
        return graph
    offsets: list[set[int]] = [set() for _ in raw]
    for node in graph.nodes:
        for phrase in node.phrases:
            offsets[phrase.document] |= {phrase.start, phrase.end}
    normalise = _normaliser(documents)
    new_offsets = [
        _remap_offsets(text, sorted(text_offsets), normalise)
        for text, text_offsets in zip(raw, offsets, strict=True)
    ]
    new_indices = [max(kept - 1, 0) for kept in accumulate(bool(text.strip()) for text in raw)]
    written = written_graph(graph)
    for node, entry in zip(graph.nodes, written["nodes"], strict=True):
        del entry["sentences"]  # they were counted in the raw texts
        entry["spans"] = [
            [new_indices[document], new_offsets[document][start], new_offsets[document][end]]
            for document, start, end, *_ in node.phrases
        ]
    return read_graph(written, documents)


def _remap_offsets(
    text: str, offsets: list[int], normalise: Callable[[str], str]
) -> dict[int, int]:
    """Map sorted offsets in a raw text to offsets in its stripped and normalised form."""
    stripped, indent = text.strip(), len(text) - len(text.lstrip())
    pieces = pairwise([0, *(max(offset - indent, 0) for offset in offsets)])
    ends = accumulate(len(normalise(stripped[start:end])) for start, end in pieces)
    length = len(normalise(stripped))
    return {offset: min(end, length) for offset, end in zip(offsets, ends, strict=True)}
