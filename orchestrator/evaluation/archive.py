"""A study's results and per-example scores without any text, and its intervals computed from them.

An archive is a zip file. `results.json` is the study's, without warnings, errors or paths. Each
line of `scores.jsonl` is `{kind, system, test_set, columns}`, with a value in every column for
each test example, in the corpus's order.
"""

import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from orchestrator.errors import InputError
from orchestrator.evaluation.conclusion import conclude
from orchestrator.evaluation.labels import quality_metrics
from orchestrator.evaluation.results.points import system_text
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
from orchestrator.evaluation.trial_groups import on_test_set
from orchestrator.evaluation.wording.verdict import headline
from orchestrator.store.results_layout import RESULTS_FILE, trial_folder

SCORES_FILE = "scores.jsonl"
TOLERANCE = 1e-6  # within which another machine's interval is the same
# A whole string of JSON that is an absolute path, or a URI other than a public corpus's.
_PRIVATE_PATH = re.compile(r'(?<=[\[ ]")(?:/|(?!hf|reuters)\w+://)(?:[^"\\]|\\.)+(?=")')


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
            for name, systems in scored_systems(results).items():
                [_] = {
                    len(column) for system in systems for column in scores[name][system].values()
                }
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, KeyError, TypeError, ValueError):
            raise InputError(
                f"{path} is damaged, or is not a file that `bassline archive` wrote."
            ) from None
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
        stored = intervals(self.results)
        for index, comparison in enumerate(comparisons):
            # Only ROUGE is archived at equal length. For another metric, the stored interval holds.
            if comparison.length_ratio and not comparison.equal_length:
                ends = stored.get(_name(comparison), {"equal_length": None})["equal_length"]
                comparisons[index] = replace(comparison, equal_length=ends)
        results = conclude(replace(results, comparisons=comparisons))
        trends = with_slices(results, self.scores["test"], self.sources).trends
        return replace(results, trends=trends)

    def discrepancies(self) -> list[str]:
        """Name each stored mean, interval or verdict that does not follow from the scores."""
        stored, again = self.results, self.recomputed()
        old, new = intervals(stored), intervals(again)
        names = [name for name in old | new if not _agree(old.get(name), new.get(name))]
        if headline(stored).outcome != headline(again).outcome:
            names.append("the verdict")
        for test_set, scores in self.scores.items():
            view = on_test_set(stored, test_set)
            means = {trial.name: trial.metrics for trial in view.trials} | view.baselines
            names += [
                f"the mean {metric} of {system}"
                for system, columns in scores.items()
                for metric in quality_metrics(stored)
                if metric in columns
                and not _agree(means[system].get(metric), columns[metric].mean())
            ]
        return names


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
                    replace(results, margin=0), scores, texts=(equal := _KeptEqualLengths(texts))
                )
                yield from (_row("equal length", *entry) for entry in equal.kept.items())

    with zipfile.ZipFile(content := BytesIO(), "w") as file:
        file.writestr(_entry(RESULTS_FILE), json.dumps(_publishable(results), indent=1))
        with file.open(_entry(SCORES_FILE), "w", force_zip64=True) as lines:
            lines.writelines(f"{json.dumps(row)}\n".encode() for row in rows())
    return content.getvalue()


def intervals(results: Results) -> dict[str, Comparison | Trend]:
    """Name each comparison and trend that has an interval."""
    parts: list[Comparison | Trend] = [*results.comparisons, *results.trends]
    return {_name(part): part for part in parts if part.level}


def _name(part: Comparison | Trend) -> str:
    if isinstance(part, Trend):
        return f"{system_text(part.variant, part.point)} against {part.against}, over {part.over}"
    where = f" on {part.test_set}" if part.test_set else ""
    return f"{part.label} against {part.against_label}, {part.metric}{where} ({part.kind})"


def _agree(one: Any, other: Any) -> bool:
    """Compare two JSON values, with numbers within the tolerance."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_agree(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_agree, one, other))
    if isinstance(one, float) and isinstance(other, float):
        return bool(np.isclose(one, other, rtol=0, atol=TOLERANCE, equal_nan=True))
    return one == other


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
