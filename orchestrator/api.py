"""The Python API, for scripts and notebooks. docs/python.md describes it."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from nets.settings import Augmentation
from orchestrator.components.builders import BUILDERS, standalone_builder
from orchestrator.components.lookup import built_in
from orchestrator.config.keywords import experiment_with
from orchestrator.config.shown import flattened
from orchestrator.errors import InputError, StageError
from orchestrator.evaluation.losses import kept_loss
from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.evaluation.results.schema import Results
from orchestrator.inference.summarizer import Summarizer as Summarizer

if TYPE_CHECKING:
    from pandas import DataFrame


def run_experiment(
    file: str | PathLike[str], *overrides: str, trust_code: bool = False
) -> "DataFrame":
    """Run `bassline run FILE KEY=VALUE…` and return its results, failed trials included."""
    # In a process of its own, since Ray takes its settings once, when it is first imported.
    command = [sys.executable, "-m", "orchestrator", "run", "--json"]
    if trust_code:
        command.append("--trust-code")
    command += ["--", fspath(file), *overrides]
    last_line = ""
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE, text=True) as process:
            for last_line in process.stderr or ():
                print(last_line, end="", file=sys.stderr)
        output.seek(0)
        if document := output.read():
            return _data_frame(Results.from_json(json.loads(document)))
    error_type = InputError if process.returncode == 2 else StageError
    raise error_type(last_line.strip().removeprefix("error: "))


def load_results(folder: str | PathLike[str]) -> "DataFrame":
    """Load each trial and baseline of `<storage>/<name>` as a row of scores and settings."""
    return _data_frame(RunFolder.at(fspath(folder)).results())


def graph_of(text: str | Iterable[str], kind: str = "semantic", **settings: Any) -> dict[str, Any]:
    """Build the graph of a text or a cluster, as `bassline graph --json` gives it.

    `settings` are an experiment's `graph` keys, such as `parser="stanza"`.
    """
    built_in(BUILDERS, kind, "graph_of: kind", or_code=False)
    if augmentations := settings.keys() & vars(Augmentation()):
        raise InputError(
            f"graph_of: {min(augmentations)} is applied in training, after the graph that this "
            "gives is built. Leave it out."
        )
    builder = standalone_builder(kind, experiment_with("graph_of", graph=settings).graph)
    texts = [text] if isinstance(text, str) else list(text)
    return builder.graph_of(builder.parse(texts, [len(text) for text in texts]), "1").to_json()


def _data_frame(results: Results) -> "DataFrame":
    from pandas import DataFrame

    rows = []
    for trial in results.trials:
        row: dict[str, Any] = {"name": trial.name, "role": trial.role, "status": trial.status}
        row |= trial.metrics | flattened(trial.tests)
        if (loss := kept_loss(trial)) is not None:
            row["validation_loss"] = loss
        rows.append(row | trial.params | {"path": trial.path})
    for name, metrics in results.baselines.items():
        tests = {
            test: baselines[name]
            for test, baselines in results.test_baselines.items()
            if name in baselines
        }
        row = {"name": name, "role": "baseline", "status": "done"}
        rows.append(row | metrics | flattened(tests))
    return DataFrame(rows).set_index("name")
