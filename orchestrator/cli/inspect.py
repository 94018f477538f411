"""`bassline inspect`: show how a corpus is read, and how long its texts are."""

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

    from orchestrator.cli.data_arguments import survey_arguments

    survey = survey_arguments(data)
    if as_json:
        print(json.dumps(survey, indent=2))
        return
    console = Console(markup=False, highlight=False, emoji=False)
    for example in survey["examples"][:_SHOWN_EXAMPLES]:
        console.print(_example_table(example), "")
    for name, split in survey["splits"].items():
        counts = f"{split['count']:,} examples with {split['references']:,} references"
        console.print(f"{printable(name)}: {counts}, read as {split['format']}", style="bold")
        console.print(_lengths_table(split["lengths"]))
    for side in ("sources", "summaries"):
        console.print(_truncation_table(side, survey["splits"]))
    for note in ["Tokens are estimated, for BART and RoBERTa.", *survey["notes"]]:
        console.print(printable(note), style="dim", soft_wrap=True)
    for warning in survey["warnings"]:
        console.print(f"warning: {printable(warning)}", style="yellow", soft_wrap=True)


def _example_table(example: dict[str, Any]) -> "Table":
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


def _lengths_table(lengths: dict[str, dict[str, float]]) -> "Table":
    rows = {
        name.replace("_", " "): [f"{statistics[key]:,.0f}" for key in _COLUMNS]
        for name, statistics in lengths.items()
    }
    return _table("", list(_COLUMNS.values()), rows)


def _truncation_table(side: str, splits: dict[str, Any]) -> "Table":
    shares = {name: split["truncated"][side] for name, split in splits.items()}
    rows = {
        name: [f"{share:.0%}" for share in by_length.values()] for name, by_length in shares.items()
    }
    lengths = [str(length) for length in next(iter(shares.values()))]
    return _table(f"{side.capitalize()} cut at", lengths, rows)


def _table(corner: str, headings: list[str], rows: dict[str, list[str]]) -> "Table":
    from rich import box
    from rich.table import Column, Table

    columns = [Column(heading, justify="right", no_wrap=True) for heading in headings]
    table = Table(corner, *columns, box=box.SIMPLE_HEAD, show_edge=False, caption=" ")
    for name, cells in rows.items():
        table.add_row(printable(name), *cells)
    return table
