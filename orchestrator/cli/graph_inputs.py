"""Read the input of `bassline graph`: texts, treebanks, a corpus's example or a graph's JSON.

This is apart from the command so that `bassline --help` does not import the readers.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from graphs import Document, ParserError, SemanticGraph
from orchestrator.components.builders import AnyGraph
from orchestrator.config.data import Source
from orchestrator.data.downloads import reuters
from orchestrator.data.example import Example
from orchestrator.data.files import file_names
from orchestrator.data.files.listing import find
from orchestrator.data.files.streams import head
from orchestrator.data.given_graphs import DEFAULT_COLUMN, given_graph
from orchestrator.data.input_texts import input_rows
from orchestrator.data.readers.detection import format_of
from orchestrator.data.readers.json import read_json
from orchestrator.data.records import Record, Unit
from orchestrator.data.rows import Row
from orchestrator.data.tally import Tally
from orchestrator.errors import InputError
from orchestrator.evaluation.labels import printable
from orchestrator.store.files import File

MAX_CHARACTERS = 500_000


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
        return from_json(first.fields, MAX_CHARACTERS)
    except ValueError as error:
        raise InputError(f"{file} is not a graph as `--json` prints it: {error}.") from None


def experiment_graph(
    arguments: list[str],
    variant: str | None,
    split: str | None,
    example_id: str | None,
    *,
    trust_code: bool,
) -> tuple[AnyGraph, list[str], list[str]]:
    """Build the graph that an experiment's model gets of an example, with its texts and titles."""
    from orchestrator.cli.data_arguments import split_key
    from orchestrator.study.graph_export import example_graph, graph_trial
    from orchestrator.study.load import load_study
    from orchestrator.study.plan import plan_without_cache

    study = load_study(Path(arguments[0]), arguments[1:])
    trial = graph_trial(plan_without_cache(study, trust_code=trust_code), variant)
    key = split_key(trial.data.encodings, split, arguments[0])
    example, graph = example_graph(trial, key, example_id)
    shown = f"This is the graph of {trial.cells[0].variant} for {example.id!r}, of data.{key}."
    print(printable(shown), file=sys.stderr)
    return graph, example.documents, [title for title, _ in _titled_documents(example)]


def are_treebanks(paths: list[str]) -> bool:
    treebanks = [path for path in paths if path.lower().endswith((".conllu", ".conllu.gz"))]
    if treebanks and len(treebanks) < len(paths):
        raise InputError(f"{treebanks[0]} is CoNLL-U among plain texts. Give files of one kind.")
    return bool(treebanks)


def read_treebanks(paths: list[str]) -> tuple[list[str], list[Document]]:
    """Read the title and the parse of each document in CoNLL-U files."""
    from graphs.parsers.treebank import read_treebank

    titles, documents, length = [], [], 0
    for file in map(Path, paths):
        try:
            for number, parsed in enumerate(read_treebank(file), 1):
                length += len(parsed.text)
                _check_length(file, length)
                titles.append(f"{file.name}, document {number}")
                documents.append(Document(parsed.text, [(0, parsed.annotation)], len(parsed.text)))
        except ParserError as error:
            raise InputError(str(error)) from error
    return titles, documents


def read_texts(source: Source, example: str | None) -> tuple[list[str], list[str]]:
    """Read the titles and texts of the cluster that all paths make."""
    titles, texts, length = [], [], 0
    for path in source.path:
        for title, text in _texts(replace(source, path=[path]), example):
            length += len(text)
            _check_length(path, length)
            titles.append(title)
            texts.append(text)
    return titles, texts


def _texts(source: Source, example_id: str | None) -> Iterator[tuple[str, str]]:
    (path,) = source.path
    if (file := _only_file(path)) and _is_one_text(file, source):
        # Unchanged, so that the graph's spans count the file's own characters.
        yield file.name, head(file, source.encoding, MAX_CHARACTERS + 1)
        return
    yield from _titled_documents(_find_row(source, example_id, None).example)


def read_given(
    source: Source, example_id: str | None
) -> tuple[list[str], list[str], SemanticGraph]:
    """Read the titles and texts of a corpus's example, and the graph beside them."""
    column = source.columns.graph or DEFAULT_COLUMN
    row = _find_row(source, example_id, column)
    titles = [title for title, _ in _titled_documents(row.example)]
    return titles, row.example.documents, given_graph(row, column)


def _find_row(source: Source, example_id: str | None, column: str | None) -> Row:
    """Find the row with this id or, without one, the first."""
    rows, path = input_rows(source, Tally(), column), source.path[0]
    row = next((row for row in rows if example_id in (None, row.example.id)), None)
    if not row:
        raise InputError(f"{path} has no example {example_id!r}. `bassline inspect` shows its ids.")
    if example_id is None and next(rows, None):
        first = f"This is {row.example.id!r}, the first of {path}."
        print(f"{first} --example names another.", file=sys.stderr)
    return row


def _titled_documents(example: Example) -> Iterator[tuple[str, str]]:
    is_cluster = len(example.documents) > 1
    for number, text in enumerate(example.documents, start=1):
        yield f"{example.id}, document {number}" if is_cluster else example.id, text


def _only_file(path: str) -> File | None:
    if path.startswith(reuters.SCHEME):
        return None
    listing = find(path)
    return None if listing.is_folder or len(listing.files) > 1 else listing.files[0]


def _is_one_text(file: File, source: Source) -> bool:
    """Tell whether a file is a single text, as opposed to a corpus."""
    if file_format := format_of(file, source):
        return file_format == "text"
    role, is_text = (
        file_names.role(file.name),
        file_names.suffix(file.name) in ("", *file_names.TEXT_SUFFIXES),
    )
    return is_text or role.is_target or not role.in_name  # but `test.source` has one on each line


def _check_length(file: object, length: int) -> None:
    if length > MAX_CHARACTERS:
        raise InputError(
            f"{file} takes the input past {MAX_CHARACTERS:,} characters. Give one document or "
            "one cluster; `bassline run` builds the graphs of a corpus."
        )
