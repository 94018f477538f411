"""`bassline graph`: the graph of a text, to read before training on thousands like it."""

import json
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from orchestrator.cli.options import AsJson
from orchestrator.cli.pages import PageFile
from orchestrator.cli.piped import as_files
from orchestrator.config.schema import Coref, ParserName
from orchestrator.errors import InputError, StageError

if TYPE_CHECKING:
    from graphs import Document, SemanticGraph
    from graphs.frames import FrameGraph


def graph(
    files: Annotated[
        list[str],
        typer.Argument(
            help="Plain text, .conllu, a corpus, or what --json printed; several files are one "
            "cluster. After them, settings for reading, as in columns.source=body.",
            metavar="FILE",
        ),
    ],
    kind: Annotated[
        Literal["semantic", "frames"], typer.Option(help="The kind of graph.", case_sensitive=False)
    ] = "semantic",
    parser: Annotated[
        ParserName, typer.Option(help="Who parses plain text.", case_sensitive=False)
    ] = "spacy",
    parser_model: Annotated[
        str, typer.Option(help="The parser's model, server URL or CoNLL-U file.")
    ] = "",
    coref: Annotated[
        Coref, typer.Option(help="Who resolves coreference.", case_sensitive=False)
    ] = "sieve",
    merge_phrases: Annotated[bool, typer.Option(help="Merge coreferent and equal phrases.")] = True,
    frame_model: Annotated[
        str, typer.Option(help="A trained frame tagger's folder, in place of the lexicon parser.")
    ] = "",
    example: Annotated[
        str | None,
        typer.Option(help="The id of a corpus's example, if not the first.", metavar="ID"),
    ] = None,
    html: Annotated[
        Path | None, typer.Option(help="Also write a page to this file.", metavar="OUT")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the graph of a text. That is BASS's semantic graph, or DG-ABS's two frame graphs."""
    from graphs import build_graph
    from orchestrator.cli import graph_inputs
    from orchestrator.planning.given_data import given_data

    if frame_model and kind != "frames":
        raise InputError("--frame-model is for frame graphs. Add --kind frames.")
    if out := PageFile(html, "--html") if html else None:
        out.check(files)
    data = given_data(files)
    source = data.train.completed_by(data)
    with as_files(source.path) as source.path:
        if graph_inputs.are_treebanks(source.path):
            titles, documents = graph_inputs.read_treebanks(source.path)
            if coref == "parser" and not any(own.spans for d in documents for _, own in d.blocks):
                raise InputError(f"{files[0]} has no Entity= coreference. Use --coref sieve.")
        elif printed := graph_inputs.printed_graph(source):
            titles = [f"Document {number}" for number in range(1, len(printed[1]) + 1)]
            return _show(*printed, titles, out, as_json=as_json)
        else:
            titles, texts = graph_inputs.read_texts(source, example)
            documents = _parse(titles, texts, parser, parser_model, coref)
    built = (
        _frame_graph(documents, frame_model)
        if kind == "frames"
        else build_graph(documents, coref=coref, merge_phrases=merge_phrases)
    )
    return _show(built, [document.text for document in documents], titles, out, as_json=as_json)


def _show(
    built: "SemanticGraph | FrameGraph",
    texts: list[str],
    titles: list[str],
    out: PageFile | None,
    *,
    as_json: bool,
) -> None:
    from graphs import SemanticGraph, viewer

    if isinstance(built, SemanticGraph):
        page, listing = partial(viewer.page, built, texts), partial(viewer.listing, built)
    else:
        page, listing = partial(viewer.frame_page, built), partial(viewer.frame_listing, built)
    if out:
        out.write(page(titles))
    print(json.dumps(built.to_json()) if as_json else listing())


def _frame_graph(documents: list["Document"], model: str) -> "FrameGraph":
    from graphs.frames import build_frame_graph
    from orchestrator.components.builders import frames_of
    from orchestrator.resources.frames import framenet, load_frame_parser

    return build_frame_graph(documents, frames_of(documents, load_frame_parser(model)), framenet())


def _parse(
    titles: list[str], texts: list[str], name: ParserName, model: str, coref: Coref
) -> list["Document"]:
    from graphs import ParserError, parse_documents, split_blocks
    from orchestrator.resources.parsers import open_parser

    with closing(open_parser(name, model, coref == "parser")) as parser:
        try:
            documents = parse_documents(parser, texts)
        except ParserError as error:
            raise StageError(str(error)) from error
    for title, document in zip(titles, documents, strict=True):
        blocks = len(split_blocks(document.text))
        if failed := blocks - len(document.blocks):
            problem = f"{title}: {name} gave no parse for {failed} of {blocks} blocks"
            if failed == blocks:
                raise StageError(f"{problem}.")
            print(f"warning: {problem}, which have no nodes.", file=sys.stderr)
    return documents
