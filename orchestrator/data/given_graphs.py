"""The graph that a corpus gives beside an example's text."""

import ast
import json
from collections.abc import Callable, Mapping
from itertools import accumulate, pairwise
from typing import Any
from unicodedata import normalize

from graphs import SemanticGraph
from graphs.given import SHAPE, GraphError, read_graph
from orchestrator.data.column_names import listed
from orchestrator.data.rows import Row
from orchestrator.errors import InputError

DEFAULT_COLUMN = "graph"


def given_graph(row: Row, column: str) -> SemanticGraph:
    """Read the graph of a row that was read with this column, with spans in the example's text."""
    about = f"{row.place}: the given graph of example {row.example.id!r}"
    if not (row.fields and row.choice and row.choice.graph):
        raise InputError(
            f"{about} is missing: no column is named {column}. {listed(row.fields or [])} "
            "Set data.columns.graph to the graphs'."
        )
    try:
        value, raw = _parsed(row.fields[row.choice.graph]), _raw_documents(row, row.fields)
        try:
            return _moved(read_graph(value, raw), raw, row.example.documents)
        except GraphError:
            # `bassline graph --json` counts in the text as it is read, and its phrases show that.
            if raw == row.example.documents or '"phrases": [' not in json.dumps(value, default=str):
                raise
            return read_graph(value, row.example.documents)
    except GraphError as error:
        raise InputError(f"{about} is wrong: {error}.") from None


def _parsed(value: Any) -> Any:
    """Read a cell of JSON, or of a dictionary as pandas prints it."""
    if value in (None, ""):
        raise GraphError('it is empty. For no graph, write {"nodes": [], "edges": []}')
    for parse in (json.loads, ast.literal_eval) if isinstance(value, str) else (lambda own: own,):
        try:
            return parse(value)
        except (ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            continue
    raise GraphError(f"it is not JSON of the form {SHAPE}")


def _raw_documents(row: Row, fields: Mapping[str, Any]) -> list[str]:
    """Find the documents as the file has them, unless reading has joined or split them."""
    values = [fields[name] for name in (row.choice.source if row.choice else [])]
    raw = [text or "" for own in values for text in (own if isinstance(own, list) else [own])]
    if all(isinstance(text, str) for text in raw):
        tidied = _tidying(row.example.documents)
        kept = [tidied(text.strip()) for text in raw if text.strip()]
        return raw if kept == row.example.documents else row.example.documents
    return row.example.documents


def _tidying(documents: list[str]) -> Callable[[str], str]:
    """Give what reading did within these texts. That of CSV gives all line endings one form."""
    if any("\r" in own for own in documents):
        return lambda text: normalize("NFC", text)
    return lambda text: normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def _moved(graph: SemanticGraph, raw: list[str], documents: list[str]) -> SemanticGraph:
    """Follow reading, which drops empty documents and outer spaces, and composes accents."""
    if raw == documents:
        return graph
    marks: list[set[int]] = [set() for _ in raw]
    for phrase in (phrase for node in graph.nodes for phrase in node.phrases):
        marks[phrase.document] |= {phrase.start, phrase.end}
    places, tidied = [], _tidying(documents)
    for text, own in zip(raw, map(sorted, marks), strict=True):
        lead, bare = len(text) - len(text.lstrip()), text.strip()
        bounds = pairwise([0, *(max(mark - lead, 0) for mark in own)])
        lengths = accumulate(len(tidied(bare[start:end])) for start, end in bounds)
        most = len(tidied(bare))
        places.append({mark: min(n, most) for mark, n in zip(own, lengths, strict=True)})
    numbers = [count - 1 for count in accumulate(bool(text.strip()) for text in raw)]
    nodes = [
        {"type": node.type, "label": node.label}
        | {
            "spans": [
                [max(numbers[d], 0), places[d][start], places[d][end]]
                for d, start, end, *_ in node.phrases
            ]
        }
        for node in graph.nodes
    ]
    return read_graph({"nodes": nodes, "edges": graph.edges}, documents)
