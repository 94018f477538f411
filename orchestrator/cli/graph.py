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
from orchestrator.config.schema import Coref, ParserName
from orchestrator.errors import InputError, StageError

if TYPE_CHECKING:
    from graphs import Document
    from graphs.frames import FrameGraph

MOST_CHARACTERS = 500_000


def graph(
    files: Annotated[
        list[Path],
        typer.Argument(
            help="Plain text or .conllu; several files are one cluster.", metavar="FILE"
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
    html: Annotated[
        Path | None, typer.Option(help="Also write a page to this file.", metavar="OUT")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the graph of a text. That is BASS's semantic graph, or DG-ABS's two frame graphs."""
    from graphs import build_graph, viewer

    if frame_model and kind != "frames":
        raise InputError("--frame-model is for frame graphs. Add --kind frames.")
    if out := html and PageFile(html, "--html"):
        out.check(files)
    if all(map(_is_treebank, files)):
        titles, documents = _read_treebanks(files, coref)
    else:
        titles, documents = (
            [file.name for file in files],
            _parse(files, parser, parser_model, coref),
        )
    if kind == "frames":
        frames = _frame_graph(documents, frame_model)
        show = frames.to_json if as_json else partial(viewer.frame_listing, frames)
        page = partial(viewer.frame_page, frames, titles)
    else:
        built = build_graph(documents, coref=coref, merge_phrases=merge_phrases)
        show = built.to_json if as_json else partial(viewer.listing, built)
        page = partial(viewer.page, built, [document.text for document in documents], titles)
    if out:
        out.write(page())
    print(json.dumps(show()) if as_json else show())


def _frame_graph(documents: list["Document"], model: str) -> "FrameGraph":
    from graphs.frames import build_frame_graph
    from orchestrator.frames import framenet, load_frame_parser
    from orchestrator.recipes import frames_of

    return build_frame_graph(documents, frames_of(documents, load_frame_parser(model)), framenet())


def _is_treebank(file: Path) -> bool:
    return file.name.lower().endswith((".conllu", ".conllu.gz"))


def _read_treebanks(files: list[Path], coref: Coref) -> tuple[list[str], list["Document"]]:
    from graphs import Document, ParserError
    from graphs.parsers.treebank import read_treebank

    titles, documents, length = [], [], 0
    for file in files:
        try:
            for number, read in enumerate(read_treebank(file), 1):
                _check_length(file, length := length + len(read.text))
                titles.append(f"{file.name}, document {number}")
                documents.append(Document(read.text, [(0, read.annotation)], len(read.text)))
        except ParserError as error:
            raise InputError(str(error)) from error
    if coref == "parser" and not any(block.spans for d in documents for _, block in d.blocks):
        raise InputError(f"{files[0]} has no Entity= coreference. Use --coref sieve.")
    return titles, documents


def _read_texts(files: list[Path]) -> list[str]:
    texts, length = [], 0
    for file in files:
        if _is_treebank(file):
            raise InputError(f"{file} is CoNLL-U among plain texts. Give files of one kind.")
        try:
            with file.open(encoding="utf-8-sig") as opened:
                texts.append(opened.read(MOST_CHARACTERS + 1))
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}. Give a plain text file.") from error
        except UnicodeDecodeError as error:
            raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
        _check_length(file, length := length + len(texts[-1]))
    return texts


def _check_length(file: Path, length: int) -> None:
    if length > MOST_CHARACTERS:
        raise InputError(
            f"{file} takes the input past {MOST_CHARACTERS:,} characters. Give one document or "
            "one cluster; `bassline run` builds the graphs of a corpus."
        )


def _parse(files: list[Path], name: ParserName, model: str, coref: Coref) -> list["Document"]:
    from graphs import ParserError, parse_documents, split_blocks
    from orchestrator.parsers import open_parser

    texts = _read_texts(files)
    with closing(open_parser(name, model, coref == "parser")) as parser:
        try:
            documents = parse_documents(parser, texts)
        except ParserError as error:
            raise StageError(str(error)) from error
    for file, document in zip(files, documents, strict=True):
        blocks = len(split_blocks(document.text))
        if failed := blocks - len(document.blocks):
            problem = f"{file}: {name} gave no parse for {failed} of {blocks} blocks"
            if failed == blocks:
                raise StageError(f"{problem}.")
            print(f"warning: {problem}, which have no nodes.", file=sys.stderr)
    return documents
