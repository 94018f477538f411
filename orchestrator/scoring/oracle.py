"""The greedy extractive oracle (Nallapati et al., 2017), to a length. It reads the references."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from orchestrator.scoring.overlap import ngrams
from orchestrator.scoring.rouge import Overlap, stems

Grams = tuple[Counter, Counter]  # unigrams and bigrams


def oracle(sentences: Sequence[str], references: Sequence[str], words: int) -> str:
    """Add the sentence that most raises ROUGE-1 + ROUGE-2 F1, until none does or `words` are used.

    The last may be cut short. Where the source's first words score higher, they are taken instead.
    """
    split = [sentence.split() for sentence in sentences]
    lead = " ".join([word for sentence in split for word in sentence][:words])
    attempts = [(own, _choose(split, _grams(own), words)) for own in references]
    attempts += [(own, lead) for own in references]
    best = max(attempts, key=lambda own: _score(_grams(own[1]), _grams(own[0])), default=("", ""))
    return best[1]


def _choose(sentences: list[list[str]], reference: Grams, words: int) -> str:
    chosen: dict[int, str] = {}
    missing, total, best = reference, [Overlap(0, 0, own.total()) for own in reference], 0.0
    while words > 0 and len(chosen) < len(sentences):
        offers = {n: " ".join(own[:words]) for n, own in enumerate(sentences) if n not in chosen}
        after = {n: _added(total, _grams(text), missing) for n, text in offers.items()}
        index = max(after, key=lambda n: sum(own.f1 for own in after[n]))
        if (score := sum(own.f1 for own in after[index])) <= best:
            break
        best, total, chosen[index] = score, after[index], offers[index]
        missing = missing[0] - _grams(offers[index])[0], missing[1] - _grams(offers[index])[1]
        words -= len(sentences[index])
    return " ".join(chosen[index] for index in sorted(chosen))


def _added(total: Sequence[Overlap], offer: Grams, missing: Grams) -> list[Overlap]:
    return [
        Overlap(shared + (own & wanted).total(), summary + own.total(), reference)
        for (shared, summary, reference), own, wanted in zip(total, offer, missing, strict=True)
    ]


def _score(summary: Grams, reference: Grams) -> float:
    nothing = [Overlap(0, 0, own.total()) for own in reference]
    return sum(own.f1 for own in _added(nothing, summary, reference))


@lru_cache(maxsize=4096)
def _grams(text: str) -> Grams:
    tokens = stems(text)
    return Counter(ngrams(tokens, 1)), Counter(ngrams(tokens, 2))
