"""Arguments and options that several commands share."""

import math
from typing import Annotated

import typer

from orchestrator.components.text.rouge_protocols import ROUGE_PROTOCOLS as PROTOCOLS
from orchestrator.errors import InputError

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Results = Annotated[
    str, typer.Argument(help="An experiment's results: STORAGE/NAME.", metavar="DIR")
]
Storage = Annotated[str, typer.Argument(help="The experiments' storage.", metavar="STORAGE")]
TrustCode = Annotated[
    bool,
    typer.Option(
        "--trust-code",
        help="Let a model's folder run its code, and use the servers, paths and environment "
        "variables that it names.",
    ),
]
Protocol = Annotated[str, typer.Option(help=f"How ROUGE is computed: {', '.join(PROTOCOLS)}.")]
Split = Annotated[
    str | None, typer.Option(help="By default test. Or train, validation, or one of data.tests.")
]
Variant = Annotated[
    str | None, typer.Option(help="The variant whose graph it is, if not the experiment's first.")
]


def check_margin(margin: float | None) -> None:
    if margin is not None and not 0 < margin < math.inf:
        raise InputError(f"--margin must be above 0, but is {margin:g}.")
