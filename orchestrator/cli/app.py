"""The `bassline` program: its commands, and how errors become exit statuses."""

import sys

import typer

from orchestrator.cli import graph, rank, run, score, ui
from orchestrator.errors import InputError, StageError

app = typer.Typer(
    help="Find out whether a semantic graph helps a summariser on your data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(run.run)
app.command()(run.plan)
app.command()(run.report)
app.command()(ui.ui)
app.command()(graph.graph)
app.command()(score.score)
app.add_typer(rank.app, name="rank")


def main() -> None:
    try:
        app(prog_name="bassline")
    except (InputError, StageError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
