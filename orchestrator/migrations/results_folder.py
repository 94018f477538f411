"""The record of a folder that version 0.1.0 wrote, which kept none.

Only files that show themselves to be bassline's enter it. Any other is the user's.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from orchestrator.evaluation.results.model_card import model_card
from orchestrator.evaluation.results.schema import Results
from orchestrator.store.cache_store import Store
from orchestrator.store.owned_folder import Content, Record
from orchestrator.store.results_layout import (
    EXPERIMENT_FILE,
    RESULTS_FILE,
    SCORE_FILES,
    trial_folder,
)

# Not built any more for a study whose graphs are mostly empty.
_WITHDRAWN = ("figures/differences.png", "figures/differences.svg")
_TOGETHER = 250_000_000  # ns: enough to write the last tables, and too few to edit one


def first_record(
    store: Store, root: str, results: Results | None, report: Mapping[str, Content]
) -> Record:
    """Build the record from the folder's own `results`, if any, and a `report` made from them."""
    kinds = "trials", "baselines"
    systems = [f"{kind}/{name}" for kind in kinds for name in store.children(f"{root}/{kind}")]
    names = [EXPERIMENT_FILE] if _has_provenance(store, f"{root}/{EXPERIMENT_FILE}") else []
    names += [name for system in systems for name in _of_system(store, root, system)]
    names += [RESULTS_FILE] if results else []
    # Where it is known what was written, an edit that the user has made since is seen as one.
    known = _of_report(store, root, report)
    for model in ["model", *(f"{system}/model" for system in systems)]:
        for folder in model, f"{model}/frame-model":
            manifest = _document(store, f"{root}/{folder}/manifest.json")
            if {"entry", "files"} <= manifest.keys():
                known |= {f"{folder}/{file}": own for file, (_, own) in manifest["files"].items()}
                names += [f"{folder}/manifest.json", f"{folder}/summarizer.json"]
                names += [f"{folder}/README.md"] * (folder.startswith("trials") and folder == model)
    for trial in results.trials if results else ():
        if results and (card := f"{trial_folder(trial.name)}/model/README.md") in names:
            known[card] = Content.of(model_card(results, trial)).checksum
    found = {name: store.checksum(f"{root}/{name}") for name in names if name not in known}
    return Record({name: checksum for name, checksum in (known | found).items() if checksum})


def _of_report(store: Store, root: str, report: Mapping[str, Content]) -> dict[str, str]:
    """Find the report's unedited files. One unlike today's was built otherwise, or edited.

    The report's files were written together, so one newer than all unchanged ones is edited.
    """
    found = {name: store.checksum(f"{root}/{name}") for name in [*report, *_WITHDRAWN]}
    times = {name: store.modified(f"{root}/{name}") for name in found if found[name]}
    same = [name for name in report if found[name] == report[name].checksum]
    written = max((times[name] for name in same), default=0)
    return {name: found[name] or "" for name in times if times[name] <= written + _TOGETHER}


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
