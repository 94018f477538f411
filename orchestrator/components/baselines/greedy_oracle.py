"""The greedy extractive oracle (Nallapati et al., 2017), to a length. It reads the references."""

from collections import Counter
from collections.abc import Sequence

from orchestrator.components.text.ngrams import ngrams
from orchestrator.components.text.rouge_scores import Overlap, stems

Grams = tuple[Counter, Counter]  # unigrams and bigrams


def oracle(sentences: Sequence[str], references: Sequence[str], words: int) -> str:
    """Add the sentence that most raises ROUGE-1 + ROUGE-2 F1, until none does or `words` are used.

    The last may be cut short. Where the source's first words score higher, they are taken instead.
    """
    split = [sentence.split() for sentence in sentences]
    lead = " ".join([word for sentence in split for word in sentence][:words])
    sentence_grams = [_grams(" ".join(sentence[:words])) for sentence in split]
    targets = list(map(_grams, references))
    attempts = [(_choose(split, sentence_grams, target, words), target) for target in targets]
    attempts += [(lead, target) for target in targets]
    scores = [_score(_grams(summary), target) for summary, target in attempts]
    return attempts[scores.index(max(scores))][0] if attempts else ""


def _choose(
    sentences: list[list[str]], sentence_grams: list[Grams], reference: Grams, words: int
) -> str:
    def offer(index: int) -> Grams:
        fits = len(sentences[index]) <= words
        return sentence_grams[index] if fits else _grams(" ".join(sentences[index][:words]))

    chosen: dict[int, str] = {}
    missing, total, best = reference, [Overlap(0, 0, grams.total()) for grams in reference], 0.0
    while words > 0 and len(chosen) < len(sentences):
        left = (n for n in range(len(sentences)) if n not in chosen)
        after = {n: _added(total, offer(n), missing) for n in left}
        index = max(after, key=lambda n: sum(overlap.f1 for overlap in after[n]))
        if (score := sum(overlap.f1 for overlap in after[index])) <= best:
            break
        best, total, chosen[index] = score, after[index], " ".join(sentences[index][:words])
        unigrams, bigrams = offer(index)
        missing = missing[0] - unigrams, missing[1] - bigrams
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


def _grams(text: str) -> Grams:
    tokens = stems(text)
    return Counter(ngrams(tokens, 1)), Counter(ngrams(tokens, 2))
