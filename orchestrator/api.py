"""bassline from a notebook."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from nets.settings import Augmentation
from orchestrator.components.builders import BUILDERS, lone_builder
from orchestrator.components.names import built_in
from orchestrator.config.keywords import experiment_with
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
    """Do `bassline run FILE KEY=VALUE…`, and return what `load_results` would, failures too."""
    # In a process of its own, since Ray takes its settings once, when it is first imported.
    command = [sys.executable, "-m", "orchestrator", "run", "--json"]
    command += [*["--trust-code"] * trust_code, "--", fspath(file), *overrides]
    line = ""
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE, text=True) as run:
            for line in run.stderr or ():
                print(line, end="", file=sys.stderr)
        output.seek(0)
        if document := output.read():
            return _frame(Results.from_json(json.loads(document)))
    raise (InputError if run.returncode == 2 else StageError)(line.strip().removeprefix("error: "))


def load_results(folder: str | PathLike[str]) -> "DataFrame":
    """Load each trial and baseline of `<storage>/<name>` as a row of scores and settings."""
    return _frame(RunFolder.at(fspath(folder)).results())


def graph_of(text: str | Iterable[str], kind: str = "semantic", **settings: Any) -> dict[str, Any]:
    """Build the graph of a text or a cluster, as `bassline graph --json` gives it.

    `settings` are an experiment's `graph` keys, such as `parser="stanza"`.
    """
    built_in(BUILDERS, kind, "graph_of: kind", or_code=False)
    if late := settings.keys() & vars(Augmentation()):
        raise InputError(
            f"graph_of: {min(late)} is applied in training, after the graph that this gives is "
            "built. Leave it out."
        )
    builder = lone_builder(kind, experiment_with("graph_of", graph=settings).graph)
    texts = [text] if isinstance(text, str) else list(text)
    return builder.graph_of(builder.parse(texts, [len(text) for text in texts]), "1").to_json()


def _frame(results: Results) -> "DataFrame":
    from pandas import DataFrame

    rows = [
        {"name": trial.name, "role": trial.role, "status": trial.status}
        | trial.metrics
        | {f"{test}.{k}": v for test, own in trial.tests.items() for k, v in own.items()}
        | ({} if (loss := kept_loss(trial)) is None else {"validation_loss": loss})
        | trial.params
        | {"path": trial.path}
        for trial in results.trials
    ]
    for name, metrics in results.baselines.items():
        tests = {test: own[name] for test, own in results.test_baselines.items() if name in own}
        further = {f"{test}.{k}": v for test, own in tests.items() for k, v in own.items()}
        rows.append({"name": name, "role": "baseline", "status": "done"} | metrics | further)
    return DataFrame(rows).set_index("name")
