"""`bassline plan` of 300 trials, half of them finished, on `size` stored training examples."""

import io
import json
from contextlib import redirect_stdout
from pathlib import Path

from benchmarks import Row
from benchmarks.growth.sweeps import store_data, store_results, write_study
from orchestrator.cli.run import plan

TRIALS, TEST_EXAMPLES = 300, 1951  # the latter as in Gigaword


def prepare(folder: Path, size: int) -> None:
    study = write_study(folder, TRIALS, TEST_EXAMPLES)
    store_data(study, size)
    store_results(study, study.trials[::2])


def work(folder: Path, size: int) -> Row:
    with redirect_stdout(io.StringIO()) as printed:
        plan(folder / "study.yaml", as_json=True)
    return {"trials_cached": sum(t["cached"] for t in json.loads(printed.getvalue())["trials"])}
