"""Made-up prose, with word frequencies that follow Zipf's law."""

import gzip
import json
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path

import numpy as np

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
VOCABULARY = ["".join(parts) for n in (1, 2, 3) for parts in product(_SYLLABLES, repeat=n)][:30_000]
SENTENCE_WORDS = 20
PATENT_WORDS, ABSTRACT_WORDS = 3573, 117  # BIGPATENT's means


def words(count: int, seed: int = 0) -> list[str]:
    weights = 1 / np.arange(1, len(VOCABULARY) + 1)
    ranks = np.random.default_rng(seed).choice(len(VOCABULARY), count, p=weights / weights.sum())
    return [VOCABULARY[rank] for rank in ranks.tolist()]


def sentences(count: int, seed: int = 0) -> list[str]:
    """Make sentences of `count` words in all."""
    drawn = words(count, seed)
    starts = range(0, count, SENTENCE_WORDS)
    return [" ".join(drawn[start : start + SENTENCE_WORDS]) + "." for start in starts]


def write_patents(file: Path, count: int) -> None:
    """Write JSON Lines of patents and their abstracts, compressed if the name ends in `.gz`."""
    lines = (f"{json.dumps(row)}\n".encode() for row in islice(_patents(), count))
    with gzip.open(file, "wb", 1) if file.suffix == ".gz" else file.open("wb") as stream:
        stream.writelines(lines)


def _patents() -> Iterator[dict[str, str]]:
    pool, rng = np.array(sentences(1_000_000), object), np.random.default_rng(0)
    while True:
        text, summary = (
            " ".join(rng.choice(pool, round(length / SENTENCE_WORDS)))
            for length in (PATENT_WORDS, ABSTRACT_WORDS)
        )
        yield {"text": text, "summary": summary}
