"""ROUGE-1, -2, -L and -Lsum of one summary (Lin, 2004)."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

from orchestrator.components.text.ngrams import lcs_length, ngrams, union_lcs_length
from orchestrator.components.text.rouge_protocols import RougeProtocol
from orchestrator.components.text.sentences import lsum_sentences
from orchestrator.components.text.stemming import nltk_stem, perl_stem

_TOKEN = re.compile(r"[a-z0-9]+")
_STEMMERS = {"nltk": nltk_stem, "rouge155": perl_stem}


class Overlap(NamedTuple):
    """Counts of tokens or n-grams: those that both texts share, and each text's total."""

    shared: int
    summary: int
    reference: int

    @property
    def precision(self) -> float:
        return self.shared / self.summary if self.shared else 0.0

    @property
    def recall(self) -> float:
        return self.shared / self.reference if self.shared else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.shared / (self.summary + self.reference) if self.shared else 0.0

    def score(self, protocol: RougeProtocol) -> float:
        return self.f1 if protocol.measure == "f1" else self.recall


class _Text:
    def __init__(self, text: str, protocol: RougeProtocol) -> None:
        if limit := protocol.byte_limit:
            text = text.strip().encode(errors="replace")[:limit].decode(errors="ignore")
        self.sentences = [stems(part, protocol.stemmer) for part in lsum_sentences(text)]
        self.tokens = list(chain.from_iterable(self.sentences))
        self.unigrams = Counter(ngrams(self.tokens, 1))
        self.bigrams = Counter(ngrams(self.tokens, 2))


def stems(text: str, stemmer: str = "nltk") -> list[str]:
    return list(map(_STEMMERS[stemmer], _TOKEN.findall(text.lower())))


def rouge(summary: str, references: Sequence[str], protocol: RougeProtocol) -> dict[str, float]:
    """Score a summary from 0 to 100."""
    overlaps = scoring_overlaps(summary, references, protocol)
    return {name: 100 * overlap.score(protocol) for name, overlap in overlaps.items()}


def scoring_overlaps(
    summary: str, references: Sequence[str], protocol: RougeProtocol
) -> dict[str, Overlap]:
    """Compute the overlap behind each of the four ROUGE scores."""
    texts = [_Text(text, protocol) for text in (summary, *references)]
    return {name: _combined_overlap(name, texts[0], texts[1:], protocol) for name in _SHARED}


def scoring_overlap(
    metric: str, summary: str, references: Sequence[str], protocol: RougeProtocol
) -> Overlap:
    """Compute the overlap behind one ROUGE score, such as `rouge2`."""
    texts = [_Text(text, protocol) for text in (summary, *references)]
    return _combined_overlap(metric, texts[0], texts[1:], protocol)


def first_words(text: str, count: int) -> str:
    """Truncate a text to `count` words. Line breaks are kept, since they end sentences."""
    rest = "".join(text.split(maxsplit=count)[count:])
    return text.removesuffix(rest).rstrip()


def mostly_unread(text: str) -> bool:
    """Tell whether ROUGE, which keeps a-z and 0-9 only, loses over a tenth of the letters."""
    if text.isascii():
        return False
    letters = [character for character in text if character.isalpha()]
    return 10 * sum(not letter.isascii() for letter in letters) > len(letters)


_SHARED: dict[str, Callable[[_Text, _Text], int]] = {
    "rouge1": lambda summary, reference: (summary.unigrams & reference.unigrams).total(),
    "rouge2": lambda summary, reference: (summary.bigrams & reference.bigrams).total(),
    "rougeL": lambda summary, reference: lcs_length(reference.tokens, summary.tokens),
    "rougeLsum": lambda summary, reference: union_lcs_length(
        reference.sentences, summary.sentences
    ),
}


def _combined_overlap(
    metric: str, summary: _Text, references: list[_Text], protocol: RougeProtocol
) -> Overlap:
    """Pool the overlaps with all references, or take the one that scores best."""

    def size(text: _Text) -> int:
        return text.bigrams.total() if metric == "rouge2" else len(text.tokens)

    overlaps = [
        Overlap(_SHARED[metric](summary, reference), size(summary), size(reference))
        for reference in references
    ]
    if protocol.references == "pooled":
        return Overlap(*map(sum, zip(*overlaps, strict=True)))
    return max(overlaps, key=lambda overlap: overlap.score(protocol))
