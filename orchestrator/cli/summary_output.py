"""Print summaries as they are written, with progress and warnings on standard error."""

import json
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from textwrap import indent
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from orchestrator.inference.summary import EMPTY_GRAPH, Summary

PROGRESS_SECONDS = 30


def print_summaries(summaries: Iterable[tuple[str, Summary]], total: int, *, as_json: bool) -> None:
    """Print each id's summary. Whatever stops this, the output ends after a whole summary."""
    done, warnings = 0, _Warnings()
    if as_json:
        _write('{\n  "summaries": [')
    try:
        for example_id, summary in _with_progress(summaries, total):
            if as_json:
                row = indent(json.dumps(_row(example_id, summary), indent=2), "    ")
                _write("," * bool(done) + f"\n{row}")
            else:
                _write(" ".join(summary.text.split()) + "\n")
            done += 1
            warnings.add(example_id, summary)
    finally:
        if as_json:
            _write("\n  ]" + ',\n  "complete": false' * (done < total) + "\n}\n")
        warnings.print(done)
        if done < total:
            print(f"Stopped after {done:,} of {total:,} summaries.", file=sys.stderr)


def _write(text: str) -> None:
    print(text, end="", flush=True)


def _row(example_id: str, summary: Summary) -> dict[str, Any]:
    row: dict[str, Any] = {"id": example_id, "summary": summary.text}
    if summary.truncation:
        row["truncated"] = asdict(summary.truncation)
    if summary.empty_graph:
        row["empty_graph"] = True
    return row


def _with_progress(
    summaries: Iterable[tuple[str, Summary]], total: int
) -> Iterator[tuple[str, Summary]]:
    """Show a bar if it has the terminal to itself, and otherwise a line now and then."""
    if total > 1 and sys.stderr.isatty() and not sys.stdout.isatty():
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
            yield from bar.track(summaries, total, description="summarize")
        return
    printed_at = time.monotonic()
    for done, summary in enumerate(summaries, start=1):
        yield summary
        if done < total and time.monotonic() - printed_at >= PROGRESS_SECONDS:
            print(f"{time.strftime('%X')}  {done:,} of {total:,} summaries", file=sys.stderr)
            printed_at = time.monotonic()


class _Warnings:
    """Count each kind of warning, and keep its first case."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.first: dict[str, tuple[str, str]] = {}

    def add(self, example_id: str, summary: Summary) -> None:
        messages = {
            "sources are cut": str(summary.truncation or ""),
            "graphs are empty": EMPTY_GRAPH * summary.empty_graph,
        }
        for kind, message in messages.items():
            if message:
                self.counts[kind] += 1
                self.first.setdefault(kind, (example_id, message))

    def print(self, total: int) -> None:
        for kind, (example_id, message) in self.first.items():
            count = f"{self.counts[kind]:,} of {total:,} {kind}, first {example_id!r}. "
            print(f"warning: {count * (total > 1)}{message}", file=sys.stderr)
