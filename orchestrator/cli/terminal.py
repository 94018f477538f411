"""A quiet terminal: one bar per stage, with the libraries' chatter sent to a log file."""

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

PLAIN_LINE_SECONDS = 30


class ProgressBars:
    """Where there is no terminal, as in a job's log, a line now and then stands for each bar."""

    def __init__(self, progress: Progress) -> None:
        self.progress, self.printed, self.subject = progress, 0.0, ""
        self.tasks: dict[Phase, TaskID] = {}

    def __call__(self, phase: Phase, done: float, total: float, note: str) -> None:
        if new := phase not in self.tasks:
            self.tasks[phase] = self.progress.add_task(phase, note=note)
        elif done < total and self.progress.tasks[self.tasks[phase]].finished:  # another round
            self.progress.reset(self.tasks[phase], note=note)
        self.progress.update(self.tasks[phase], completed=done, total=total, note=note)
        # A trial gets a line as soon as it has a loss.
        subject = note.partition(":")[0] if ", loss" in note else self.subject
        new, self.subject = new or subject != self.subject, subject
        due = new or done >= total or time.monotonic() - self.printed > PLAIN_LINE_SECONDS
        if self.progress.disable and due:
            self.progress.console.print(f"{time.strftime('%X')}  {phase:<8}  {note}")
            self.printed = time.monotonic()


@contextmanager
def quiet_terminal(log: Path) -> Iterator[ProgressBars]:
    """Redirect the descriptors themselves, since Ray's daemons and C++ code write to those."""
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
