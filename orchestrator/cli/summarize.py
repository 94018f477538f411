"""`summarize`."""

import io
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.options import AsJson
from orchestrator.cli.pages import PageFile
from orchestrator.errors import InputError

if TYPE_CHECKING:
    from orchestrator.corpora.example import Example

Files = Annotated[
    list[str] | None,
    typer.Argument(help="Texts or corpora; standard input if there are none.", metavar="FILE"),
]


def summarize(
    model: Annotated[Path, typer.Argument(help="A trial's model/ folder.", metavar="MODEL")],
    files: Files = None,
    cluster: Annotated[bool, typer.Option("--cluster", help="Write one summary of all.")] = False,
    explain: Annotated[
        Path | None,
        typer.Option(help="Write a page of the nodes that each word attended to.", metavar="OUT"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Summarise texts with a trained model. Needs neither Ray nor the store."""
    from orchestrator.corpora.example import Example
    from orchestrator.summarizer import Summarizer

    if out := explain and PageFile(explain, "--explain"):
        out.check(files or [])
    examples = _examples(files or ["-"])
    if cluster:
        examples = [Example("cluster", [text for e in examples for text in e.documents], [])]
    if explain and len(examples) > 1:
        raise InputError(f"--explain shows one text or cluster, and there are {len(examples)}.")
    summarizer = Summarizer.load(model)
    if out:
        summary, page = summarizer.explain(examples[0].documents)
        out.write(page)
        summaries = [summary]
    else:
        summaries = summarizer.summarize(example.documents for example in examples)
    if as_json:
        rows = [{"id": e.id, "summary": s} for e, s in zip(examples, summaries, strict=True)]
        print(json.dumps({"summaries": rows}, indent=2))
    else:
        print("\n".join(" ".join(summary.split()) for summary in summaries))


def _examples(files: list[str]) -> list["Example"]:
    from orchestrator.corpora.example import Example
    from orchestrator.corpora.inputs import read_inputs

    if files != ["-"]:
        return list(read_inputs(files))
    try:
        text = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig").read().strip()
    except UnicodeDecodeError as error:
        raise InputError(f"standard input: byte {error.start} is not UTF-8.") from None
    if not text:
        raise InputError("standard input is empty. Give a FILE, or pipe a text in.")
    return [Example("-", [text], [])]
