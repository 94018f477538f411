"""Algorithm 1 on gold trees."""

import gc
from dataclasses import replace

import pytest

from graphs import Document, build_graph
from tests.graphs.treebanks import edges, nodes

EINSTEIN = (
    "Albert/PROPN/6/nsubj/Entity=(1 Einstein/PROPN/1/flat/Entity=1) was/AUX/6/cop "
    "a/DET/6/det/Entity=(1 theoretical/ADJ/6/amod physicist/NOUN/0/root/Entity=1) ./PUNCT/6/punct"
)
PRIZE = (
    "He/PRON/2/nsubj/Entity=(1) won/VERB/0/root the/DET/5/det great/ADJ/5/amod prize/NOUN/2/obj "
    "for/ADP/8/case his/PRON/8/nmod:poss/Entity=(2(1) theory/NOUN/2/obl/Entity=2)"
)


def test_a_copula_stands_between_subject_and_predicate(gold):
    graph = build_graph([gold(EINSTEIN, PRIZE)], coref="parser")
    assert [(node.type, node.label) for node in graph.nodes[:3]] == [
        ("N", "Albert Einstein"), ("V", "was"), ("N", "a theoretical physicist"),
    ]  # fmt: skip
    assert graph.edges[:2] == [(1, 0), (1, 2)]


def test_a_copula_takes_its_auxiliaries_and_negation(gold):
    document = gold(
        "It/PRON/6/nsubj may/AUX/6/aux not/PART/6/advmod be/AUX/6/cop very/ADV/6/advmod "
        "hard/ADJ/0/root"
    )
    assert edges(document) == {("may not be", "It"), ("may not be", "very hard")}
    assert [node.type for node in build_graph([document]).nodes] == ["N", "V", "O"]


def test_a_verb_takes_passive_negation_and_particle(gold):
    document = gold(
        "All/DET/3/det:predet the/DET/3/det games/NOUNs/6/nsubj:pass were/AUX/6/aux:pass "
        "not/PART/6/advmod called/VERB/0/root off/ADP/6/compound:prt because/ADP/10/case "
        "of/ADP/8/fixed rain/NOUN/6/obl"
    )
    assert nodes(document) == [["All the games"], ["were not called off"], ["rain"]]


def test_only_consecutive_words_make_a_phrase(gold):
    document = gold("Has/AUX/3/aux Ada/PROPN/3/nsubj left/VERB/0/root ?/PUNCT/3/punct")
    assert edges(document) == {("left", "Has"), ("left", "Ada")}


def test_negation_stays_with_an_auxiliary_that_is_apart_from_its_verb(gold):
    document = gold(
        "Did/AUX/4/aux/SpaceAfter=No n't/PART/4/advmod Ada/PROPN/4/nsubj go/VERB/0/root"
    )
    assert edges(document) == {("go", "Didn't"), ("go", "Ada")}


def test_a_stranded_preposition_has_no_node(gold):
    document = gold("Ada/PROPN/3/nsubj:pass was/AUX/3/aux:pass talked/VERB/0/root about/ADP/3/obl")
    assert nodes(document) == [["Ada"], ["was talked"]]


def test_conjuncts_hang_from_the_first_and_modifiers_stay_whole(gold):
    document = gold(
        "a/DET/5/det black/ADJ/5/amod and/CCONJ/4/cc white/ADJ/2/conj film/NOUN/0/root "
        "and/CCONJ/8/cc a/DET/8/det book/NOUN/5/conj"
    )
    assert edges(document) == {("a black and white film", "a book")}


def test_a_relative_pronoun_joins_its_noun(gold):
    document = gold("the/DET/2/det man/NOUN/0/root who/PRON/4/nsubj won/VERB/2/acl:relcl")
    assert nodes(document) == [["the man", "who"], ["won"]]
    assert edges(document) == {("the man", "won"), ("won", "the man")}
    assert nodes(document, coref="none") == [["the man"], ["who"], ["won"]]


def test_a_possessor_inside_a_mention_keeps_its_own_chain(gold):
    document = gold(EINSTEIN, PRIZE, "It/PRON/2/nsubj/Entity=(2) held/VERB/0/root")
    phrases = nodes(document, coref="parser")
    assert ["Albert Einstein", "He", "his"] in phrases and ["theory", "It"] in phrases
    assert ("theory", "Albert Einstein") in edges(document, coref="parser")


@pytest.mark.parametrize(
    ("mention", "phrase"),
    [
        ("of/ADP/4/case light/NOUN/2/nmod/Entity=1)", "the theory of light"),
        ("he/PRON/4/nsubj built/VERB/2/acl:relcl/Entity=1)", "the theory"),
        (
            "of/ADP/7/case the/DET/7/det very/ADV/6/advmod oldest/ADJ/7/amod "
            "light/NOUN/2/nmod/Entity=1)",
            "the theory",
        ),
    ],
)
def test_a_mention_is_one_phrase_unless_it_runs_on(gold, mention, phrase):
    first = f"the/DET/2/det/Entity=(1 theory/NOUN/0/root {mention}"
    assert nodes(gold(first, "It/PRON/0/root/Entity=(1)"), coref="parser")[0] == [phrase, "It"]


def test_a_mention_inside_a_name_does_not_stand_for_the_name(gold):
    document = gold(
        "Durham/PROPN/2/compound/Entity=(1(2) University/PROPN/0/root/Entity=1)",
        "the/DET/2/det/Entity=(2 city/NOUN/0/root/Entity=2)",
    )
    assert nodes(document, coref="parser") == [["Durham University"], ["the city"]]


def test_a_first_conjunct_does_not_stand_for_its_coordination(gold):
    pair = "Ada/PROPN/0/root/Entity=(1{} and/CCONJ/3/cc Bob/PROPN/1/conj/Entity=1)"
    later = "They/PRON/2/nsubj/Entity=(1) left/VERB/0/root", "She/PRON/0/root/Entity=(2)"
    assert nodes(gold(pair.format(""), *later), coref="parser")[0] == ["Ada and Bob", "They"]
    phrases = nodes(gold(pair.format("(2)"), *later), coref="parser")
    assert phrases[:3] == [["Ada", "She"], ["Bob"], ["They"]]


def test_crossing_mentions_leave_phrases_apart(gold):
    document = gold(
        "tales/NOUNs/0/root/Entity=(1 of/ADP/3/case kings/NOUNs/1/nmod/Entity=(2 "
        "of/ADP/5/case/Entity=1) old/NOUN/3/nmod/Entity=2)",
        "They/PRON/2/nsubj/Entity=(1) praise/VERB/0/root them/PRON/2/obj/Entity=(2)",
    )
    assert nodes(document, coref="parser")[:2] == [["tales", "They"], ["kings of old", "them"]]


def test_equal_phrases_merge_across_documents_but_pronouns_do_not(gold):
    one = gold("He/PRON/2/nsubj saw/VERB/0/root THE/DET/4/det PRIZE/NOUN/2/obj")
    other = gold("He/PRON/2/nsubj won/VERB/0/root the/DET/4/det prize/NOUN/2/obj")
    assert nodes(one, Document("", [], 0), other) == [
        ["He"], ["saw"], ["THE PRIZE", "the prize"], ["He"], ["won"],
    ]  # fmt: skip


def test_without_merging_every_phrase_is_a_node(gold):
    document = gold(EINSTEIN, PRIZE, PRIZE)
    merged = nodes(document, coref="parser")
    apart = nodes(document, coref="parser", merge_phrases=False)
    assert len(apart) > len(merged)
    assert sorted(apart) == sorted([phrase] for node in merged for phrase in node)


@pytest.mark.parametrize("kept", ["He won the great", "He won the great pri"])
def test_a_cut_in_mid_phrase_keeps_the_whole_words_before_it(gold, kept):
    assert nodes(replace(gold(PRIZE), cut=len(kept))) == [["He"], ["won"], ["the great"]]


def test_a_tree_2000_words_deep(gold):
    document = gold(" ".join(f"w{i}/NOUN/{i}/{'nmod' if i else 'root'}" for i in range(2000)))
    assert build_graph([document]).edges == [(i, i + 1) for i in range(1999)]


def test_an_unknown_resolver_is_refused_and_the_collector_left_running():
    with pytest.raises(ValueError, match="sieve, parser or none"):
        build_graph([], coref="neural")
    assert gc.isenabled()
