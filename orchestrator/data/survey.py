"""How a corpus is read and how long its texts are, with no model and no store."""

import string
from array import array
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from orchestrator.data.corpus import Corpus
from orchestrator.data.example import Example
from orchestrator.data.tally import Counted, Tally, overlaps, warnings

SHOWN_EXAMPLES = 5
PERCENTILES = (5, 25, 50, 75, 95, 99, 100)
SOURCE_LENGTHS = (256, 512, 800, 1024, 1600, 2400, 3000, 4096)
TARGET_LENGTHS = (32, 64, 128, 256, 512)
_PUNCTUATION = string.punctuation.encode()


def size(text: str) -> tuple[int, int]:
    """Count the words, and estimate how many tokens BART and RoBERTa make of the text.

    The weights are a least-squares fit to their tokenizer on English prose, so that sizing a
    corpus needs no download.
    """
    content = text.encode()
    words, marks = len(content.split()), len(content) - len(content.translate(None, _PUNCTUATION))
    tokens = 0.625 * words + 0.074 * len(content) + 1.08 * marks + 1.3 * content.count(b"\n")
    return words, round(tokens)


@dataclass
class Lengths:
    words: array = field(default_factory=partial(array, "I"))
    tokens: array = field(default_factory=partial(array, "I"))

    def add(self, texts: list[str]) -> None:
        """Add the size of a model's input, which has a token before it and one after each text."""
        sizes = [size(text) for text in texts]
        self.words.append(sum(words for words, _ in sizes))
        self.tokens.append(1 + sum(tokens + 1 for _, tokens in sizes))

    def over(self, length: int) -> float:
        return float(np.mean(np.asarray(self.tokens) > length)) if self.tokens else 0.0

    def percentile(self, percent: float) -> int:
        return _percentile(self.tokens, percent)


@dataclass
class Survey:
    corpus: Corpus
    references: bool  # whether a row without one is bad
    tally: Tally = field(default_factory=Tally)
    first: list[Example] = field(default_factory=list)
    digests: bytearray = field(default_factory=bytearray)
    documents: array = field(default_factory=partial(array, "I"))
    sources: Lengths = field(default_factory=Lengths)
    summaries: Lengths = field(default_factory=Lengths)

    @property
    def count(self) -> int:
        return len(self.documents)

    def counted(self) -> Counted:
        def id_at(place: int) -> str:
            return next(islice(self.corpus.examples(references=self.references), place, None)).id

        return Counted(self.tally.facts(), self.digests, id_at)


def survey(corpus: Corpus, *, references: bool = False, at_most: int | None = None) -> Survey:
    found = Survey(corpus, references, Tally(notes=dict.fromkeys(corpus.notes)))
    for example in islice(corpus.examples(found.tally, references=references), at_most):
        if found.count < SHOWN_EXAMPLES:
            found.first.append(example)
        found.digests += found.tally.add(example)
        found.documents.append(len(example.documents))
        found.sources.add(example.documents)
        for summary in example.summaries:
            found.summaries.add([summary])
    return found


def described(
    surveys: Mapping[str, Survey], source_lengths: set[int], target_lengths: set[int]
) -> dict[str, Any]:
    """Compile what `inspect` prints. It counts truncation at these lengths and the usual ones."""
    counted = {name: own.counted() for name, own in surveys.items()}
    lengths = sorted({*SOURCE_LENGTHS, *source_lengths}), sorted({*TARGET_LENGTHS, *target_lengths})
    examples = [example for own in surveys.values() for example in own.first]
    return {
        "count": sum(own.count for own in surveys.values()),
        "examples": [example.to_json() for example in examples[:SHOWN_EXAMPLES]],
        "skipped_rows": sum(own.tally.skipped.total() for own in surveys.values()),
        "splits": {name: _split(own, counted[name], *lengths) for name, own in surveys.items()},
        "shared_sources": [
            {"splits": [earlier, later], "count": len(places)}
            for later, earlier, places in overlaps(counted)
        ],
        "warnings": warnings(counted),
        "notes": list({note: None for own in surveys.values() for note in own.tally.told()}),
    }


def _split(own: Survey, counted: Counted, sources: list[int], targets: list[int]) -> dict[str, Any]:
    measures = {
        "documents": own.documents,
        "source_words": own.sources.words,
        "source_tokens": own.sources.tokens,
        "summary_words": own.summaries.words,
        "summary_tokens": own.summaries.tokens,
    }
    return {
        "count": own.count,
        "format": own.corpus.format,
        "references": counted.facts["references"],
        "skipped": counted.facts["skipped"],
        "duplicate_ids": len(counted.repeated_ids()),
        "lengths": {
            name: {"mean": round(float(np.mean(values)), 1)}
            | {f"p{percent}": _percentile(values, percent) for percent in PERCENTILES}
            for name, values in measures.items()
            if values
        },
        "truncated": {
            "sources": {length: round(own.sources.over(length), 4) for length in sources},
            "summaries": {length: round(own.summaries.over(length), 4) for length in targets},
        },
    }


def _percentile(values: array, percent: float) -> int:
    return int(np.percentile(values, percent, method="inverted_cdf"))
