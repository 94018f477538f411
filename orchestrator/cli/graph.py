"""`bassline graph`: the graph of a text, to read before training on thousands like it."""

import json
import sys
from contextlib import closing
from enum import StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.errors import InputError, StageError

if TYPE_CHECKING:
    from graphs import Document


class Kind(StrEnum):
    SEMANTIC = auto()


class ParserName(StrEnum):
    SPACY = auto()
    STANZA = auto()
    CORENLP = auto()
    CONLLU = auto()


class Coref(StrEnum):
    SIEVE = auto()
    PARSER = auto()
    NONE = auto()


def graph(
    files: Annotated[list[Path], typer.Argument(help="Plain text; several files are one cluster.")],
    kind: Annotated[Kind, typer.Option(help="The kind of graph.")] = Kind.SEMANTIC,
    parser: Annotated[ParserName, typer.Option(help="Who parses the text.")] = ParserName.SPACY,
    model: Annotated[
        str, typer.Option(help="The parser's model, server URL or CoNLL-U file.")
    ] = "",
    coref: Annotated[Coref, typer.Option(help="Who resolves coreference.")] = Coref.SIEVE,
    merge_phrases: Annotated[bool, typer.Option(help="Merge coreferent and equal phrases.")] = True,
    html: Annotated[Path | None, typer.Option(help="Also write a page to this file.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Show the semantic graph of a text."""
    from graphs import build_graph
    from graphs.viewer import listing, page

    texts = [_read(file) for file in files]
    documents = _parse(files, texts, parser, model, coref)
    built = build_graph(documents, coref=coref, merge_phrases=merge_phrases)
    if html:
        try:
            html.write_text(page(built, texts, [file.name for file in files]), encoding="utf-8")
        except OSError as error:
            raise InputError(f"{html}: {error.strerror}. Give --html another path.") from error
        print(f"Wrote {html}", file=sys.stderr)
    print(json.dumps(built.to_json()) if as_json else listing(built))


def _read(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Give a plain text file.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{file}: byte {error.start} is not UTF-8. Save it as UTF-8.") from error


def _parse(
    files: list[Path], texts: list[str], name: ParserName, model: str, coref: Coref
) -> list["Document"]:
    from graphs import ParserError, ParserSettings, load_parser, parse_documents, split_blocks
    from orchestrator.downloads import spacy_model

    if name is ParserName.SPACY:
        model = spacy_model(model or "en_core_web_sm")
    try:
        with closing(load_parser(ParserSettings(name, model, coref is Coref.PARSER))) as parser:
            documents = parse_documents(parser, texts)
    except ParserError as error:
        raise InputError(str(error)) from error
    for file, document in zip(files, documents, strict=True):
        blocks = len(split_blocks(document.text))
        if failed := blocks - len(document.blocks):
            problem = f"{file}: {name} gave no parse for {failed} of {blocks} blocks"
            if failed == blocks:
                raise StageError(f"{problem}.")
            print(f"warning: {problem}, which have no nodes.", file=sys.stderr)
    return documents
