"""What MLflow is to hold of each trial, kept on disk from before publishing until it has been sent.

So `bassline ui` and any later run can finish an update that was cut off, without the experiment.
"""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.evaluation.results.schema import Results
from orchestrator.store.cache_store import Store
from orchestrator.store.file_store import FileStore
from orchestrator.store.fingerprints import fingerprint
from orchestrator.store.formats import OUTBOX
from orchestrator.tracking.mlflow_paths import ARTIFACTS

_FILE = "outbox.json"


@dataclass(frozen=True)
class TrackedTrial:
    """What MLflow gets of a trial, beside its result."""

    key: str
    name: str
    train_key: str  # which leads to its curves
    settings: dict[str, Any]  # those that the experiment leaves open
    datasets: dict[str, tuple[str, str]]
    model: dict[str, str]  # the files of the link to its model


@dataclass(frozen=True)
class Update:
    name: str  # of the experiment
    results_key: str
    versions: dict[str, str]
    trials: list[TrackedTrial]

    def save(self, store: Store) -> None:
        content = json.dumps(OUTBOX.stamped(asdict(self))).encode()
        FileStore(str(store.local_folder)).write(f"{ARTIFACTS}/{self.name}/{_FILE}", content)

    def discard(self, store: Store) -> None:
        """Remove it, unless another run has left its own since."""
        file = store.local_folder / ARTIFACTS / self.name / _FILE
        if (saved := _read(file)) and saved.results_key == self.results_key:
            file.unlink(missing_ok=True)


def results_key(results: Results) -> str:
    """Tell results apart, wherever their folder lies."""
    trials = [(trial.name, trial.status, trial.metrics, trial.params) for trial in results.trials]
    return fingerprint(trials, results.complete)


def unsent_updates(store: Store) -> Iterator[tuple[Update, Results]]:
    """Yield each saved update whose results were published."""
    for file in sorted((store.local_folder / ARTIFACTS).glob(f"*/{_FILE}")):
        if update := _read(file):
            results = RunFolder(store, update.name).stored_results()
            if results and results_key(results) == update.results_key:
                yield update, results


def _read(file: Path) -> Update | None:
    try:
        fields = OUTBOX.upgraded(json.loads(file.read_bytes()), file)
        trials = [TrackedTrial(**trial) for trial in fields.pop("trials")]
        return Update(**fields, trials=trials)
    except (OSError, ValueError, KeyError, TypeError):
        return None
