"""The `bassline` program: its commands, and how errors become exit statuses."""

import io
import logging
import os
import signal
import sys

import typer

from orchestrator.cli import (
    archive,
    cache,
    compare,
    doctor,
    export,
    fetch,
    frames,
    graph,
    init,
    inspect,
    rank,
    run,
    score,
    status,
    summarize,
    ui,
    verdict,
)
from orchestrator.errors import InputError, StageError
from orchestrator.machine.openmp import share_cores
from orchestrator.machine.processes import reduce_gc
from orchestrator.platforms import check_platform

app = typer.Typer(
    help="Find out whether a semantic graph helps a summariser on your data.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(inspect.inspect)
app.command()(init.init)
app.command()(graph.graph)
app.command()(run.plan)
app.command()(doctor.doctor)
app.command()(run.run)
app.command()(status.status)
app.command()(run.report)
app.command()(compare.compare)
app.command()(ui.ui)
app.command()(summarize.summarize)
app.command()(score.score)
app.command()(verdict.verdict)
app.command()(archive.archive)
app.command()(archive.recompute)
app.command()(export.export)
app.command()(cache.cache)
app.command()(fetch.fetch)
app.add_typer(frames.app, name="frames")
app.add_typer(rank.app, name="rank")


def main() -> None:
    """Set up signals, logging and encodings, and run the command."""
    check_platform()
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        # In such a locale Python cannot name a file `résumé`, and nor could Ray's workers.
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONUTF8": "1"})
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # `ray job stop` is a Ctrl-C
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # and so is closing the terminal
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    reduce_gc()
    share_cores()
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # transformers obeys it too
    notices = logging.getLogger("bassline")  # such as that a download has begun
    notices.addHandler(logging.StreamHandler())
    notices.setLevel(logging.INFO)
    notices.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="bassline")
    except (InputError, StageError, OSError) as error:  # an OSError may be a full disk
        from orchestrator.config.secrets import redacted

        print(redacted(f"error: {error}"), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
