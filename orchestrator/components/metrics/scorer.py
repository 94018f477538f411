"""Score summaries with several metrics, and write the scores' signature and warnings."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from unicodedata import normalize

from orchestrator.components.metrics import METRICS, Metric, Rouge, Scored
from orchestrator.components.text.sentences import LSUM_SPLITTING
from orchestrator.data.example import Example

# Raise this whenever a score can change, and withdraw the stored ones in `migrations`.
VERSION = 2
_WARNINGS_BY_COUNT = {
    "empty_summaries": "an empty summary, which scores 0.",
    "empty_references": "no reference text, and score 0.",
} | {name: text for metric in METRICS.values() for name, text in metric.warnings_by_count.items()}


def score_all(
    metrics: Sequence[Metric], summaries: Sequence[str], examples: Sequence[Example], protocol: str
) -> Scored:
    """Run each metric on NFC-normalised texts, and merge the results."""
    summaries = composed(summaries)
    examples = [Example(e.id, composed(e.documents), composed(e.summaries)) for e in examples]
    total = Scored({}, {"empty_summaries": sum(not text.strip() for text in summaries)})
    total.counts["empty_references"] = sum(not "".join(e.summaries).strip() for e in examples)
    for metric in metrics:
        scored = metric.score(summaries, examples, protocol)
        total.values |= scored.values
        total.counts |= scored.counts
        total.details |= scored.details
        total.sums |= scored.sums
    total.values["summary_words"] = [float(len(text.split())) for text in summaries]
    return total


def signature(metrics: Sequence[Metric], protocol: str) -> str:
    """Name the settings behind a score. Scores are comparable when their signatures agree."""
    parts = [metric.signature(protocol) for metric in metrics]
    if any(isinstance(metric, Rouge) for metric in metrics):
        parts.append(f"lsum:{LSUM_SPLITTING}")
    return "|".join([*parts, f"version:{VERSION}"])


def read_signature(text: str) -> dict[str, str]:
    return dict(part.partition(":")[::2] for part in text.split("|"))


def repeats(summaries: Iterable[str]) -> int:
    """Count the copies of the commonest summary if most examples have it, or else return 0."""
    counts = Counter(hash(text) if text.strip() else None for text in summaries)
    summary, copies = counts.most_common(1)[0]
    return copies if summary is not None and copies > max(1, counts.total() / 2) else 0


def warnings(counts: Mapping[str, int], examples: int, repeated: int) -> list[str]:
    """Write a warning for each non-zero count. `repeated` is the result of `repeats`."""
    messages = [
        f"{counts[name]:,} of {examples:,} examples have {text}"
        for name, text in _WARNINGS_BY_COUNT.items()
        if counts.get(name)
    ]
    if repeated:
        messages.append(
            f"{repeated:,} of {examples:,} examples have the same summary: the system seems to "
            "ignore its input."
        )
    return messages


def composed(texts: Sequence[str]) -> list[str]:
    """Normalise texts to NFC, so that an accented word matches however it is stored."""
    return [normalize("NFC", text) for text in texts]
