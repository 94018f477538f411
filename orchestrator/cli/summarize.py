"""`summarize`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.analysis.names import printable
from orchestrator.cli.options import AsJson, TrustCode
from orchestrator.cli.outputs import OutputFile
from orchestrator.cli.piped import STANDARD_INPUT, as_files
from orchestrator.errors import InputError

if TYPE_CHECKING:
    from graphs import SemanticGraph
    from orchestrator.corpora.example import Example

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
    from orchestrator.corpora.example import Example
    from orchestrator.inference.settings import SummarizerSettings
    from orchestrator.inference.summarizer import Summarizer

    if out := explain and OutputFile(explain, "--explain"):
        out.check(files or [])
    column = SummarizerSettings.read(model.expanduser().absolute()).graph_column
    examples, graphs = _examples(files or [], column)
    if cluster and graphs:
        raise InputError("--cluster cannot join given graphs. Give the cluster as one example.")
    if cluster:
        examples = [Example("cluster", [text for e in examples for text in e.documents], [])]
    if explain and len(examples) > 1:
        raise InputError(f"--explain shows one text or cluster, and there are {len(examples)}.")
    summarizer = Summarizer.load(model, trust_code=trust_code)
    if out:
        summary, page = summarizer.explain(examples[0].documents, graphs[0] if graphs else None)
        out.write(page)
        summaries = [summary]
    else:
        summaries = summarizer.summarize([own.documents for own in examples], graphs or None)
    cuts = [summarizer.truncation(example.documents) for example in examples]
    if shortened := [(own.id, cut) for own, cut in zip(examples, cuts, strict=True) if cut]:
        name, cut = shortened[0]
        count = f"{len(shortened):,} of {len(examples):,} sources are cut"
        first = f"{count}, first {name!r}. " * (len(examples) > 1)
        print(f"warning: {first}{cut}", file=sys.stderr)
    if as_json:
        rows = [
            {"id": example.id, "summary": summary} | ({"truncated": asdict(cut)} if cut else {})
            for example, summary, cut in zip(examples, summaries, cuts, strict=True)
        ]
        print(json.dumps({"summaries": rows}, indent=2))
    else:
        print("\n".join(" ".join(summary.split()) for summary in summaries))


def _examples(
    arguments: list[str], column: str | None
) -> tuple[list["Example"], list["SemanticGraph"]]:
    """Read the inputs and, if the model must be given them, their graphs."""
    from orchestrator.corpora.given_graphs import given_graph
    from orchestrator.corpora.inputs import input_rows
    from orchestrator.corpora.tally import Tally, skipped_rows
    from orchestrator.planning.given_data import given_source

    source, tally = given_source(arguments), Tally()
    with as_files(source.path or [STANDARD_INPUT]) as source.path:
        column = column and (source.columns.graph or column)
        rows = list(input_rows(source, tally, column))
        graphs = [given_graph(row, column) for row in rows if column]
    for note in [*tally.told(), *skipped_rows(tally.facts())]:
        print(f"warning: {printable(note)}", file=sys.stderr)
    return [row.example for row in rows], graphs
