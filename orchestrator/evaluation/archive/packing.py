"""Pack a finished study, without what may quote its corpus or name a private place."""

import json
import os
import re
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from orchestrator.errors import InputError
from orchestrator.evaluation.archive.reading import SCORES_FILE, KeptEqualLengths
from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.statistics.comparisons import compare
from orchestrator.evaluation.statistics.slices import source_features
from orchestrator.evaluation.statistics.spooled_scores import spooled_scores
from orchestrator.evaluation.stored_results import (
    current_results,
    scored_systems,
    stored_scores,
    stored_texts,
)
from orchestrator.store.results_layout import RESULTS_FILE, trial_folder

# A whole string of JSON that is an absolute path, or a URI other than a public corpus's.
_PRIVATE_PATH = re.compile(r'(?<=[\[ ]")(?:/|(?!hf|reuters)\w+://)(?:[^"\\]|\\.)+(?=")')


def archive_of(run: RunFolder) -> bytes:
    """Pack a finished study. The same results give the same bytes."""
    results = current_results(run)
    if not results.complete:
        raise InputError(f"{run.name} has trials to come. Run it to the end first.")
    if not (texts := stored_texts(run, results)):
        raise InputError(
            f"{run.name} needs the test examples in its storage's cache. Archive it where it ran, "
            "or copy that cache/ beside it."
        )

    def rows() -> Iterator[dict[str, Any]]:
        yield _row("sources", None, source_features(run.examples()))
        for test_set, systems in scored_systems(results).items():
            scores = spooled_scores((name, stored_scores(run, name, test_set)) for name in systems)
            yield from (_row("scores", name, scores[name], test_set) for name in systems)
            if test_set == "test":  # with no margin, this measures all that any margin would
                compare(
                    replace(results, margin=0), scores, texts=(equal := KeptEqualLengths(texts))
                )
                yield from (_row("equal length", *entry) for entry in equal.kept.items())

    with zipfile.ZipFile(content := BytesIO(), "w") as file:
        file.writestr(_entry(RESULTS_FILE), json.dumps(_publishable(results), indent=1))
        with file.open(_entry(SCORES_FILE), "w", force_zip64=True) as lines:
            lines.writelines(f"{json.dumps(row)}\n".encode() for row in rows())
    return content.getvalue()


def _row(kind: str, system: Any, columns: Mapping[str, Any], test_set: str = "test") -> dict:
    lists = {name: np.asarray(values).tolist() for name, values in columns.items()}
    return {"kind": kind, "system": system, "test_set": test_set, "columns": lists}


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)  # dated 1980, and not today
    entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
    return entry


def _publishable(results: Results) -> dict[str, Any]:
    """Write the results without what may quote a corpus, and with each private path cut short.

    A path keeps the ending that tells it from the others, so settings that differ still do.
    """
    results.warnings = []
    for trial in results.all_trials:
        trial.path, trial.warnings = trial_folder(trial.name), []
        trial.error = trial.error and "The error is left out of an archive."
    text = json.dumps(results.to_json())
    paths = set(_PRIVATE_PATH.findall(text))
    for path in sorted(paths, key=len, reverse=True):
        namesakes = [
            Path("/", other).parent for other in paths if Path(other).name == Path(path).name
        ]
        text = text.replace(path, os.path.relpath(Path("/", path), os.path.commonpath(namesakes)))
    return json.loads(text)
