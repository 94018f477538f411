"""ROUGE-1, -2, -L and -Lsum of one summary (Lin, 2004)."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from orchestrator.scoring.overlap import lcs_length, ngrams, union_lcs_length
from orchestrator.scoring.protocols import Protocol
from orchestrator.scoring.sentences import lsum_sentences
from orchestrator.scoring.stemming import nltk_stem, perl_stem

_TOKEN = re.compile(r"[a-z0-9]+")
_STEMMERS = {"nltk": nltk_stem, "rouge155": perl_stem}


class Overlap(NamedTuple):
    shared: int
    summary: int
    reference: int

    @property
    def recall(self) -> float:
        return self.shared / self.reference if self.shared else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.shared / (self.summary + self.reference) if self.shared else 0.0


class _Text:
    def __init__(self, text: str, protocol: Protocol) -> None:
        if limit := protocol.byte_limit:
            text = text.strip().encode(errors="replace")[:limit].decode(errors="ignore")
        self.sentences = [stems(part, protocol.stemmer) for part in lsum_sentences(text)]
        self.tokens = list(chain.from_iterable(self.sentences))
        self.unigrams = Counter(ngrams(self.tokens, 1))
        self.bigrams = Counter(ngrams(self.tokens, 2))


def stems(text: str, stemmer: str = "nltk") -> list[str]:
    return list(map(_STEMMERS[stemmer], _TOKEN.findall(text.lower())))


def ngram_overlap(summary: Counter, reference: Counter) -> Overlap:
    return Overlap((summary & reference).total(), summary.total(), reference.total())


def rouge(summary: str, references: Sequence[str], protocol: Protocol) -> dict[str, float]:
    """Score a summary from 0 to 100."""
    text = _Text(summary, protocol)
    overlaps = [_overlaps(text, _Text(reference, protocol)) for reference in references]
    return {name: _score([each[name] for each in overlaps], protocol) for name in overlaps[0]}


def mostly_unread(text: str) -> bool:
    """Tell whether ROUGE, which keeps a-z and 0-9 only, loses over a tenth of the letters."""
    if text.isascii():
        return False
    letters = [character for character in text if character.isalpha()]
    return 10 * sum(not letter.isascii() for letter in letters) > len(letters)


def _overlaps(summary: _Text, reference: _Text) -> dict[str, Overlap]:
    lengths = len(summary.tokens), len(reference.tokens)
    return {
        "rouge1": ngram_overlap(summary.unigrams, reference.unigrams),
        "rouge2": ngram_overlap(summary.bigrams, reference.bigrams),
        "rougeL": Overlap(lcs_length(reference.tokens, summary.tokens), *lengths),
        "rougeLsum": Overlap(union_lcs_length(reference.sentences, summary.sentences), *lengths),
    }


def _score(overlaps: list[Overlap], protocol: Protocol) -> float:
    if protocol.references == "pooled":
        overlaps = [Overlap(*map(sum, zip(*overlaps, strict=True)))]
    return 100 * max(each.f1 if protocol.measure == "f1" else each.recall for each in overlaps)
