"""Sentence splitting: one rule for sources, and another for the summaries in ROUGE-Lsum."""

import re
from collections.abc import Sequence
from itertools import pairwise

LSUM_SPLITTING = "lines+stops"  # names the rule of `lsum_sentences` in signatures
_ABBREVIATION = re.compile(r"\W*(?:(?:[^\W\d]\.)+|(?:Mrs?|Ms|Dr|Prof|St|Sen|Rep|Gov|Gen|vs)\.)")
_LAST_WORD = re.compile(r"[.!?][\"'”’)]*$")
_AFTER_STOP = re.compile(r"(?<=[.!?])\s|\n")


def split_sentences(documents: Sequence[str]) -> list[str]:
    """Split at each sentence's mark and at blank lines, so that hard-wrapped text stays whole."""
    sentences = []
    for paragraph in re.split(r"\n\s*\n", "\n\n".join(documents)):
        words, start = paragraph.split(), 0
        for end, word in enumerate(words, 1):
            if _ends_sentence(word) or end == len(words):
                sentences.append(" ".join(words[start:end]))
                start = end
    return sentences


def lsum_sentences(text: str) -> list[str]:
    """Split a text into sentences for ROUGE-Lsum.

    A text with one sentence on each line is split only at its line breaks, as by rouge-score. Any
    other text is also split after each `.`, `!` and `?`.
    """
    lines = text.strip().split("\n")
    if len(lines) > 1 and not any(map(_has_several_sentences, lines)):
        return lines
    return _AFTER_STOP.split(text)


def _has_several_sentences(line: str) -> bool:
    """Look for a stop within the line: alone in tokenised text, and elsewhere before a capital."""
    return any(
        (word in ".!?" and after[0].isalnum()) or (after[0].isupper() and _ends_sentence(word))
        for word, after in pairwise(line.split())
    )


def _ends_sentence(word: str) -> bool:
    return bool(_LAST_WORD.search(word)) and not _ABBREVIATION.fullmatch(word)
