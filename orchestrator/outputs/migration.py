"""The record of a folder that version 0.1.0 wrote, which kept none.

Only files that show themselves to be bassline's enter it. Any other is the user's.
"""

import json
from collections.abc import Iterator
from typing import Any

from orchestrator.outputs.layout import EXPERIMENT_FILE, RESULTS_FILE, SCORE_FILES, trial_folder
from orchestrator.outputs.model_card import model_card
from orchestrator.results import Results
from orchestrator.storage.owned import Content, Record
from orchestrator.storage.store import Store


def first_record(store: Store, root: str, results: Results | None) -> Record:
    """`results` are the folder's own, if it has any."""
    systems = [
        f"{kind}/{name}"
        for kind in ("trials", "baselines")
        for name in store.children(f"{root}/{kind}")
    ]
    # A model's manifest gives the checksums, so that its weights need not be read.
    known: dict[str, str] = {}
    names = [EXPERIMENT_FILE] if _has_provenance(store, f"{root}/{EXPERIMENT_FILE}") else []
    for system in systems:
        names += _of_system(store, root, system)
    for model in ["model", *(f"{system}/model" for system in systems)]:
        for folder in model, f"{model}/frame-model":
            manifest = _document(store, f"{root}/{folder}/manifest.json")
            if {"entry", "files"} <= manifest.keys():
                known |= {f"{folder}/{file}": own for file, (_, own) in manifest["files"].items()}
                names += [f"{folder}/manifest.json", f"{folder}/summarizer.json"]
                names += [f"{folder}/README.md"] * (folder.startswith("trials") and folder == model)
    if results:
        from orchestrator.report.build import build_report

        # Where it is known what was written, an edit that the user has made since is seen as one.
        report = build_report(results, [])
        texts = {name: content for name, content in report.items() if name.startswith("tables/")}
        for trial in results.trials:
            if f"{trial_folder(trial.name)}/model/README.md" in names and trial.training:
                texts[f"{trial_folder(trial.name)}/model/README.md"] = model_card(results, trial)
        known |= {name: Content.of(content).checksum for name, content in texts.items()}
        names += [*report, RESULTS_FILE]
    found = {name: store.checksum(f"{root}/{name}") for name in names if name not in known}
    return Record({name: checksum for name, checksum in (known | found).items() if checksum})


def _of_system(store: Store, root: str, system: str) -> Iterator[str]:
    if _has_provenance(store, f"{root}/{system}/config.yaml"):
        yield f"{system}/config.yaml"
    tests = [f"{system}/tests/{name}" for name in store.children(f"{root}/{system}/tests")]
    for folder in system, *tests:
        if {"signature", "fingerprint"} <= _document(store, f"{root}/{folder}/metrics.json").keys():
            yield from (f"{folder}/{file}" for file in SCORE_FILES)


def _has_provenance(store: Store, name: str) -> bool:
    return b"\nprovenance:\n  format_version:" in (store.read(name) or b"")


def _document(store: Store, name: str) -> dict[str, Any]:
    try:
        return {**json.loads(store.read(name) or b"")}
    except (ValueError, TypeError):
        return {}
