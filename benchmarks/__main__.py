"""Run one benchmark. Each is a function from the data's folder to tables by title."""

import argparse
import json
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from benchmarks import Tables, growth
from orchestrator.machine.processes import ALLOCATOR

ON_ONE_CORE = {
    "bertscore": "bertscore:measure",
    "graph-quality": "graph_quality:measure",
    "graph-size": "graph_size:measure",
    "graph-speed": "graph_speed:measure",
    "growth": "growth:measure",
    "intervals": "intervals:measure",
    "rouge": "rouge:measure",
    "scale": "scale:measure",
    "slices": "slices:measure",
    "wikisum": "wikisum:measure",
    "word-pieces": "word_pieces:measure",
}
OF_NETS = {
    "collate": "speed.collating:collate",
    "graph-cost": "speed.steps:graph_cost",
    "attribute-cost": "speed.attributes:attribute_cost",
    "frozen-step": "speed.steps:frozen_step",
    "propagation": "speed.propagation:propagation",
    "training": "speed.training:training",
    "decode-generate": "speed.decoding:against_generate",
    "decode-ctranslate2": "speed.decoding:against_ctranslate2",
    "length": "speed.steps:length",
    "window-cost": "speed.steps:window_cost",
    "graph-length": "speed.graph_length:graph_length",
    "causal-training": "speed.causal:training",
    "causal-graph-cost": "speed.causal:graph_cost",
    "causal-decoding": "speed.causal:decoding",
    "gpu": "speed.gpu:gpu",
}
OF_RUNS = {
    "prepare": "speed.runs:prepare",
    "trial": "speed.runs:trial",
    "busy": "speed.busy:busy",
    "long-rows": "speed.long_rows:long_rows",
    "systems": "speed.systems:systems",
    "bucket": "speed.bucket:bucket",
    "forecast": "speed.forecast:forecast",
}
OF_LEARNING = {
    "faithfulness": "faithfulness:measure",
    "planted-causal": "planted_causal:measure",
    "screen": "screen.designs:measure",
    "sensitivity": "sensitivity:measure",
    "sensitivity-held-out": "sensitivity:held_out",
    "sensitivity-bart": "sensitivity:confirm",
    "sensitivity-lora": "sensitivity:with_lora",
}
BENCHMARKS = ON_ONE_CORE | OF_NETS | OF_RUNS | OF_LEARNING
WITHOUT_DATA = {
    *OF_NETS, "bucket", "busy", "growth", "intervals", "planted-causal", "scale", "sensitivity",
    "slices", "wikisum",
}  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("name", choices=BENCHMARKS)
    parser.add_argument(
        "--data",
        type=Path,
        help="a folder with one per corpus; without it, the benchmarks of nets/ run on random "
        "weights and tokens",
    )
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        choices=growth.WORKLOADS,
        help="one workload of growth; may be repeated",
    )
    parser.add_argument(
        "--keep", type=Path, help="a folder for the models of screen, so that a stopped run goes on"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    arguments = parser.parse_args()
    name = arguments.name
    if not arguments.data and name not in WITHOUT_DATA:
        parser.error(f"{name} needs --data")
    if arguments.only and name != "growth":
        parser.error("--only is for growth")
    if arguments.keep and name != "screen":
        parser.error("--keep is for screen")
    if name in ON_ONE_CORE:
        os.environ.setdefault("OMP_NUM_THREADS", "1")
    elif name in OF_NETS | OF_LEARNING and not ALLOCATOR.keys() <= os.environ.keys():
        # As in a run's workers, and for the peer too. The allocator reads these only at the start.
        os.execve(sys.executable, sys.orig_argv, ALLOCATOR | dict(os.environ))

    try:
        with redirect_stdout(sys.stderr):
            measure = resolve_name(f"benchmarks.{BENCHMARKS[name]}")
            inputs = {"growth": [arguments.only], "screen": [arguments.data, arguments.keep]}
            tables = measure(*inputs.get(name, [arguments.data]))
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing: check --data")
    except ModuleNotFoundError as error:
        parser.error(f"{name} needs {error.name}: pip install '.[bench]'")
    if arguments.json:
        has_rounds = name not in (*ON_ONE_CORE, *OF_LEARNING, "forecast")
        print(json.dumps(_headline(tables) | tables if has_rounds else tables, indent=2))
    else:
        _show(tables)


def _headline(tables: Tables) -> dict[str, Any]:
    """Pick the row of the first table that is least in our favour."""
    row = max(next(iter(tables.values())).values(), key=lambda row: row.get("ratio", 0))
    return row | {"spread": [row["lowest"], row["highest"]]}


def _show(tables: Tables) -> None:
    """Print Markdown, for the docs."""

    def figure(value: float) -> str:
        return f"{value:.4g}" if abs(value) < 10 else f"{round(value, 1):,}"

    for title, rows in tables.items():
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        lines = [[title, *(column.replace("_", " ") for column in columns)]]
        lines += [["---", *["---:"] * len(columns)]]
        lines += [
            [n, *(figure(row[c]) if c in row else "" for c in columns)] for n, row in rows.items()
        ]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            print("|", " | ".join(map(str.ljust, line, widths)), "|")
        print()


if __name__ == "__main__":
    main()
