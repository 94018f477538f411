"""`summarize`."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from orchestrator.cli.options import AsJson, TrustCode
from orchestrator.cli.outputs import OutputFile
from orchestrator.cli.piped import STANDARD_INPUT, as_files
from orchestrator.cli.summary_output import print_summaries
from orchestrator.errors import InputError
from orchestrator.evaluation.labels import printable

if TYPE_CHECKING:
    from graphs import SemanticGraph
    from orchestrator.config.data import Source
    from orchestrator.data.tally import Tally
    from orchestrator.inference.summarizer import Summarizer
    from orchestrator.inference.summary import Summary

Files = Annotated[
    list[str] | None,
    typer.Argument(
        help="Texts or corpora; standard input if there are none. After them, settings for "
        "reading, as in columns.source=body.",
        metavar="FILE",
    ),
]


def summarize(
    model: Annotated[Path, typer.Argument(help="A trial's model/ folder.", metavar="MODEL")],
    files: Files = None,
    cluster: Annotated[bool, typer.Option("--cluster", help="Write one summary of all.")] = False,
    explain: Annotated[
        Path | None,
        typer.Option(help="Write a page of the nodes that each word attended to.", metavar="OUT"),
    ] = None,
    trust_code: TrustCode = False,
    as_json: AsJson = False,
) -> None:
    """Summarise texts with a trained model. Needs neither Ray nor the store."""
    from orchestrator.cli.data_arguments import given_source
    from orchestrator.cli.prose import check_prose
    from orchestrator.inference.settings import SummarizerSettings
    from orchestrator.inference.summarizer import Summarizer

    if out := explain and OutputFile(explain, "--explain"):
        out.check(files or [])
    column = SummarizerSettings.read(model.expanduser().absolute()).graph_column
    if cluster and column:
        raise InputError("--cluster cannot join given graphs. Give the cluster as one example.")
    check_prose(source := given_source(files or []))
    with as_files(source.path or [STANDARD_INPUT]) as source.path:
        read = partial(_inputs, source, column, cluster=cluster)
        total = _check(read)
        if out and total > 1:
            raise InputError(f"--explain shows one text or cluster, and there are {total}.")
        summarizer = Summarizer.load(model, trust_code=trust_code)
        summaries = _explained(summarizer, read(), out) if out else _streamed(summarizer, read())
        print_summaries(summaries, total, as_json=as_json)


class _Input(NamedTuple):
    id: str
    documents: list[str]
    graph: "SemanticGraph | None" = None  # if the model must be given it


def _inputs(
    source: "Source", column: str | None, tally: "Tally | None" = None, *, cluster: bool
) -> Iterator[_Input]:
    from orchestrator.data.given_graphs import given_graph
    from orchestrator.data.inputs import input_rows
    from orchestrator.data.tally import Tally

    column = column and (source.columns.graph or column)
    inputs = (
        _Input(row.example.id, row.example.documents, given_graph(row, column) if column else None)
        for row in input_rows(source, tally or Tally(), column)
    )
    return iter([_joined(inputs)]) if cluster else inputs


def _joined(inputs: Iterator[_Input]) -> _Input:
    from orchestrator.data.records import MAX_RECORD_CHARACTERS

    documents, characters = [], 0
    for _, texts, _ in inputs:
        documents += texts
        characters += sum(map(len, texts))
        if characters > MAX_RECORD_CHARACTERS:
            raise InputError(
                f"--cluster joins at most {MAX_RECORD_CHARACTERS:,} characters. Give fewer texts, "
                "or leave the flag out for a summary of each."
            )
    return _Input("cluster", documents)


def _check(read: Callable[["Tally"], Iterator[_Input]]) -> int:
    """Read and count all inputs first, so that a bad row does not end hours of decoding."""
    from orchestrator.data.tally import Tally, skipped_rows

    tally = Tally()
    total = sum(1 for _ in read(tally))
    for note in [*tally.told(), *skipped_rows(tally.facts())]:
        print(f"warning: {printable(note)}", file=sys.stderr)
    return total


def _streamed(
    summarizer: "Summarizer", inputs: Iterator[_Input]
) -> Iterator[tuple[str, "Summary"]]:
    named, *copies = tee(inputs, 3 if summarizer.graph_column else 2)
    texts = (example.documents for example in copies[0])
    graphs = (example.graph for example in copies[1]) if summarizer.graph_column else None
    summaries = summarizer.stream(texts, graphs)
    return ((example.id, summary) for summary, example in zip(summaries, named, strict=True))


def _explained(
    summarizer: "Summarizer", inputs: Iterator[_Input], out: OutputFile
) -> Iterator[tuple[str, "Summary"]]:
    example = next(inputs)
    summary, page = summarizer.summary_and_page(example.documents, example.graph)
    out.write(page)
    return iter([(example.id, summary)])
