"""Pending MLflow updates, saved on disk before publishing and removed once they have been sent.

`bassline ui` or a later run can then finish an interrupted update, without the experiment file.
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
    """What MLflow logs about a trial, in addition to its `TrialResult`."""

    key: str
    name: str
    train_key: str  # the cache key of its training, whose record has the curves
    settings: dict[str, Any]  # resolved defaults
    datasets: dict[str, tuple[str, str]]  # each split's source and digest
    model: dict[str, str]  # the text of each file of its pyfunc model


@dataclass(frozen=True)
class Update:
    """All that MLflow needs, besides `results.json`, to log one set of results."""

    name: str  # of the experiment
    results_key: str
    versions: dict[str, str]
    trials: list[TrackedTrial]

    def save(self, store: Store) -> None:
        content = json.dumps(OUTBOX.stamped(asdict(self))).encode()
        FileStore(str(store.local_folder)).write(f"{ARTIFACTS}/{self.name}/{_FILE}", content)

    def discard(self, store: Store) -> None:
        """Remove the saved update, unless another run has replaced it since."""
        file = store.local_folder / ARTIFACTS / self.name / _FILE
        if (saved := _read(file)) and saved.results_key == self.results_key:
            file.unlink(missing_ok=True)


def results_key(results: Results) -> str:
    """Fingerprint results, independently of where their folder lies."""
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
