"""`bassline inspect`: how a corpus is read, and how long its texts are."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from orchestrator.cli.options import AsJson
from orchestrator.evaluation.labels import printable

if TYPE_CHECKING:
    from rich.table import Table

_SHOWN_EXAMPLES, _SHOWN_TEXTS, _SHOWN_CHARACTERS = 2, 3, 200
_COLUMNS = {"p5": "5%", "p50": "Median", "p95": "95%", "p100": "Most", "mean": "Mean"}


def inspect(
    data: Annotated[
        list[str],
        typer.Argument(
            help="A file, glob, folder or URI, or an experiment file. After it, settings for "
            "reading it, as in columns.source=body.",
            metavar="DATA",
        ),
    ],
    as_json: AsJson = False,
) -> None:
    """Show how a corpus is read. Counts lengths, duplicates and overlaps."""
    from rich.console import Console

    from orchestrator.cli.data_arguments import inspected

    found = inspected(data)
    if as_json:
        print(json.dumps(found, indent=2))
        return
    console = Console(markup=False, highlight=False, emoji=False)
    for example in found["examples"][:_SHOWN_EXAMPLES]:
        console.print(_example(example), "")
    for name, split in found["splits"].items():
        counts = f"{split['count']:,} examples with {split['references']:,} references"
        console.print(f"{printable(name)}: {counts}, read as {split['format']}", style="bold")
        console.print(_lengths(split["lengths"]))
    for texts in ("sources", "summaries"):
        console.print(_truncation(texts, found["splits"]))
    for note in ["Tokens are estimated, for BART and RoBERTa.", *found["notes"]]:
        console.print(printable(note), style="dim", soft_wrap=True)
    for warning in found["warnings"]:
        console.print(f"warning: {printable(warning)}", style="yellow", soft_wrap=True)


def _example(example: dict[str, Any]) -> "Table":
    from rich.table import Column, Table

    table = Table.grid(Column(style="dim", no_wrap=True), Column(), padding=(0, 2))
    rows = [
        ("id", example["id"]),
        *_numbered("document", example["documents"]),
        *_numbered("summary", example["summaries"]),
    ]
    for label, text in rows:
        table.add_row(label, printable(text, _SHOWN_CHARACTERS))
    return table


def _numbered(label: str, texts: list[str]) -> Iterator[tuple[str, str]]:
    for number, text in enumerate(texts[:_SHOWN_TEXTS], start=1):
        yield f"{label} {number}/{len(texts)}" if len(texts) > 1 else label, text


def _lengths(lengths: dict[str, dict[str, float]]) -> "Table":
    rows = {
        name.replace("_", " "): [f"{own[key]:,.0f}" for key in _COLUMNS]
        for name, own in lengths.items()
    }
    return _table("", list(_COLUMNS.values()), rows)


def _truncation(texts: str, splits: dict[str, Any]) -> "Table":
    shares = {name: split["truncated"][texts] for name, split in splits.items()}
    rows = {name: [f"{share:.0%}" for share in own.values()] for name, own in shares.items()}
    lengths = [str(length) for length in next(iter(shares.values()))]
    return _table(f"{texts.capitalize()} cut at", lengths, rows)


def _table(corner: str, headings: list[str], rows: dict[str, list[str]]) -> "Table":
    from rich import box
    from rich.table import Column, Table

    columns = [Column(heading, justify="right", no_wrap=True) for heading in headings]
    table = Table(corner, *columns, box=box.SIMPLE_HEAD, show_edge=False, caption=" ")
    for name, cells in rows.items():
        table.add_row(printable(name), *cells)
    return table
