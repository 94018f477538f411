import random
from collections import Counter

import numpy as np
import pytest

from orchestrator.corpora.example import Example
from orchestrator.scoring import lexrank
from orchestrator.scoring.baselines import BASELINES, summarize
from orchestrator.scoring.oracle import oracle
from orchestrator.scoring.overlap import ngrams
from orchestrator.scoring.rouge import ngram_overlap, stems
from orchestrator.scoring.sentences import split_sentences

SENTENCES = [
    "Tickets cost little.",
    "The storm closed the harbour.",
    "The storm closed the harbour and stopped all ferries.",
    "Officials stopped all ferries.",
]
STORY = Example("1", [" ".join(SENTENCES)], ["Tickets cost little. Officials stopped ferries."])


def random_sentences(seed, count):
    rng = random.Random(seed)
    words = [f"w{n}" for n in range(25)]
    return [" ".join(rng.choices(words, k=rng.randint(1, 8))) for _ in range(count)]


def test_lead_runs_on_into_the_next_document():
    assert summarize("lead", Example("1", ["a\n b", "c d"], [""]), 3) == "a b c"


def test_sentences_survive_hard_wrapping_and_abbreviations():
    text = 'Heading\n\nDr. Roe left the\nU.S. on Monday. "Why?" she asked . it rained'
    assert split_sentences([text, "Next"]) == [
        *["Heading", "Dr. Roe left the U.S. on Monday.", '"Why?"'],
        *["she asked .", "it rained", "Next"],
    ]


def test_lexrank_takes_the_central_sentence_and_keeps_to_its_length():
    assert summarize("lexrank", STORY, 9) == SENTENCES[2]
    assert summarize("lexrank", STORY, 4) == "The storm closed the"


def test_lexrank_takes_a_repeated_sentence_once():
    assert lexrank.lexrank(["A mill burned.", "A mill burned.", "So."], 9) == "A mill burned. So."


@pytest.mark.parametrize("seed", range(5))
def test_centrality_solves_the_dense_equation(seed):
    sentences = random_sentences(seed, 12)
    words = sorted({word for sentence in sentences for word in sentence.split()})
    counts = np.array([[sentence.split().count(word) for word in words] for sentence in sentences])
    vectors = counts * np.log(13 / (counts > 0).sum(axis=0))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    linked = vectors @ vectors.T > 0.1
    expected = np.linalg.solve(np.eye(12) - 0.85 * linked / linked.sum(axis=0), np.full(12, 0.15))
    assert lexrank.centrality(sentences) == pytest.approx(expected)


def test_the_oracle_follows_the_reference_that_it_matches_best():
    assert summarize("oracle", STORY, 1) == f"{SENTENCES[0]} {SENTENCES[3]}"
    assert oracle(SENTENCES, ["Tickets are dear", SENTENCES[1]]) == SENTENCES[1]


@pytest.mark.parametrize("seed", range(20))
def test_the_oracle_equals_greedy_search_that_scores_every_candidate_afresh(seed):
    *sentences, first, second = random_sentences(seed, 14)
    reference = f"{first} {second}"

    def quality(chosen):
        return sum(
            ngram_overlap(
                Counter(gram for index in chosen for gram in ngrams(stems(sentences[index]), n)),
                Counter(ngrams(stems(reference), n)),
            ).f1
            for n in (1, 2)
        )

    chosen = []
    while True:
        best = max(([*chosen, index] for index in range(12) if index not in chosen), key=quality)
        if quality(best) <= quality(chosen):
            break
        chosen = best
    assert oracle(sentences, [reference]) == " ".join(sentences[index] for index in sorted(chosen))


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("documents", [[], [""], ["..."], ["Мельница продана."]])
def test_a_source_with_nothing_to_score_is_no_error(name, documents):
    expected = "" if name == "oracle" else "".join(documents)  # no sentence raises its ROUGE
    assert summarize(name, Example("1", documents, ["mill"]), 5) == expected
