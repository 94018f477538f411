"""Measure a corpus for `inspect` and `init`: its counts and lengths, with no model or store."""

import string
from array import array
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, TypedDict

import numpy as np

from orchestrator.data.corpus import Corpus
from orchestrator.data.example import Example
from orchestrator.data.tally import SplitCounts, Tally, overlaps, warnings

SHOWN_EXAMPLES = 5
PERCENTILES = (5, 25, 50, 75, 95, 99, 100)
SOURCE_LENGTHS = (256, 512, 800, 1024, 1600, 2400, 3000, 4096)
TARGET_LENGTHS = (32, 64, 128, 256, 512)
_PUNCTUATION = string.punctuation.encode()


def estimate_size(text: str) -> tuple[int, int]:
    """Count the words, and estimate how many tokens BART and RoBERTa make of the text.

    The weights are a least-squares fit to their tokenizer on English prose, so that sizing a
    corpus needs no download.
    """
    content = text.encode()
    words = len(content.split())
    marks = len(content) - len(content.translate(None, _PUNCTUATION))
    tokens = 0.625 * words + 0.074 * len(content) + 1.08 * marks + 1.3 * content.count(b"\n")
    return words, round(tokens)


@dataclass
class Lengths:
    """The length of each text, in words and in estimated tokens."""

    words: array = field(default_factory=partial(array, "I"))
    tokens: array = field(default_factory=partial(array, "I"))

    def add(self, texts: list[str]) -> None:
        """Add the size of a model's input, which has a token before it and one after each text."""
        sizes = [estimate_size(text) for text in texts]
        self.words.append(sum(words for words, _ in sizes))
        self.tokens.append(1 + sum(tokens + 1 for _, tokens in sizes))

    def over(self, length: int) -> float:
        """Return the share of the texts that have more tokens than `length`."""
        return float(np.mean(np.asarray(self.tokens) > length)) if self.tokens else 0.0

    def percentile(self, percent: float) -> int:
        return _percentile(self.tokens, percent)


@dataclass
class Survey:
    """The measurements of one split."""

    corpus: Corpus
    references: bool  # whether a row without one is bad
    tally: Tally = field(default_factory=Tally)
    first_examples: list[Example] = field(default_factory=list)
    digests: bytearray = field(default_factory=bytearray)
    documents: array = field(default_factory=partial(array, "I"))  # their number in each example
    sources: Lengths = field(default_factory=Lengths)
    summaries: Lengths = field(default_factory=Lengths)

    @property
    def count(self) -> int:
        return len(self.documents)

    def counted(self) -> SplitCounts:
        def id_at(index: int) -> str:
            return next(islice(self.corpus.examples(references=self.references), index, None)).id

        return SplitCounts(self.tally.metadata(), self.digests, id_at)


def survey(corpus: Corpus, *, references: bool = False, at_most: int | None = None) -> Survey:
    """Read a split, or its first `at_most` examples, and measure it."""
    result = Survey(corpus, references, Tally(notes=dict.fromkeys(corpus.notes)))
    for example in islice(corpus.examples(result.tally, references=references), at_most):
        if result.count < SHOWN_EXAMPLES:
            result.first_examples.append(example)
        result.digests += result.tally.add(example)
        result.documents.append(len(example.documents))
        result.sources.add(example.documents)
        for summary in example.summaries:
            result.summaries.add([summary])
    return result


class SplitDescription(TypedDict):
    """One entry of `splits` in the output of `inspect --json`."""

    count: int
    format: str
    references: int
    skipped: dict[str, int]  # bad rows, by reason
    duplicate_ids: int
    lengths: dict[str, dict[str, float]]  # the mean and the percentiles of each measure
    truncated: dict[str, dict[int, float]]  # the share of sources and summaries over each length


def describe_surveys(
    surveys: Mapping[str, Survey], source_lengths: set[int], target_lengths: set[int]
) -> dict[str, Any]:
    """Compile what `inspect` prints. It counts truncation at these lengths and the usual ones."""
    counted = {name: split.counted() for name, split in surveys.items()}
    lengths = sorted({*SOURCE_LENGTHS, *source_lengths}), sorted({*TARGET_LENGTHS, *target_lengths})
    examples = [example for split in surveys.values() for example in split.first_examples]
    notes = [note for split in surveys.values() for note in split.tally.all_notes()]
    return {
        "count": sum(split.count for split in surveys.values()),
        "examples": [example.to_json() for example in examples[:SHOWN_EXAMPLES]],
        "skipped_rows": sum(split.tally.skipped.total() for split in surveys.values()),
        "splits": {
            name: _describe_split(split, counted[name], *lengths) for name, split in surveys.items()
        },
        "shared_sources": [
            {"splits": [earlier, later], "count": len(indices)}
            for later, earlier, indices in overlaps(counted)
        ],
        "warnings": warnings(counted),
        "notes": list(dict.fromkeys(notes)),
    }


def _describe_split(
    split: Survey, counted: SplitCounts, source_lengths: list[int], target_lengths: list[int]
) -> SplitDescription:
    measures = {
        "documents": split.documents,
        "source_words": split.sources.words,
        "source_tokens": split.sources.tokens,
        "summary_words": split.summaries.words,
        "summary_tokens": split.summaries.tokens,
    }
    return SplitDescription(
        count=split.count,
        format=split.corpus.format,
        references=split.tally.counts["references"],
        skipped=dict(split.tally.skipped),
        duplicate_ids=len(counted.repeated_ids()),
        lengths={name: _distribution(values) for name, values in measures.items() if values},
        truncated={
            "sources": _truncated_shares(split.sources, source_lengths),
            "summaries": _truncated_shares(split.summaries, target_lengths),
        },
    )


def _distribution(values: array) -> dict[str, float]:
    percentiles = {f"p{percent}": _percentile(values, percent) for percent in PERCENTILES}
    return {"mean": round(float(np.mean(values)), 1), **percentiles}


def _truncated_shares(lengths: Lengths, limits: list[int]) -> dict[int, float]:
    return {limit: round(lengths.over(limit), 4) for limit in limits}


def _percentile(values: array, percent: float) -> int:
    return int(np.percentile(values, percent, method="inverted_cdf"))
