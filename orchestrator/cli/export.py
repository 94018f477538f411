"""`bassline export`: print a split as bassline reads it, for a system that runs elsewhere."""

import json
from typing import Annotated

import typer


def export(
    data: Annotated[
        list[str],
        typer.Argument(
            help="An experiment file, or any corpus. After it, its settings.", metavar="DATA"
        ),
    ],
    split: Annotated[
        str | None,
        typer.Option(help="By default test. Or train, validation, or one of data.tests."),
    ] = None,
) -> None:
    """Print a split's examples as JSON Lines, each with its id, documents and summaries."""
    from orchestrator.cli.data_arguments import read_requested_split

    for example in read_requested_split(data, split):
        print(json.dumps(example.to_json()))
