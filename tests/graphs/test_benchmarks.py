import gzip

import pytest

from benchmarks import graph_quality
from benchmarks.coreference_scores import Span, conll_scores
from tests.graphs.treebanks import conllu


def chains(*groups):
    return [[Span(ord(letter), 0, 0) for letter in group] for group in groups]


def test_the_worked_example_of_pradhan_et_al_2014():
    scores = conll_scores([(chains("abc", "defg"), chains("ab", "cd", "fghi"))])
    recall, precision = 35 / 12 / 7, 4 / 8
    assert scores["muc"] == pytest.approx(40)
    assert scores["b_cubed"] == pytest.approx(200 * recall * precision / (recall + precision))
    assert scores["ceaf_e"] == pytest.approx(52)


def test_singletons_do_not_count_and_no_chains_score_nothing():
    assert conll_scores([(chains("ab", "c"), chains("ab", "d"))])["conll"] == pytest.approx(100)
    assert conll_scores([(chains("ab"), [])])["conll"] == 0


def test_mentions_match_by_head_and_only_once():
    ada, ada_and_bob, she, they = Span(0, 0, 3), Span(0, 0, 11), Span(20, 20, 23), Span(30, 30, 34)
    gold = [[ada, she], [ada_and_bob, they]]
    assert conll_scores([(gold, [[Span(0, 0, 10), they], [ada, she]])])["conll"] == pytest.approx(
        100
    )
    assert conll_scores([(gold, [[ada, they], [ada_and_bob, she]])])["muc"] == 0


@pytest.mark.usefixtures("short_lived_jvms")
def test_quality_is_measured_against_the_gold_file(tmp_path):
    """The gold trees make "red" a predicate, which spaCy does not."""
    treebank = conllu(
        "The/DET/2/det/Entity=(1 king/NOUN/3/nsubj/Entity=1) sang/VERB/0/root ./PUNCT/3/punct",
        "He/PRON/2/nsubj/Entity=(1) likes/VERB/0/root red/ADJ/2/xcomp cars/NOUNs/2/obj",
    )
    (tmp_path / "gum").mkdir()
    (tmp_path / "gum" / "en_gum-ud-dev.conllu.gz").write_bytes(gzip.compress(treebank.encode()))
    tables = graph_quality.measure(tmp_path)
    assert tables["coreference"]["spaCy, sieve"]["conll"] == pytest.approx(100)
    assert tables["coreference"]["spaCy, same string"]["conll"] == 0
    assert tables["coreference"]["CoreNLP, its own"]["conll"] == pytest.approx(100)
    agreement = tables["against that of gold trees and the sieve"]["spaCy, sieve"]
    expected = {"phrase_f1": 200 * 4 / 11, "edge_f1": 200 * 2 / 7, "merged_edge_f1": 200 * 2 / 7}
    assert agreement == pytest.approx(expected)
