"""Runs one benchmark. Each is a module whose `measure(data)` returns tables by title."""

import argparse
import json
import os
from importlib import import_module
from pathlib import Path

from rich.console import Console
from rich.table import Table

from benchmarks import Tables

BENCHMARKS = {
    "bertscore": "benchmarks.bertscore",
    "graph-quality": "benchmarks.graph_quality",
    "graph-size": "benchmarks.graph_size",
    "graph-speed": "benchmarks.graph_speed",
    "intervals": "benchmarks.intervals",
    "rouge": "benchmarks.rouge",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("name", choices=BENCHMARKS)
    parser.add_argument("--data", type=Path, required=True, help="a folder with one per corpus")
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    arguments = parser.parse_args()

    os.environ.setdefault("OMP_NUM_THREADS", "1")  # rates are per core
    try:
        tables = import_module(BENCHMARKS[arguments.name]).measure(arguments.data)
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing: check --data")
    if arguments.json:
        print(json.dumps(tables, indent=2))
    else:
        _show(tables)


def _show(tables: Tables) -> None:
    for title, rows in tables.items():
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        table = Table(title, *columns)
        for name, row in rows.items():
            table.add_row(name, *(f"{round(row[c], 1):,}" if c in row else "" for c in columns))
        Console().print(table)


if __name__ == "__main__":
    main()
