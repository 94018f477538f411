"""A trial's model for `mlflow.pyfunc.load_model`: a link to its folder, with no weights.

The link names the trial by its scores' fingerprint, so it holds when the trial moves to history.
Users' MLflow models store this module's name, so it must not be renamed.
"""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from orchestrator.config.secrets import without_credentials
from orchestrator.errors import InputError
from orchestrator.inference.summarizer import Summarizer
from orchestrator.store.cache_store import Store
from orchestrator.store.formats import MODEL_LINK
from orchestrator.store.history import history_of
from orchestrator.study.plan import Plan
from orchestrator.study.trials import Trial


def model_files(plan: Plan, trial: Trial) -> dict[str, str]:
    """Return the text of each file of a trial's MLflow model, by its artifact path."""
    link = {
        "storage": without_credentials(plan.store.location),
        "name": plan.experiment.name,
        "scores": trial.scores["test"].key,
    }
    # MLflow lets a user override only the keys of `config` that a model was saved with.
    config = {"storage": None, "trust_code": False}
    flavor = {"loader_module": __name__, "data": "link.json", "config": config}
    return {
        "model/MLmodel": yaml.safe_dump(
            {"artifact_path": "model", "flavors": {"python_function": flavor}}
        ),
        "model/link.json": json.dumps(MODEL_LINK.stamped(link), indent=2),
    }


class _Model:
    def __init__(
        self, summarizer: Summarizer, download: tempfile.TemporaryDirectory | None = None
    ) -> None:
        self.summarizer = summarizer
        self._download = download  # kept alive, since a frame parser is read from it later

    def predict(self, model_input: Any, params: Any = None) -> list[str]:
        """Summarise a text, a list of texts or clusters, or the one column of a data frame."""
        if hasattr(model_input, "columns"):
            if len(model_input.columns) != 1:
                raise InputError("Give a data frame of one column, which holds the texts.")
            model_input = model_input.iloc[:, 0]
        return self.summarizer.summarize(
            [model_input] if isinstance(model_input, str) else model_input
        )


def _load_pyfunc(path: str, model_config: dict[str, Any]) -> _Model:
    """Load what a link names. MLflow calls this."""
    link = MODEL_LINK.upgraded(json.loads(Path(path).read_bytes()), path)
    load = partial(Summarizer.load, trust_code=model_config["trust_code"])
    for store in map(Store, _storages(link, model_config["storage"])):
        if folder := _model_folder(store, link):
            if store.is_local:
                return _Model(load(store.path(folder)))
            scratch = tempfile.TemporaryDirectory()
            for name in store.files(folder):
                store.download(name, Path(scratch.name, name.removeprefix(f"{folder}/")))
            return _Model(load(scratch.name), scratch)
    raise InputError(
        f"{link['storage']} holds this model of {link['name']} no more. If the storage has moved, "
        "name it: model_config={'storage': FOLDER}."
    )


def _storages(link: dict[str, Any], override: str | None) -> Iterator[str]:
    """Yield the storages to search. One that was copied or moved has the database in use."""
    import mlflow

    if override:
        yield override
    if (uri := mlflow.get_tracking_uri()).startswith("sqlite:///"):
        yield str(Path(uri.removeprefix("sqlite:///")).absolute().parent)
    yield link["storage"]


def _model_folder(store: Store, link: dict[str, Any]) -> str | None:
    """Find the linked trial in the latest results, or else in history, newest first."""
    for root in link["name"], *reversed(history_of(store, link["name"])):
        for trial in (f"{root}/trials/{name}" for name in store.children(f"{root}/trials")):
            if link["scores"].encode() in (store.read(f"{trial}/metrics.json") or b""):
                return f"{trial}/model"
    return None
