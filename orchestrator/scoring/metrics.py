"""Per-example scores of summaries, with a count of whatever makes them doubtful."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, get_args
from unicodedata import normalize

from orchestrator.config.schema import Metric
from orchestrator.corpora.example import Example
from orchestrator.errors import InputError
from orchestrator.scoring import protocols
from orchestrator.scoring.novelty import novel_ngrams

if TYPE_CHECKING:
    from orchestrator.scoring.bertscore import BertScore

METRICS: tuple[str, ...] = get_args(Metric)
PROTOCOLS = tuple(protocols.BY_NAME)
# Raise this whenever a score can change, and `stages.score.Score.revision` with it.
VERSION = 2

_TROUBLES = {
    "empty_summaries": "have an empty summary, which scores 0.",
    "empty_references": "have no reference text, and score 0.",
    "unread_by_rouge": (
        "have a summary or reference with many letters outside a-z. ROUGE drops such letters, "
        "so it says little or nothing about these examples."
    ),
    "cut_by_bertscore": "have a summary or reference that BERTScore cut to 512 subwords.",
}


@dataclass
class Scored:
    values: dict[str, list[float]]  # by metric, one per example; a corpus scores their mean
    counts: dict[str, int]  # examples with each kind of trouble


class Scorer:
    """Loads what its metrics need on first use, and keeps it for later calls."""

    def __init__(self, metrics: Sequence[str], protocol: str) -> None:
        for metric in metrics:
            _check_choice("metric", metric, METRICS)
        _check_choice("protocol", protocol, PROTOCOLS)
        self._metrics = metrics
        self._protocol = protocols.BY_NAME[protocol]

    def score(self, summaries: Sequence[str], examples: Sequence[Example]) -> Scored:
        summaries = _composed(summaries)
        examples = [Example(e.id, _composed(e.documents), _composed(e.summaries)) for e in examples]
        values: dict[str, list[float]] = defaultdict(list)
        counts: Counter[str] = Counter()
        for summary, example in zip(summaries, examples, strict=True):
            for name, value in self._word_scores(summary, example).items():
                values[name].append(value)
            counts.update(self._troubles(summary, example.summaries))
        if "bertscore" in self._metrics:
            values["bertscore"] = self._bertscore.score(summaries, [e.summaries for e in examples])
        return Scored(dict(values), dict(counts))

    def _word_scores(self, summary: str, example: Example) -> dict[str, float]:
        from orchestrator.scoring.rouge import rouge

        scores: dict[str, float] = {}
        if "rouge" in self._metrics:
            scores |= rouge(summary, example.summaries or [""], self._protocol)
        if "novel_ngrams" in self._metrics:
            scores |= novel_ngrams(summary, example.documents)
        return scores | {"summary_words": float(len(summary.split()))}

    def _troubles(self, summary: str, references: Sequence[str]) -> dict[str, int]:
        from orchestrator.scoring.rouge import mostly_unread

        texts = [summary, *references]
        found = {
            "empty_summaries": not summary.strip(),
            "empty_references": not "".join(references).strip(),
        }
        if "rouge" in self._metrics:
            found["unread_by_rouge"] = any(map(mostly_unread, texts))
        if "bertscore" in self._metrics:
            found["cut_by_bertscore"] = any(map(self._bertscore.cuts, texts))
        return {name: int(present) for name, present in found.items()}

    @cached_property
    def _bertscore(self) -> "BertScore":
        from orchestrator.scoring.bertscore import BertScore

        return BertScore()


def signature(metrics: Sequence[str], protocol: str, version: int = VERSION) -> str:
    """The settings behind a score. Scores are comparable when their signatures agree."""
    parts = []
    if "rouge" in metrics:
        rule = protocols.BY_NAME[protocol]
        parts += [f"rouge:{protocol}", f"measure:{rule.measure}", f"refs:{rule.references}"]
        parts += [f"stem:{rule.stemmer}", f"bytes:{rule.byte_limit or 'all'}"]
    if "bertscore" in metrics:
        parts.append("bertscore:roberta-large_L17_no-idf_rescaled")
    if "novel_ngrams" in metrics:
        parts.append("novel:distinct")
    return "|".join([*parts, f"version:{version}"])


def read_signature(text: str) -> dict[str, str]:
    return dict(part.partition(":")[::2] for part in text.split("|"))


def warnings(counts: Mapping[str, int], examples: int, commonest_summary: int) -> list[str]:
    """`commonest_summary` is how often the most frequent summary occurs."""
    found = [
        f"{counts[name]:,} of {examples:,} examples {trouble}"
        for name, trouble in _TROUBLES.items()
        if counts.get(name)
    ]
    repeated = commonest_summary > max(1, examples / 2, counts.get("empty_summaries", 0))
    if repeated:
        found.append(
            f"{commonest_summary:,} of {examples:,} examples have the same summary: "
            "the system seems to ignore its input."
        )
    return found


def _composed(texts: Sequence[str]) -> list[str]:
    """An accent may be stored with its letter or after it: both are the same word."""
    return [normalize("NFC", text) for text in texts]


def _check_choice(kind: str, name: str, choices: Sequence[str]) -> None:
    if name not in choices:
        raise InputError(f"Unknown {kind} {name!r}. Use one of: {', '.join(choices)}.")
