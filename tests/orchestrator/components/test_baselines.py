import random
import tracemalloc
from collections import Counter

import numpy as np
import pytest

from orchestrator.components.baselines import lexrank
from orchestrator.components.baselines.extractive import BASELINES, summarize
from orchestrator.components.baselines.greedy_oracle import oracle
from orchestrator.components.text.ngrams import ngrams
from orchestrator.components.text.rouge_scores import Overlap, stems
from orchestrator.components.text.sentences import split_sentences
from orchestrator.data.example import Example

SENTENCES = [
    "Tickets cost little.",
    "The storm closed the harbour.",
    "The storm closed the harbour and stopped all ferries.",
    "Officials stopped all ferries.",
]
STORY = Example("1", [" ".join(SENTENCES)], ["Tickets cost little. Officials stopped ferries."])


def ngram_overlap(summary, reference):
    return Overlap((summary & reference).total(), summary.total(), reference.total())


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


@pytest.mark.parametrize("block_cells", [1, 60, 144])
@pytest.mark.parametrize("seed", range(5))
def test_centrality_solves_the_dense_equation(seed, block_cells, monkeypatch):
    monkeypatch.setattr(lexrank, "BLOCK_CELLS", block_cells)
    sentences = random_sentences(seed, 12)
    words = sorted({word for sentence in sentences for word in sentence.split()})
    counts = np.array([[sentence.split().count(word) for word in words] for sentence in sentences])
    vectors = counts * np.log(13 / (counts > 0).sum(axis=0))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    linked = vectors @ vectors.T > 0.1
    expected = np.linalg.solve(np.eye(12) - 0.85 * linked / linked.sum(axis=0), np.full(12, 0.15))
    assert lexrank.centrality(sentences) == pytest.approx(expected)


def test_the_oracle_follows_the_reference_that_it_matches_best():
    assert summarize("oracle", STORY, 50) == f"{SENTENCES[0]} {SENTENCES[3]}"
    assert oracle(SENTENCES, ["Tickets are dear", SENTENCES[1]], 50) == SENTENCES[1]


def test_the_oracle_keeps_to_leads_length_and_so_does_not_trail_it_on_headlines():
    assert oracle(SENTENCES[2:], ["Storm closed harbour"], 3) == "The storm closed"
    assert (
        oracle(SENTENCES, ["Tickets cost little, the storm"], 5) == "Tickets cost little. The storm"
    )


@pytest.mark.parametrize("words", [3, 12, 99])
@pytest.mark.parametrize("seed", range(10))
def test_the_oracle_equals_greedy_search_that_scores_every_candidate_afresh(seed, words):
    *sentences, first, second = random_sentences(seed, 14)
    reference = f"{first} {second}"

    def quality(texts):
        return sum(
            ngram_overlap(
                Counter(gram for text in texts for gram in ngrams(stems(text), n)),
                Counter(ngrams(stems(reference), n)),
            ).f1
            for n in (1, 2)
        )

    chosen = {}
    while left := words - len(" ".join(chosen.values()).split()):
        offers = [
            chosen | {n: " ".join(sentence.split()[:left])}
            for n, sentence in enumerate(sentences)
            if n not in chosen
        ]
        best = max(offers, key=lambda offer: quality(offer.values()))
        if quality(best.values()) <= quality(chosen.values()):
            break
        chosen = best
    greedy, lead = (
        " ".join(chosen[n] for n in sorted(chosen)),
        " ".join(" ".join(sentences).split()[:words]),
    )
    assert oracle(sentences, [reference], words) == max(
        greedy, lead, key=lambda summary: quality([summary])
    )


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("documents", [[], [""], ["..."], ["Мельница продана."]])
def test_a_source_with_nothing_to_score_is_no_error(name, documents):
    expected = "" if name == "oracle" else "".join(documents)  # no sentence raises its ROUGE
    assert summarize(name, Example("1", documents, ["mill"]), 5) == expected


def test_centrality_in_blocks_is_the_same_to_the_last_bit(monkeypatch):
    sentences = [*random_sentences(0, 200), "...", *random_sentences(0, 20)]
    unblocked = lexrank.centrality(sentences)
    monkeypatch.setattr(lexrank, "BLOCK_CELLS", 3000)
    assert lexrank.centrality(sentences).tolist() == unblocked.tolist()


def peak_bytes(work, *arguments):
    tracemalloc.start()
    try:
        work(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_lexranks_memory_is_linear_in_the_source(monkeypatch):
    monkeypatch.setattr(lexrank, "BLOCK_CELLS", lexrank.BLOCK_CELLS // 4)
    monkeypatch.setattr(lexrank, "_ITERATIONS", 5)  # each takes the same memory

    def peak(count):
        return peak_bytes(lexrank.lexrank, [f"the a{n % 40} b{n}" for n in range(count)], 50)

    assert peak(3000) < 4 * peak(750)


def test_the_oracle_keeps_no_copy_of_a_long_sentence_for_each_round():
    def peak(rounds):
        short = [f"a{n} b{n}." for n in range(rounds)]
        endless = " ".join(f"c{n}" for n in range(1000))
        return peak_bytes(oracle, [*short, endless], [" ".join(short)], 1000)

    peak(2)  # fills the cache of stems, which would otherwise count towards the first figure
    assert peak(20) < 1.5 * peak(2)
