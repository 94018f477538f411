"""The greedy extractive oracle (Nallapati et al., 2017). It reads the references."""

from collections import Counter
from collections.abc import Sequence

from orchestrator.scoring.overlap import ngrams
from orchestrator.scoring.rouge import Overlap, stems


def oracle(sentences: Sequence[str], references: Sequence[str]) -> str:
    """Add the sentence that most raises ROUGE-1 + ROUGE-2 F1, until none does."""
    tokens = [stems(sentence) for sentence in sentences]
    attempts = [_choose(tokens, stems(reference)) for reference in references]
    _, chosen = max(attempts, key=lambda attempt: attempt[0], default=(0.0, []))
    return " ".join(sentences[index] for index in sorted(chosen))


class _Coverage:
    """How much of a reference's n-grams the sentences chosen so far cover."""

    def __init__(self, sentences: list[list[str]], reference: list[str], n: int) -> None:
        self._missing = Counter(ngrams(reference, n))
        self._overlap = Overlap(0, 0, self._missing.total())
        self._sizes = [max(len(sentence) - n + 1, 0) for sentence in sentences]
        self._offers = [
            Counter(gram for gram in ngrams(sentence, n) if gram in self._missing)
            for sentence in sentences
        ]

    def after(self, index: int) -> Overlap:
        gain = sum(min(count, self._missing[gram]) for gram, count in self._offers[index].items())
        shared, summary, reference = self._overlap
        return Overlap(shared + gain, summary + self._sizes[index], reference)

    def add(self, index: int) -> None:
        self._overlap = self.after(index)
        self._missing -= self._offers[index]


def _choose(sentences: list[list[str]], reference: list[str]) -> tuple[float, list[int]]:
    unigrams, bigrams = (_Coverage(sentences, reference, n) for n in (1, 2))
    best = 0.0
    chosen: list[int] = []
    while len(chosen) < len(sentences):
        scores = {
            index: unigrams.after(index).f1 + bigrams.after(index).f1
            for index in range(len(sentences))
            if index not in chosen
        }
        index = max(scores, key=scores.__getitem__)
        if scores[index] <= best:
            break
        best = scores[index]
        chosen.append(index)
        unigrams.add(index)
        bigrams.add(index)
    return best, chosen
