"""A trial's `model/` folder, which stands alone: weights, tokenizer, settings and a model card."""

import json
from dataclasses import replace
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from orchestrator.config.shown import redacted
from orchestrator.planning.trials import Trial
from orchestrator.results import TrialResult
from orchestrator.scoring.metrics import signature
from orchestrator.storage.formats import MODEL_MANIFEST
from orchestrator.storage.store import Entry, Store
from orchestrator.summarizer import FRAME_MODEL, SETTINGS_FILE, SummarizerSettings

_LINKED_BYTES = 50e6  # smaller files are copied, so that editing one cannot touch the cache


def publish_model(store: Store, folder: str, trial: Trial, result: TrialResult) -> None:
    entry = store.entry(trial.train.folder)
    if entry is None:
        return store.remove(folder)
    experiment, data = trial.configured.experiment, trial.train.data
    frame_parser = data.graph and data.graph.recipe.frame_parser
    tagger = frame_parser.model if frame_parser else None
    copy_out(store, entry, folder)
    for file in Path(tagger).glob("*.*") if tagger else ():
        if not store.exists(copy := f"{folder}/{FRAME_MODEL}/{file.name}"):
            store.write(copy, file.read_bytes())
    graph = replace(experiment.graph, frame_model=tagger and FRAME_MODEL)
    settings = SummarizerSettings(
        data.cut.length, experiment.data.truncation, data.cut.prompt, graph, experiment.decode
    )
    text = redacted(json.dumps(settings.to_json(), indent=2))
    store.write(f"{folder}/{SETTINGS_FILE}", text.encode())
    return store.write(f"{folder}/README.md", _card(trial, result).encode())


def copy_out(store: Store, entry: Entry, folder: str) -> None:
    """Put an entry's files under a name that people read, unless they are there already."""
    manifest = MODEL_MANIFEST.stamped({"entry": entry.name, "files": entry.files})
    stamp = json.dumps(manifest, indent=2).encode()
    whole = set(entry.files) <= set(store.children(folder))
    if whole and store.read(f"{folder}/manifest.json") == stamp:
        return
    for old in set(store.children(folder)) - set(entry.files):
        if not old.endswith(".part"):  # a concurrent run is copying the same files
            store.remove(f"{folder}/{old}")
    for file, (size, _) in entry.files.items():
        store.copy(f"{entry.folder}/{file}", f"{folder}/{file}", link=size > _LINKED_BYTES)
    store.write(f"{folder}/manifest.json", stamp)


def _card(trial: Trial, result: TrialResult) -> str:
    loader = PackageLoader("orchestrator.pipeline", "")
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True)
    score = trial.scores["test"]
    return environment.get_template("model_card.txt").render(
        trial=result,
        experiment=trial.configured.experiment.name,
        signature=signature(score.metrics, score.protocol),
    )
