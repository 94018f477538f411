"""`bassline fetch`: download a parser ahead of a run."""

import json
from typing import Annotated, Literal

import typer

from orchestrator.cli.options import AsJson


def fetch(
    name: Annotated[Literal["corenlp"], typer.Argument(help="What to get.", case_sensitive=False)],
    as_json: AsJson = False,
) -> None:
    """Download CoreNLP, and Java if this machine has none. Print CoreNLP's folder."""
    from orchestrator.components.parsers.corenlp_download import fetch_corenlp

    folder = str(fetch_corenlp())
    print(json.dumps({name: folder}) if as_json else folder)
