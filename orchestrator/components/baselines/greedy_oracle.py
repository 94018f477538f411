"""The greedy extractive oracle (Nallapati et al., 2017), which reads the references."""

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
    """Select sentences greedily for one reference, and join them in source order."""

    def truncated_grams(index: int) -> Grams:
        fits = len(sentences[index]) <= words
        return sentence_grams[index] if fits else _grams(" ".join(sentences[index][:words]))

    chosen: dict[int, str] = {}
    missing = reference  # its n-grams that no chosen sentence has matched yet
    overlaps = [Overlap(0, 0, grams.total()) for grams in reference]
    best_score = 0.0
    while words > 0 and len(chosen) < len(sentences):
        remaining = (n for n in range(len(sentences)) if n not in chosen)
        after = {n: _added(overlaps, truncated_grams(n), missing) for n in remaining}
        index = max(after, key=lambda n: _f1_sum(after[n]))
        score = _f1_sum(after[index])
        if score <= best_score:
            break
        best_score, overlaps = score, after[index]
        chosen[index] = " ".join(sentences[index][:words])
        unigrams, bigrams = truncated_grams(index)
        missing = missing[0] - unigrams, missing[1] - bigrams
        words -= len(sentences[index])
    return " ".join(chosen[index] for index in sorted(chosen))


def _added(overlaps: Sequence[Overlap], sentence: Grams, missing: Grams) -> list[Overlap]:
    """Compute the unigram and bigram overlaps after a sentence is added to the summary."""
    return [
        Overlap(shared + (grams & wanted).total(), summary + grams.total(), reference)
        for (shared, summary, reference), grams, wanted in zip(
            overlaps, sentence, missing, strict=True
        )
    ]


def _score(summary: Grams, reference: Grams) -> float:
    empty = [Overlap(0, 0, grams.total()) for grams in reference]
    return _f1_sum(_added(empty, summary, reference))


def _f1_sum(overlaps: Sequence[Overlap]) -> float:
    return sum(overlap.f1 for overlap in overlaps)


def _grams(text: str) -> Grams:
    tokens = stems(text)
    return Counter(ngrams(tokens, 1)), Counter(ngrams(tokens, 2))
