"""What `bassline graph` is given: texts, treebanks, an example of a corpus, or a graph's JSON."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from graphs import Document, ParserError, SemanticGraph
from orchestrator.components.builders import AnyGraph
from orchestrator.config.data import Source
from orchestrator.data import names, reuters
from orchestrator.data.example import Example
from orchestrator.data.finding import find
from orchestrator.data.given_graphs import DEFAULT_COLUMN, given_graph
from orchestrator.data.inputs import input_rows
from orchestrator.data.readers.json import read_json
from orchestrator.data.records import Record, Unit
from orchestrator.data.rows import Row
from orchestrator.data.streams import head
from orchestrator.data.tally import Tally
from orchestrator.data.units import format_of
from orchestrator.errors import InputError
from orchestrator.store.files import File

MOST_CHARACTERS = 500_000


def printed_graph(source: Source) -> tuple[AnyGraph, list[str]] | None:
    """Read the graph and its documents, if the one file is what `--json` printed."""
    from graphs.viewer.printed import from_json

    file = _only_file(source.path[0])
    if len(source.path) > 1 or not file or format_of(file, source) != "json":
        return None
    first = next(read_json(Unit("json", file), source), None)
    if not isinstance(first, Record) or not first.fields.keys() >= {"nodes", "edges"}:
        return None
    try:
        return from_json(first.fields, MOST_CHARACTERS)
    except ValueError as error:
        raise InputError(f"{file} is not a graph as `--json` prints it: {error}.") from None


def are_treebanks(paths: list[str]) -> bool:
    treebanks = [path for path in paths if path.lower().endswith((".conllu", ".conllu.gz"))]
    if treebanks and len(treebanks) < len(paths):
        raise InputError(f"{treebanks[0]} is CoNLL-U among plain texts. Give files of one kind.")
    return bool(treebanks)


def read_treebanks(paths: list[str]) -> tuple[list[str], list[Document]]:
    from graphs.parsers.treebank import read_treebank

    titles, documents, length = [], [], 0
    for file in map(Path, paths):
        try:
            for number, read in enumerate(read_treebank(file), 1):
                _check_length(file, length := length + len(read.text))
                titles.append(f"{file.name}, document {number}")
                documents.append(Document(read.text, [(0, read.annotation)], len(read.text)))
        except ParserError as error:
            raise InputError(str(error)) from error
    return titles, documents


def read_texts(source: Source, example: str | None) -> tuple[list[str], list[str]]:
    """Read the titles and texts of the cluster that all paths make."""
    titles, texts, length = [], [], 0
    for path in source.path:
        for title, text in _texts(replace(source, path=[path]), example):
            _check_length(path, length := length + len(text))
            titles.append(title)
            texts.append(text)
    return titles, texts


def _texts(source: Source, wanted: str | None) -> Iterator[tuple[str, str]]:
    (path,) = source.path
    if (file := _only_file(path)) and _is_one_text(file, source):
        # As it is, so that the graph's spans count the file's own characters.
        yield file.name, head(file, source.encoding, MOST_CHARACTERS + 1)
        return
    yield from _titled(_chosen(source, wanted, None).example)


def read_given(source: Source, wanted: str | None) -> tuple[list[str], list[str], SemanticGraph]:
    """Read the titles and texts of a corpus's example, and the graph beside them."""
    row = _chosen(source, wanted, column := source.columns.graph or DEFAULT_COLUMN)
    titles = [title for title, _ in _titled(row.example)]
    return titles, row.example.documents, given_graph(row, column)


def _chosen(source: Source, wanted: str | None, column: str | None) -> Row:
    rows, path = input_rows(source, Tally(), column), source.path[0]
    if not (row := next((own for own in rows if wanted in (None, own.example.id)), None)):
        raise InputError(f"{path} has no example {wanted!r}. `bassline inspect` shows its ids.")
    if wanted is None and next(rows, None):
        first = f"This is {row.example.id!r}, the first of {path}."
        print(f"{first} --example names another.", file=sys.stderr)
    return row


def _titled(example: Example) -> Iterator[tuple[str, str]]:
    for number, text in enumerate(example.documents, start=1):
        yield f"{example.id}, document {number}" if example.documents[1:] else example.id, text


def _only_file(path: str) -> File | None:
    if path.startswith(reuters.SCHEME):
        return None
    listing = find(path)
    return None if listing.is_folder or listing.files[1:] else listing.files[0]


def _is_one_text(file: File, source: Source) -> bool:
    if format := format_of(file, source):
        return format == "text"
    role, is_text = names.role(file.name), names.suffix(file.name) in ("", *names.TEXT_SUFFIXES)
    return is_text or role.is_target or not role.in_name  # but `test.source` has one on each line


def _check_length(file: object, length: int) -> None:
    if length > MOST_CHARACTERS:
        raise InputError(
            f"{file} takes the input past {MOST_CHARACTERS:,} characters. Give one document or "
            "one cluster; `bassline run` builds the graphs of a corpus."
        )
