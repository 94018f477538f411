import random
import re
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from orchestrator.components.text import ngrams as overlap
from orchestrator.components.text.rouge_protocols import ROUGE_PROTOCOLS
from orchestrator.components.text.rouge_scores import rouge
from orchestrator.components.text.stemming import perl_stem

WORDS = [
    "the",
    "Mill",
    "mills",
    "was",
    "opening",
    "opened",
    "a",
    "two-way",
    "café",
    "7",
    ".",
    "so!",
]
texts = st.lists(st.sampled_from(WORDS), max_size=80).map(" ".join)

SUMMARY = (
    "Government's long-awaited agreement on café opening hours dies in the Senate; "
    "children went home, news agencies say"
)
REFERENCES = [
    "senate rejects agreements about opening hours that the government had long awaited for "
    "cafés as children go home",
    "Governing coalition agrees: the new hours are dying in Senate",
    "the $#.# million opening-hours deal is dead , an agency says",
]
# ROUGE-1, -2 and -L from ROUGE-1.5.5.pl, by protocol and number of references.
PERL = {
    ("gigaword", 1): [63.158, 11.111, 31.579],
    ("gigaword", 3): [45.833, 6.667, 27.083],
    ("duc2004", 1): [54.545, 10.0, 36.364],
    ("duc2004", 3): [41.935, 7.143, 29.032],
}


@settings(derandomize=True, deadline=None, database=None)
@given(texts, st.lists(texts, min_size=1, max_size=3))
def test_default_protocol_equals_rouge_score_given_a_line_break_after_each_stop(
    summary, references
):
    def lines(text):
        return re.sub(r"(?<=[.!?]) ", "\n", text)

    google = RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"], use_stemmer=True)
    expected = google.score_multi([*map(lines, references)], lines(summary))
    assert rouge(summary, references, ROUGE_PROTOCOLS["default"]) == pytest.approx(
        {name: 100 * score.fmeasure for name, score in expected.items()}
    )


@pytest.mark.parametrize(("protocol", "references"), PERL)
def test_perl_protocols_equal_the_perl_script(protocol, references):
    scores = rouge(SUMMARY, REFERENCES[:references], ROUGE_PROTOCOLS[protocol])
    ours = [scores[name] for name in ("rouge1", "rouge2", "rougeL")]
    assert ours == pytest.approx(PERL[protocol, references], abs=0.002)


def test_stems_are_those_of_the_perl_script():
    """This also fails if NLTK renames the private `_step4` or `_measure`, which we rely on."""
    stems = {
        "agreement": "agreem",
        "governmental": "govern",
        "professional": "profess",
        "adoption": "adopt",
        "opinion": "opinion",
        "dying": "dy",
        "news": "new",
        "was": "was",
        "says": "sai",
    }
    assert {word: perl_stem(word) for word in stems} == stems


def test_the_byte_limit_may_fall_inside_a_character():
    text = "a" * 74 + "é mill"
    assert rouge(text, ["a" * 74], ROUGE_PROTOCOLS["duc2004"])["rouge1"] == 100
    assert rouge(text, ["mill"], ROUGE_PROTOCOLS["duc2004"])["rouge1"] == 0


def test_rouge_lsum_forgives_the_order_of_sentences():
    scores = rouge(
        "A mill burned. Ferries run.", ["Ferries run. A mill burned."], ROUGE_PROTOCOLS["default"]
    )
    assert (scores["rougeL"], scores["rougeLsum"]) == (60, 100)


@pytest.mark.parametrize(
    ("summary", "reference"),
    [
        ("the mill shut\nflats will come", "flats will come soon\nthe old mill shut"),
        (
            "Mr. Ames sold it to U.S. buyers.\nIt shut.",
            "It shut.\nU.S. buyers paid Mr. Ames for it.",
        ),
        ("a u.s. firm left .\n\nprices fell .", "prices fell .\nfirm left a u.s. town ."),
    ],
)
def test_a_sentence_on_each_line_is_split_as_rouge_score_splits_it(summary, reference):
    google = RougeScorer(["rougeLsum"], use_stemmer=True).score(reference, summary)
    ours = rouge(summary, [reference], ROUGE_PROTOCOLS["default"])
    assert ours["rougeLsum"] == pytest.approx(100 * google["rougeLsum"].fmeasure)
    assert ours["rougeLsum"] > ours["rougeL"]


def test_paragraphs_are_still_split_into_their_sentences():
    summary, sentences = (
        "It shut. Flats come. Prices fell.",
        ["Prices fell.", "Flats come.", "It shut."],
    )
    reference = f"{sentences[0]} {sentences[1]}\n{sentences[2]}"
    assert rouge(summary, [reference], ROUGE_PROTOCOLS["default"])["rougeLsum"] == 100


def rouge_score(summary, reference):
    scorer = RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"], use_stemmer=True)
    return {name: 100 * score.fmeasure for name, score in scorer.score(reference, summary).items()}


def lines_of(words, least):
    line = st.lists(st.sampled_from(words), min_size=1, max_size=8).map(" ".join)
    ended = st.tuples(line, st.sampled_from(["", ".", " .", "?"])).map("".join)
    return st.lists(ended, min_size=least, max_size=5).map("\n".join)


STOPLESS = ["the", "Mill", "mills", "opened", "3.5"]
split_alike = lines_of(STOPLESS, 1) | lines_of([*STOPLESS, "Mr.", "U.S.", "approx. two"], 2)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(split_alike, split_alike)
def test_rouge_lsum_equals_rouge_score_on_the_texts_that_the_manual_names(summary, reference):
    ours = rouge(summary, [reference], ROUGE_PROTOCOLS["default"])
    assert ours == pytest.approx(rouge_score(summary, reference))


@settings(derandomize=True, deadline=None, database=None)
@given(texts, texts)
def test_on_one_line_rouge_scores_lsum_is_our_rouge_l(summary, reference):
    ours = rouge(summary, [reference], ROUGE_PROTOCOLS["default"])
    assert ours | {"rougeLsum": ours["rougeL"]} == pytest.approx(rouge_score(summary, reference))


def test_a_paragraph_on_one_line_differs_from_rouge_score():
    summary, reference = "A mill burned. Ferries run.", "Ferries run. A mill burned."
    assert rouge(summary, [reference], ROUGE_PROTOCOLS["default"])["rougeLsum"] == 100
    assert rouge_score(summary, reference)["rougeLsum"] == pytest.approx(60)


@pytest.mark.parametrize("strip", [1, 2, 7])
def test_the_lcs_in_strips_equals_rouge_scores_whole_table(strip, monkeypatch):
    monkeypatch.setattr(overlap, "STRIP", strip)
    rng = random.Random(strip)

    def text():
        lines = (rng.choices("abcde", k=rng.randint(0, 30)) for _ in range(rng.randint(1, 3)))
        return "\n".join(map(" ".join, lines))

    for summary, reference in ((text(), text()) for _ in range(150)):
        ours = rouge(summary, [reference], ROUGE_PROTOCOLS["default"])
        assert ours == pytest.approx(rouge_score(summary, reference))


def test_memory_is_linear_in_the_length_of_a_sentence(monkeypatch):
    monkeypatch.setattr(overlap, "STRIP", overlap.STRIP // 2)

    def peak(length):
        reference = [str(number) for number in range(length)]
        summary = reference[::2] + reference[1::2]
        tracemalloc.start()
        try:
            assert overlap.lcs_length(reference, summary) == length // 2 + 1
            assert overlap.union_lcs_length([reference], [summary]) == length // 2 + 1
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(8_000) < 4 * peak(2_000)
