"""Read an archive."""

import json
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from orchestrator.errors import InputError
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.statistics.comparisons import Scores
from orchestrator.evaluation.statistics.spooled_scores import spooled_scores
from orchestrator.evaluation.statistics.texts import EqualLengths
from orchestrator.evaluation.stored_results import scored_systems
from orchestrator.store.results_layout import RESULTS_FILE

SCORES_FILE = "scores.jsonl"


@dataclass
class KeptEqualLengths:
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
            with zipfile.ZipFile(path) as file, file.open(SCORES_FILE) as lines:
                results = Results.from_json(json.loads(file.read(RESULTS_FILE)), str(path))
                return cls._from_rows(results, map(json.loads, lines))
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, KeyError, TypeError, ValueError):
            raise InputError(
                f"{path} is damaged, or is not a file that `bassline archive` wrote."
            ) from None

    @classmethod
    def _from_rows(cls, results: Results, rows: Iterator[dict[str, Any]]) -> "Archive":
        """Read the rows once, with one system's scores in memory at a time."""
        scores: dict[str, Scores] = {}
        others = defaultdict[str, list[dict[str, Any]]](list)
        for (kind, test_set), group in groupby(rows, itemgetter("kind", "test_set")):
            if kind == "scores":
                scores[test_set] = spooled_scores(map(itemgetter("system", "columns"), group))
            else:
                others[kind] += group
        for test_set, systems in scored_systems(results).items():
            columns = (column for system in systems for column in scores[test_set][system].values())
            if len(set(map(len, columns))) != 1:
                raise ValueError("the columns of a test set differ in length")
        [sources] = (row["columns"] for row in others["sources"])
        kept = {tuple(row["system"]): row["columns"] for row in others["equal length"]}
        return cls(results, scores, sources, KeptEqualLengths(kept=kept))
