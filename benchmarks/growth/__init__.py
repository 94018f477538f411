"""How the cost of each piece of work grows, from a usual size to ten times it.

Each is a module with `prepare(folder, size)`, which writes the inputs and is not measured, and
`work(folder, size)`, which may return a dictionary of further figures.
"""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks import Row, Tables
from benchmarks.growth.child import MEMORY_CAP_MB, run_in_child

GROWTH = 10
# By module: the usual size, and what it counts.
WORKLOADS: dict[str, tuple[int, str]] = {
    "plan": (380_000, "training examples"),
    "rerun": (30, "trials"),
    "statistics": (30, "trials"),
    "predictions": (6700, "patents"),
    "summarize": (1650, "patents"),
    "export": (10_000, "examples"),
    "lexrank": (60_000, "words"),
    "rouge": (10_000, "words"),
    "forecast": (2808, "patents"),
}


def measure(names: Sequence[str] = ()) -> Tables:
    """Measure the workloads that are named, or all."""
    rows = {}
    for name in names or WORKLOADS:
        usual_size, unit = WORKLOADS[name]
        for size in usual_size, GROWTH * usual_size:
            title = f"{name}, {size:,} {unit}"
            rows[title] = _measure_one(f"{__name__}.{name}", size)
            print(f"{title}: {rows[title]}", file=sys.stderr)
    return {f"under a cap of {MEMORY_CAP_MB:,} MB": rows}


def _measure_one(module: str, size: int) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        run_in_child(f"{module}:prepare", Path(folder), size, cap_mb=float("inf"))
        return run_in_child(f"{module}:work", Path(folder), size, cap_mb=MEMORY_CAP_MB)
