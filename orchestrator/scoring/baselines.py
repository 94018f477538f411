"""Extractive baselines: summaries made of the source's own words, with no training."""

import re
from collections.abc import Sequence

from orchestrator.corpora.example import Example
from orchestrator.errors import InputError

BASELINES = ("lead", "lexrank", "oracle")
# Raise this whenever a baseline's summary can change: it is part of their cache keys.
VERSION = 1

_ABBREVIATION = re.compile(r"\W*(?:(?:[^\W\d]\.)+|(?:Mrs?|Ms|Dr|Prof|St|Sen|Rep|Gov|Gen|vs)\.)")
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]*$")


def summarize(name: str, example: Example, words: int) -> str:
    """`words` is the length of Lead and LexRank. The oracle takes the length that scores best."""
    match name:
        case "lead":
            return " ".join(" ".join(example.documents).split(maxsplit=words)[:words])
        case "lexrank":
            from orchestrator.scoring.lexrank import lexrank

            return lexrank(split_sentences(example.documents), words)
        case "oracle":
            from orchestrator.scoring.oracle import oracle

            return oracle(split_sentences(example.documents), example.summaries)
    raise InputError(f"Unknown baseline {name!r}. Use one of: {', '.join(BASELINES)}.")


def split_sentences(documents: Sequence[str]) -> list[str]:
    """A sentence ends at its mark or at a blank line, so hard-wrapped text stays whole."""
    sentences = []
    for paragraph in re.split(r"\n\s*\n", "\n\n".join(documents)):
        words, start = paragraph.split(), 0
        for end, word in enumerate(words, 1):
            ends = _SENTENCE_END.search(word) and not _ABBREVIATION.fullmatch(word)
            if ends or end == len(words):
                sentences.append(" ".join(words[start:end]))
                start = end
    return sentences
