"""`bassline graph`: show the graph of one text, to check it before training on thousands."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from orchestrator.cli.options import AsJson, Split, TrustCode, Variant
from orchestrator.cli.outputs import OutputFile
from orchestrator.cli.piped import as_files
from orchestrator.config.schema import Coref, ParserName
from orchestrator.errors import InputError, StageError

if TYPE_CHECKING:
    from graphs import Document
    from orchestrator.components.builders import AnyGraph, GraphBuilder


def graph(
    files: Annotated[
        list[str],
        typer.Argument(
            help="Plain text, .conllu, a corpus, an experiment file, or what --json printed; "
            "several files are one cluster. After them, settings, as in columns.source=body.",
            metavar="FILE",
        ),
    ],
    kind: Annotated[
        Literal["semantic", "frames"], typer.Option(help="The kind of graph.", case_sensitive=False)
    ] = "semantic",
    builder: Annotated[
        str | None,
        typer.Option(help="sentences, your own as file.py:Name, or given for a corpus's."),
    ] = None,
    option: Annotated[
        list[str] | None, typer.Option(help="One of its options; repeat it.", metavar="NAME=VALUE")
    ] = None,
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
    variant: Variant = None,
    split: Split = None,
    trust_code: TrustCode = False,
    html: Annotated[
        Path | None, typer.Option(help="Also write a page to this file.", metavar="OUT")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the graph of a text. That is BASS's semantic graph, or DG-ABS's two frame graphs."""
    from orchestrator.cli import graph_inputs
    from orchestrator.cli.data_arguments import (
        check_prose,
        is_experiment_file,
        parse_data_arguments,
    )
    from orchestrator.components.builders import standalone_builder
    from orchestrator.config.keywords import experiment_with
    from orchestrator.config.reading import COMMAND_LINE, read_override

    if frame_model and kind != "frames":
        raise InputError("--frame-model is for frame graphs. Add --kind frames.")
    page = OutputFile(html, "--html") if html else None
    if page:
        page.check(files)
    if is_experiment_file(files[0]) and not any(a.startswith("format=") for a in files):
        flags = kind, builder, option, parser, parser_model, coref, merge_phrases
        if flags != ("semantic", None, None, "spacy", "", "sieve", True):
            raise InputError(
                f"{files[0]} says how its graphs are built. To change that, add its own keys, as "
                "in graph.coref=none."
            )
        shown = graph_inputs.experiment_graph(files, variant, split, example, trust_code=trust_code)
        return _show(*shown, page, as_json=as_json)
    if variant or split:
        raise InputError("--variant and --split are for an experiment file.")
    graph_settings: dict[str, object] = {
        "parser": parser,
        "parser_model": parser_model or None,
        "coref": coref,
        "merge_phrases": merge_phrases,
    }
    if frame_model:
        graph_settings |= {"frame_parser": "neural", "frame_model": frame_model}
    for override in option or []:
        for setting in read_override(override):
            graph_settings[f"options.{setting.name}"] = setting.value
    graph_settings["builder"] = builder
    data = parse_data_arguments(files)
    source = data.train.completed_by(data)
    check_prose(source)
    documents, given = None, None  # the parses or the graph, if the input brings them
    with as_files(source.path) as source.path:
        if graph_inputs.are_treebanks(source.path):
            titles, documents = graph_inputs.read_treebanks(source.path)
            if coref == "parser" and not _has_coreference(documents):
                raise InputError(f"{files[0]} has no Entity= coreference. Use --coref sieve.")
            texts = [document.text for document in documents]
            graph_settings |= {"parser": "conllu", "parser_model": Path(source.path[0]).absolute()}
        elif printed := graph_inputs.printed_graph(source):
            return _show(*printed, None, page, as_json=as_json)
        experiment = experiment_with(COMMAND_LINE, graph=graph_settings)
        graph_builder = standalone_builder(kind, experiment.graph)
        if graph_builder.reads_column:
            titles, texts, given = graph_inputs.read_given(source, example)
        elif documents is None:
            titles, texts = graph_inputs.read_texts(source, example)
    documents = documents or _parse(graph_builder, titles, texts)
    built = graph_builder.graph_of(documents, titles[0] if titles else "", given)
    return _show(built, texts, titles, page, as_json=as_json)


def _has_coreference(documents: list["Document"]) -> bool:
    return any(annotation.spans for document in documents for _, annotation in document.blocks)


def _show(
    built: "AnyGraph",
    texts: list[str],
    titles: list[str] | None,
    page: OutputFile | None,
    *,
    as_json: bool,
) -> None:
    from graphs import viewer

    if page:
        page.write(viewer.any_page(built, texts, titles).encode())
    print(json.dumps(built.to_json()) if as_json else viewer.any_listing(built))


def _parse(builder: "GraphBuilder", titles: list[str], texts: list[str]) -> list["Document"]:
    """Parse the texts. Some failed blocks give a warning, and a text with no parse an error."""
    from graphs import ParserError, split_blocks

    try:
        documents = builder.parse(texts, [len(text) for text in texts])
    except ParserError as error:
        raise StageError(str(error)) from error
    for title, document in zip(titles, documents, strict=True):
        blocks = len(split_blocks(document.text))
        if builder.parser and (failed := blocks - len(document.blocks)):
            parser = builder.parser.name
            problem = f"{title}: {parser} gave no parse for {failed} of {blocks} blocks"
            if failed == blocks:
                raise StageError(f"{problem}.")
            print(f"warning: {problem}, which have no nodes.", file=sys.stderr)
    return documents
