"""`bassline summarize`: print summaries as they are decoded, with progress on standard error."""

import json
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from functools import partial
from itertools import tee
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from orchestrator.cli.options import AsJson, TrustCode
from orchestrator.cli.outputs import OutputFile
from orchestrator.cli.piped import STANDARD_INPUT, as_files
from orchestrator.errors import InputError
from orchestrator.evaluation.labels import printable
from orchestrator.inference.summary import EMPTY_GRAPH, Summary, new_types_notice

if TYPE_CHECKING:
    from graphs import SemanticGraph
    from orchestrator.config.data import Source
    from orchestrator.data.tally import Tally
    from orchestrator.inference.summarizer import Summarizer

PROGRESS_SECONDS = 30
_DECODE_SETTING = re.compile(r"decode\.\w+=.*")

Files = Annotated[
    list[str] | None,
    typer.Argument(
        help="Texts or corpora; standard input if there are none. After them, settings for "
        "reading and decoding, as in columns.source=body or decode.beam_size=1.",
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
    from orchestrator.cli.data_arguments import check_prose, parse_source_arguments
    from orchestrator.config.reading import COMMAND_LINE
    from orchestrator.inference.settings import SummarizerSettings
    from orchestrator.inference.summarizer import Summarizer

    page = OutputFile(explain, "--explain") if explain else None
    if page:
        page.check(files or [])
    graph_column = SummarizerSettings.read(model.expanduser().absolute()).graph_column
    if cluster and graph_column:
        raise InputError("--cluster cannot join given graphs. Give the cluster as one example.")
    decoding = [argument for argument in files or [] if _DECODE_SETTING.fullmatch(argument)]
    source = parse_source_arguments([file for file in files or [] if file not in decoding])
    check_prose(source)
    with as_files(source.path or [STANDARD_INPUT]) as source.path:
        read = partial(_read_inputs, source, graph_column, cluster=cluster)
        total = _check_and_count(read)
        if page and total > 1:
            raise InputError(f"--explain shows one text or cluster, and there are {total}.")
        summarizer = Summarizer.load(model, trust_code=trust_code)
        changes = dict(argument.removeprefix("decode.").split("=", 1) for argument in decoding)
        summarizer.change_decoding(changes, COMMAND_LINE)
        if page:
            summaries: Iterable[_Output] = [_explain(summarizer, next(read()), page)]
        else:
            summaries = _stream(summarizer, read())
        _print_summaries(summaries, total, as_json=as_json)


class _Input(NamedTuple):
    id: str
    documents: list[str]
    graph: "SemanticGraph | None" = None  # only for a model that needs given graphs


class _Output(NamedTuple):
    id: str
    summary: Summary


def _read_inputs(
    source: "Source", column: str | None, tally: "Tally | None" = None, *, cluster: bool
) -> Iterator[_Input]:
    from orchestrator.data.given_graphs import given_graph
    from orchestrator.data.input_texts import input_rows
    from orchestrator.data.tally import Tally

    if column and source.columns.graph:
        column = source.columns.graph
    inputs = (
        _Input(row.example.id, row.example.documents, given_graph(row, column) if column else None)
        for row in input_rows(source, tally or Tally(), column)
    )
    return iter([_join_cluster(inputs)]) if cluster else inputs


def _join_cluster(inputs: Iterator[_Input]) -> _Input:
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


def _check_and_count(read: Callable[["Tally"], Iterator[_Input]]) -> int:
    """Read and count all inputs first, so that a bad row does not end hours of decoding."""
    from orchestrator.data.tally import Tally, skipped_rows

    tally = Tally()
    total = sum(1 for _ in read(tally))
    for note in [*tally.all_notes(), *skipped_rows(tally.metadata())]:
        print(f"warning: {printable(note)}", file=sys.stderr)
    return total


def _stream(summarizer: "Summarizer", inputs: Iterator[_Input]) -> Iterator[_Output]:
    # `tee` buffers what any copy has yet to read, so no copy is made that would go unread.
    graphs = None
    if summarizer.graph_column:
        inputs, for_graphs = tee(inputs)
        graphs = (example.graph for example in for_graphs)
    for_ids, for_texts = tee(inputs)
    summaries = summarizer.stream((example.documents for example in for_texts), graphs)
    for summary, example in zip(summaries, for_ids, strict=True):
        yield _Output(example.id, summary)


def _explain(summarizer: "Summarizer", example: _Input, page: OutputFile) -> _Output:
    summary, html = summarizer.summary_and_page(example.documents, example.graph)
    page.write(html.encode())
    return _Output(example.id, summary)


def _print_summaries(summaries: Iterable[_Output], total: int, *, as_json: bool) -> None:
    """Print each summary. If this is interrupted, the output so far is still well-formed."""
    done, warnings = 0, _Warnings()
    if as_json:
        _write('{\n  "summaries": [')
    try:
        for example_id, summary in _with_progress(summaries, total):
            if as_json:
                row = indent(json.dumps(_row(example_id, summary), indent=2), "    ")
                separator = ",\n" if done else "\n"
                _write(separator + row)
            else:
                _write(" ".join(summary.text.split()) + "\n")
            done += 1
            warnings.add(example_id, summary)
    finally:
        if as_json:
            incomplete = ',\n  "complete": false' if done < total else ""
            _write("\n  ]" + incomplete + "\n}\n")
        warnings.print(done)
        if done < total:
            print(f"Stopped after {done:,} of {total:,} summaries.", file=sys.stderr)


def _write(text: str) -> None:
    print(text, end="", flush=True)


def _row(example_id: str, summary: Summary) -> dict[str, Any]:
    row: dict[str, Any] = {"id": example_id, "summary": summary.text}
    if summary.truncation:
        row["truncated"] = asdict(summary.truncation)
    if summary.empty_graph:
        row["empty_graph"] = True
    if summary.new_types:
        row["new_types"] = summary.new_types
    return row


def _with_progress(summaries: Iterable[_Output], total: int) -> Iterator[_Output]:
    """Show a bar if it has the terminal to itself, and otherwise a line now and then."""
    if total > 1 and sys.stderr.isatty() and not sys.stdout.isatty():
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
            yield from bar.track(summaries, total, description="summarize")
        return
    printed_at = time.monotonic()
    for done, summary in enumerate(summaries, start=1):
        yield summary
        if done < total and time.monotonic() - printed_at >= PROGRESS_SECONDS:
            print(f"{time.strftime('%X')}  {done:,} of {total:,} summaries", file=sys.stderr)
            printed_at = time.monotonic()


class _Warnings:
    """Count each kind of warning, and keep its first case."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.first: dict[str, tuple[str, str]] = {}

    def add(self, example_id: str, summary: Summary) -> None:
        if summary.truncation:
            self._count("sources are cut", example_id, str(summary.truncation))
        if summary.empty_graph:
            self._count("graphs are empty", example_id, EMPTY_GRAPH)
        if summary.new_types:
            self._count("graphs have new types", example_id, new_types_notice(summary.new_types))

    def _count(self, kind: str, example_id: str, message: str) -> None:
        self.counts[kind] += 1
        self.first.setdefault(kind, (example_id, message))

    def print(self, total: int) -> None:
        for kind, (example_id, message) in self.first.items():
            count = f"{self.counts[kind]:,} of {total:,} {kind}, first {example_id!r}. "
            print(f"warning: {count if total > 1 else ''}{message}", file=sys.stderr)
