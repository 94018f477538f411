"""Write the record of a folder of results that version 0.1.0 made, which kept none.

Only files that show themselves to be bassline's enter it. Any other is the user's. Nothing tells
whether the user has edited a table or a model card, so those are first copied to `earlier/`.
"""

import json
import logging
import re
from collections.abc import Iterator
from typing import Any

from orchestrator.store.cache_store import Store
from orchestrator.store.owned_folder import Record
from orchestrator.store.results_layout import (
    EXPERIMENT_FILE,
    REPORT_FILE,
    RESULTS_FILE,
    SCORE_FILES,
)

EARLIER_FOLDER = "earlier"
_TABLE_SUFFIXES = ("csv", "md", "tex")
_FIGURE = re.compile(
    r"(cost|differences|graph-size|novel-ngrams|omega-p|score-by-[\w-]+|scores|validation)"
    r"\.(png|svg)"
)


def migrate_record(store: Store, root: str) -> Record:
    """Read a folder's record, after writing one if it has none."""
    if record := Record.read(store, root):
        return record
    systems = [
        f"{kind}/{name}"
        for kind in ("trials", "baselines")
        for name in store.children(f"{root}/{kind}")
    ]
    names = [EXPERIMENT_FILE] if _has_provenance(store, f"{root}/{EXPERIMENT_FILE}") else []
    names += [name for system in systems for name in _system_files(store, root, system)]
    editable = []
    if {"trials", "baselines"} <= _document(store, f"{root}/{RESULTS_FILE}").keys():
        names.append(RESULTS_FILE)
        editable += _report_files(store, root)
    weights: dict[str, str] = {}  # their manifests say what was written, so damage is still seen
    for model in ["model", *(f"{system}/model" for system in systems)]:
        for folder in model, f"{model}/frame-model":
            manifest = _document(store, f"{root}/{folder}/manifest.json")
            if {"entry", "files"} <= manifest.keys():
                weights |= {f"{folder}/{file}": sha for file, (_, sha) in manifest["files"].items()}
                names += [f"{folder}/manifest.json", f"{folder}/summarizer.json"]
                if folder == model and folder.startswith("trials"):
                    editable.append(f"{folder}/README.md")
    checksums = {name: store.checksum(f"{root}/{name}") for name in names + editable}
    record = Record({name: sha for name, sha in (checksums | weights).items() if sha})
    _keep_copies(store, root, [name for name in editable if name in record.files])
    record.write(store, root)
    return record


def _keep_copies(store: Store, root: str, names: list[str]) -> None:
    for name in names:
        if not store.exists(copy := f"{root}/{EARLIER_FOLDER}/{name}"):
            store.copy(f"{root}/{name}", copy)
    if names:
        logging.getLogger("bassline").info(
            "The earlier report and model cards, with any edits of yours, are kept in "
            f"{store.shown(f'{root}/{EARLIER_FOLDER}')}"
        )


def _report_files(store: Store, root: str) -> list[str]:
    """Find the page, each table that is there in all its formats, and the figures by name."""
    tables = set(store.children(f"{root}/tables"))
    stems = sorted({name.rpartition(".")[0] for name in tables})
    formats = ([f"{stem}.{suffix}" for suffix in _TABLE_SUFFIXES] for stem in stems)
    figures = filter(_FIGURE.fullmatch, store.children(f"{root}/figures"))
    return [
        REPORT_FILE,
        *(f"tables/{name}" for names in formats if tables.issuperset(names) for name in names),
        *(f"figures/{name}" for name in figures),
    ]


def _system_files(store: Store, root: str, system: str) -> Iterator[str]:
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
