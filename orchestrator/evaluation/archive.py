"""A study's results and per-example scores without any text, and its intervals computed from them.

An archive is a zip file. `results.json` is the study's, without the paths of its machine. Each
line of `scores.jsonl` is `{kind, system, test_set, columns}`, with a value in every column for
each test example, in the corpus's order.
"""

import json
import math
import os
import re
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from orchestrator.errors import InputError
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.evaluation.results.schema import Comparison, Results, Trend
from orchestrator.evaluation.statistics.comparisons import Scores, compare
from orchestrator.evaluation.statistics.slices import source_features, with_slices
from orchestrator.evaluation.statistics.spooled_scores import spooled_scores
from orchestrator.evaluation.statistics.texts import EqualLengths
from orchestrator.evaluation.stored_results import (
    current_results,
    scored_systems,
    stored_scores,
    stored_texts,
)
from orchestrator.store.results_layout import RESULTS_FILE, trial_folder

SCORES_FILE = "scores.jsonl"
TOLERANCE = 1e-6  # within which another machine's interval is the same


@dataclass
class _KeptEqualLengths:
    """Differences at equal length, which need the summaries and so are archived as scores are."""

    texts: EqualLengths | None = None
    kept: dict[tuple[str, str], dict[str, np.ndarray]] = field(default_factory=dict)

    def at_equal_length(self, system: str, against: str, metric: str) -> np.ndarray | None:
        differences = self.texts.at_equal_length(system, against, metric) if self.texts else None
        if differences is not None:
            self.kept.setdefault((system, against), {})[metric] = differences
        return self.kept.get((system, against), {}).get(metric)


@dataclass(frozen=True)
class Archive:
    results: Results
    scores: dict[str, Scores]  # by test set
    sources: Mapping[str, Any]  # the words and documents of each example of data.test
    equal_lengths: EqualLengths

    @classmethod
    def read(cls, path: Path) -> "Archive":
        try:
            with zipfile.ZipFile(path) as file:
                results = Results.from_json(json.loads(file.read(RESULTS_FILE)), str(path))
                scores = {
                    name: spooled_scores(
                        (row["system"], row["columns"])
                        for row in _rows(file, "scores")
                        if row["test_set"] == name
                    )
                    for name in scored_systems(results)
                }
                [sources] = (row["columns"] for row in _rows(file, "sources"))
                kept = {tuple(row["system"]): row["columns"] for row in _rows(file, "equal length")}
        except (zipfile.BadZipFile, IsADirectoryError, KeyError, TypeError, ValueError):
            raise InputError(f"{path} is not a file that `bassline archive` wrote.") from None
        return cls(results, dict(scores), sources, _KeptEqualLengths(kept=kept))

    def recomputed(self, margin: float | None = None) -> Results:
        """Compare and judge the scores again. Slices need the corpus, and stay as they are."""
        results = replace(self.results, margin=margin or self.results.margin)
        comparisons = [
            comparison
            for name, scores in self.scores.items()
            for comparison in compare(
                results, scores, name, self.equal_lengths if name == "test" else None
            )
        ]
        results = conclude(replace(results, comparisons=comparisons))
        trends = with_slices(results, self.scores["test"], self.sources).trends
        return replace(results, trends=trends)


def archive_of(run: RunFolder) -> bytes:
    """Pack a finished study. The same results give the same bytes."""
    results = current_results(run)
    if not results.complete:
        raise InputError(f"{run.name} has trials to come. Run it to the end first.")
    if not (texts := stored_texts(run, results)):
        raise InputError(f"The cache has lost the test examples of {run.name}. Run it again.")

    def rows() -> Iterator[dict[str, Any]]:
        yield _row("sources", None, source_features(run.examples()))
        for test_set, systems in scored_systems(results).items():
            scores = spooled_scores((name, stored_scores(run, name, test_set)) for name in systems)
            yield from (_row("scores", name, scores[name], test_set) for name in systems)
            if test_set == "test":  # with no margin, this measures all that any margin would
                compare(
                    replace(results, margin=0), scores, texts=(equal := _KeptEqualLengths(texts))
                )
                yield from (_row("equal length", *entry) for entry in equal.kept.items())

    with zipfile.ZipFile(content := BytesIO(), "w") as file:
        file.writestr(_entry(RESULTS_FILE), json.dumps(_without_paths(results), indent=1))
        with file.open(_entry(SCORES_FILE), "w", force_zip64=True) as lines:
            lines.writelines(f"{json.dumps(row)}\n".encode() for row in rows())
    return content.getvalue()


def intervals(results: Results) -> list[Comparison | Trend]:
    parts: list[Comparison | Trend] = [*results.comparisons, *results.trends]
    return [part for part in parts if part.level]


def differing(stored: Results, recomputed: Results) -> list[Comparison | Trend]:
    """List the stored intervals that were not found again."""
    again = {_identity(part): _figures(part) for part in intervals(recomputed)}
    return [
        part
        for part in intervals(stored)
        if not np.allclose(_figures(part), again.get(_identity(part), math.nan), 0, TOLERANCE)
    ]


def _identity(part: Comparison | Trend) -> str:
    names = "kind", "variant", "against", "point", "against_point", "test_set", "metric", "over"
    return json.dumps([part.get(name) for name in names], sort_keys=True)


def _figures(part: Comparison | Trend) -> list[float]:
    middle = part.slope if isinstance(part, Trend) else part.difference
    return [middle, part.low or 0, part.high or 0, part.level or 0]


def _row(kind: str, system: Any, columns: Mapping[str, Any], test_set: str = "test") -> dict:
    lists = {name: np.asarray(values).tolist() for name, values in columns.items()}
    return {"kind": kind, "system": system, "test_set": test_set, "columns": lists}


def _rows(file: zipfile.ZipFile, kind: str) -> Iterator[dict[str, Any]]:
    with file.open(SCORES_FILE) as lines:
        yield from (row for row in map(json.loads, lines) if row["kind"] == kind)


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)  # dated 1980, and not today
    entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
    return entry


def _without_paths(results: Results) -> dict[str, Any]:
    """Write the results with each path cut to the ending that tells it from the others."""
    for trial in results.all_trials:
        trial.path = trial_folder(trial.name)
    settings = [*(trial.params for trial in results.all_trials), *results.baseline_params.values()]
    values = (value for params in settings for value in params.values())
    listed = (part for value in values for part in (value if isinstance(value, list) else [value]))
    paths = {value for value in listed if isinstance(value, str) and re.match("/.+/.", value)}
    text = json.dumps(results.to_json())
    for path in sorted(paths, key=len, reverse=True):
        namesakes = [Path(other).parent for other in paths if Path(other).name == Path(path).name]
        ending = os.path.relpath(path, os.path.commonpath(namesakes))
        text = text.replace(json.dumps(path)[1:-1], json.dumps(ending)[1:-1])
    return json.loads(text)
