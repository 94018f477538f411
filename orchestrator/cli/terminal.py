"""Show one progress bar for each phase, and send the libraries' output to a log file."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, TaskID, TextColumn, TimeElapsedColumn

from orchestrator.config.secrets import redacted
from orchestrator.stages.phases import Phase
from orchestrator.study import callbacks

PLAIN_LINE_SECONDS = 30


class ProgressBars(callbacks.Callback):
    """Shows a bar for each phase or, with no terminal, as in a job's log, a line now and then."""

    def __init__(self, progress: Progress) -> None:
        self.progress, self.printed_at = progress, 0.0
        self.trial: str | None = None
        self.tasks: dict[Phase, TaskID] = {}

    def on_progress(self, progress: callbacks.Progress) -> None:
        bars, phase, text = self.progress, progress.phase, progress.text
        is_finished = progress.done >= progress.total
        if is_new := phase not in self.tasks:
            self.tasks[phase] = bars.add_task(phase, note=text)
        elif not is_finished and bars.tasks[self.tasks[phase]].finished:  # another set of seeds
            bars.reset(self.tasks[phase], note=text)
        bars.update(self.tasks[phase], completed=progress.done, total=progress.total, note=text)
        if progress.trial and progress.trial != self.trial:
            is_new, self.trial = True, progress.trial
        is_due = is_new or is_finished or time.monotonic() - self.printed_at > PLAIN_LINE_SECONDS
        if bars.disable and is_due:
            bars.console.print(f"{time.strftime('%X')}  {phase:<8}  {text}")
            self.printed_at = time.monotonic()


@contextmanager
def quiet_terminal(log: Path) -> Iterator[ProgressBars]:
    """Redirect the file descriptors themselves, since Ray's daemons and C++ code write to those."""
    log.parent.mkdir(parents=True, exist_ok=True)
    out, err = os.dup(1), os.dup(2)
    with log.open("ab") as file, open(err, "w", encoding="utf-8") as screen:  # noqa: PTH123
        width = os.get_terminal_size(err).columns if screen.isatty() else None
        console = Console(
            file=screen, markup=False, highlight=False, width=width or None, soft_wrap=not width
        )
        columns: list[str | ProgressColumn] = [
            "{task.description:<8}",
            BarColumn(30),
            TimeElapsedColumn(),
            TextColumn("{task.fields[note]}", markup=False),
        ]
        progress = Progress(
            *columns,
            console=console,
            disable=not screen.isatty(),
            redirect_stdout=False,
            redirect_stderr=False,
            refresh_per_second=2,
        )
        logger, handler = logging.getLogger("bassline"), _Notices(console)
        logger.addHandler(handler)
        _point(file.fileno(), file.fileno())
        try:
            with progress:
                yield ProgressBars(progress)
        finally:
            logger.removeHandler(handler)
            _point(out, err)
            os.close(out)
            _redact(log)


def _redact(log: Path) -> None:
    """Take secrets out of what libraries and users' code have printed."""
    with suppress(OSError):
        printed = log.read_bytes().decode(errors="surrogateescape")
        if (safe := redacted(printed)) != printed:
            log.write_bytes(safe.encode(errors="surrogateescape"))


class _Notices(logging.Handler):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self.console = console

    def emit(self, record: logging.LogRecord) -> None:
        style = "yellow" if record.levelno > logging.INFO else "dim"
        self.console.print(redacted(record.getMessage()), style=style)


def _point(out: int, err: int) -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    os.dup2(out, 1)
    os.dup2(err, 2)
