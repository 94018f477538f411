"""Measures that need the summaries themselves: scores at equal length, precision and recall."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

import numpy as np

from orchestrator.components.metrics import Metric, Rouge
from orchestrator.components.metrics.scorer import composed, repeats, score_all
from orchestrator.components.text.rouge_protocols import ROUGE_PROTOCOLS
from orchestrator.components.text.rouge_scores import Overlap, first_words, scoring_overlap
from orchestrator.data.example import Example
from orchestrator.data.grouping import row_groups
from orchestrator.evaluation.results.schema import Results, ScoredSet
from orchestrator.evaluation.trial_groups import rouge_metric

_CHUNK = 512  # examples that are held at once


class EqualLengths(Protocol):
    """All that a comparison needs of the summaries."""

    def at_equal_length(self, system: str, against: str, metric: str) -> np.ndarray | None: ...


@dataclass(frozen=True)
class Texts:
    """One test set and each system's summaries of it. They are read again at each use."""

    examples: Callable[[], Iterable[Example]]
    summaries: Callable[[str], Iterable[str]]  # by the name of a trial or a baseline
    protocol: str
    metrics: Sequence[Metric] = ()  # those beside ROUGE that can be computed again

    def scored_set(self, results: Results) -> ScoredSet:
        """Describe the test set, for the systems that have scores in `results`."""
        trials = {trial.name: trial.metrics for trial in results.trials if trial.metrics}
        metric = rouge_metric(results)
        return ScoredSet(
            groups=row_groups(self.examples()),
            ignoring_input=[name for name in trials if repeats(self.summaries(name))],
            precision_recall={
                name: self.precision_and_recall(name, metric)
                for name, means in (trials | results.baselines).items()
                if metric in means
            },
        )

    def at_equal_length(self, system: str, against: str, metric: str) -> np.ndarray | None:
        """Give each example's difference once the longer summary is cut to the other's words."""
        scorer = next(
            (candidate for candidate in (Rouge(), *self.metrics) if metric in candidate.columns),
            None,
        )
        if scorer is None:
            return None
        differences = []
        for examples, *sides in self._chunks(system, against):
            words = [min(len(text.split()) for text in pair) for pair in zip(*sides, strict=True)]
            one, other = (
                self._scores(scorer, metric, list(map(first_words, side, words)), examples)
                for side in sides
            )
            differences.append(np.subtract(one, other))
        return np.concatenate(differences)

    def precision_and_recall(self, system: str, metric: str) -> dict[str, float]:
        """Average the two parts of a ROUGE score."""
        parts = [
            (overlap.precision, overlap.recall)
            for examples, summaries in self._chunks(system)
            for overlap in self._overlaps(metric, summaries, examples)
        ]
        precision, recall = 100 * np.mean(parts, axis=0)
        return {f"{metric}_precision": float(precision), f"{metric}_recall": float(recall)}

    def _scores(
        self, scorer: Metric, metric: str, summaries: Sequence[str], examples: Sequence[Example]
    ) -> list[float]:
        if not isinstance(scorer, Rouge):
            return score_all([scorer], summaries, examples, self.protocol).values[metric]
        protocol = ROUGE_PROTOCOLS[
            self.protocol
        ]  # one kind of ROUGE takes a fraction of the time of four
        return [
            100 * overlap.score(protocol) for overlap in self._overlaps(metric, summaries, examples)
        ]

    def _overlaps(
        self, metric: str, summaries: Sequence[str], examples: Sequence[Example]
    ) -> Iterator[Overlap]:
        for summary, example in zip(composed(summaries), examples, strict=True):
            references = composed(example.summaries) or [""]
            yield scoring_overlap(metric, summary, references, ROUGE_PROTOCOLS[self.protocol])

    def _chunks(self, *systems: str) -> Iterator[Iterable[Any]]:
        """Yield some examples, and then each system's summaries of them."""
        rows = zip(self.examples(), *map(self.summaries, systems), strict=True)
        while chunk := list(islice(rows, _CHUNK)):
            yield zip(*chunk, strict=True)
