"""Which sentences of a source bear on a claim, and how much of a summary is copied."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from orchestrator.components.text.ngrams import ngrams
from orchestrator.components.text.sentences import split_sentences
from orchestrator.components.text.stemming import nltk_stem

LONGEST_SENTENCE = 80  # words; a text without stops is taken in parts of this many
COVERED = 0.3  # what a word is still worth once a chosen sentence has it
COPIED_RUN = 4  # words
_WORD = re.compile(r"\w+")


class Evidence:
    """A source's sentences. Finding those for a claim takes a few passes over them."""

    def __init__(self, documents: Sequence[str]) -> None:
        whole = (sentence.split() for sentence in split_sentences(documents))
        self.sentences = [
            " ".join(words[start : start + LONGEST_SENTENCE])
            for words in whole
            for start in range(0, len(words), LONGEST_SENTENCE)
        ]
        self.stems = list(map(_stems, self.sentences))
        self.counts = Counter(chain.from_iterable(self.stems))

    def premises(self, claim: str, sizes: Sequence[int]) -> list[str]:
        """Join, for each size, so many sentences that share the most rare words with the claim."""
        total, asked = len(self.sentences), _stems(claim)
        worth = {
            stem: math.log(1 + total / self.counts[stem]) for stem in asked & self.counts.keys()
        }
        shared, chosen = dict(enumerate(own & asked for own in self.stems)), list[int]()
        while shared and len(chosen) < max(sizes):
            best = max(shared, key=lambda number: math.fsum(map(worth.__getitem__, shared[number])))
            chosen.append(best)
            for stem in shared.pop(best):
                worth[stem] *= COVERED
        return [" ".join(self.sentences[n] for n in sorted(chosen[:size])) for size in sizes]


def copied_share(summary: str, documents: Sequence[str]) -> float:
    """Find the share of a summary's words that lie in a run of words that its source has too."""
    words, *sources = (_WORD.findall(text.casefold()) for text in (summary, *documents))
    run = min(COPIED_RUN, len(words))
    known = set(chain.from_iterable(ngrams(source, run) for source in sources))
    starts = (start for start, own in enumerate(ngrams(words, run)) if own in known)
    return len({start + n for start in starts for n in range(run)}) / max(len(words), 1)


def _stems(text: str) -> set[str]:
    return set(map(nltk_stem, _WORD.findall(text.casefold())))
