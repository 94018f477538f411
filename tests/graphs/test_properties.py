"""What holds for any text, any tree, any cut and any subwords."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphs import Annotation, Document, ParserSettings, align, build_graph, load_parser
from graphs.parsers.clear_to_ud import convert
from graphs.tree import Word, link, top_down
from orchestrator.data.downloads import spacy_model

STORY = (
    "Dr. Ada Lovelace, a mathematician, wasn't at the Bank of England because of the rain. "
    '"I think it is hard to say," she said. Lovelace and her friend paid $5 as well as the fee '
    "which the BE wanted on May 3, 1840. They left in order to eat, and it was late."
)
ODDITIES = ["\n", "\n\n", "\r\n", "-lrb-", "</s>", "😀", "e\u0301", "\ud800", "“", "''", ":", "- "]
TEXTS = st.lists(
    st.text(max_size=8) | st.sampled_from([*ODDITIES, STORY, *(w + " " for w in STORY.split())]),
    max_size=25,
).map("".join)

FORMS = 'it he she they I who Ada the a not be and said " : U.N. 1990 as well of in order $'.split()  # noqa: SIM905
TAGS = ["NOUN", "PROPN", "PRON", "VERB", "AUX", "ADJ", "ADV", "NUM", "DET", "PUNCT"]
RELATIONS = """nsubj obj cop det amod advmod compound flat fixed case cc conj appos nmod nmod:poss
    acl:relcl ccomp xcomp aux punct nummod""".split()  # noqa: SIM905
CLEAR_RELATIONS = [*RELATIONS, "prep", "pobj", "pcomp", "attr", "acomp", "expl", "dative"]

seeded = settings(derandomize=True, deadline=None, max_examples=100)


@st.composite
def trees(draw, relations):
    """One sentence with any tags, any relations and any heads, projective or not."""
    random = draw(st.randoms(use_true_random=True))
    forms = random.choices(FORMS, k=random.randrange(40))
    starts = accumulate((len(form) + 1 for form in forms), initial=0)
    words = [
        Word(i, start, start + len(form), form, form, random.choice(TAGS), "",
             random.choice(["", "PERSON", "DATE"]), random.choice(relations), 0)
        for i, (form, start) in enumerate(zip(forms, starts, strict=False))
    ]  # fmt: skip
    order = random.sample(range(len(words)), len(words))
    heads = {
        word: min(order[:rank], key=lambda i: abs(i - word) * random.random(), default=-1)
        for rank, word in enumerate(order)
    }
    link(words, [heads[index] for index in range(len(words))])
    return words


@st.composite
def arbitrary_documents(draw):
    words = draw(trees(RELATIONS))
    bounds = st.tuples(st.integers(0, 39), st.integers(1, 6), st.sampled_from("abc"))
    spans = [(i, i + n, c) for i, n, c in draw(st.lists(bounds)) if i + n <= len(words)]
    annotation = replace(
        Annotation.from_words(words),
        mention_starts=[span[0] for span in spans],
        mention_ends=[span[1] for span in spans],
        mention_chains=[span[2] for span in spans],
    )
    text = " ".join(word.form for word in words)
    return Document(text, [(0, annotation)], len(text) - draw(st.integers(0, len(text))))


def subwords(document, random):
    """Pieces of the text before the cut. Some are lost, some empty, and some repeat as bytes do."""
    bounds = sorted({0, document.cut, *random.integers(0, document.cut + 1, document.cut // 2)})
    options = [[[], [(a, a)], [(a, b)], [(a, b)], [(a, b)] * 2] for a, b in pairwise(bounds)]
    spans = [span for option in options for span in option[random.integers(5)]]
    return np.array(spans, np.int64).reshape(-1, 2)


def check_graph(documents, graph):
    for node in graph.nodes:
        assert node.phrases and node.type in "NVO"
        for phrase in node.phrases:
            source = documents[phrase.document]
            assert phrase.text == source.text[phrase.start : phrase.end] == phrase.text.strip()
            assert 0 <= phrase.start < phrase.end <= source.cut
    phrases = sorted(phrase for node in graph.nodes for phrase in node.phrases)
    assert all(a.document < b.document or a.end <= b.start for a, b in pairwise(phrases))
    assert len(set(graph.edges)) == len(graph.edges)
    assert all(a != b and {a, b} <= set(range(len(graph.nodes))) for a, b in graph.edges)


def check_alignment(documents, graph):
    """Pooling with the weights is the mean over phrases of the mean over subwords."""
    random = np.random.default_rng(len(graph.nodes))
    offsets = [subwords(document, random) for document in documents]
    *starts, length = accumulate((len(spans) + 1 for spans in offsets), initial=1)
    states = random.random(length)
    means, sentences = {}, []
    for number, node in enumerate(graph.nodes):
        phrase_means = []
        for document, start, end, sentence, _ in node.phrases:
            spans = enumerate(offsets[document], starts[document])
            if tokens := [token for token, (a, b) in spans if max(a, start) < min(b, end)]:
                phrase_means.append((states[tokens].mean(), sentence))
        if phrase_means:
            means[number] = np.mean([mean for mean, _ in phrase_means])
            sentences.append(phrase_means[0][1])

    aligned = align(graph, offsets, starts)
    pooled = np.bincount(aligned.nodes, aligned.weights * states[aligned.tokens])
    np.testing.assert_allclose(pooled, list(means.values()), rtol=1e-5)
    assert aligned.size == len(means) and list(aligned.nodes) == sorted(aligned.nodes)
    assert aligned.sentences.tolist() == sentences
    kept = list(means)
    edges = [[kept.index(a), kept.index(b)] for a, b in graph.edges if a in means and b in means]
    assert aligned.edges.tolist() == edges and aligned.edges.shape == (len(aligned.edge_types), 2)
    integers = aligned.nodes, aligned.tokens, aligned.edges, aligned.edge_types, aligned.sentences
    assert {array.dtype.name for array in integers} == {"int32"}
    assert aligned.weights.dtype == np.float32


def erased_past_the_cut(document):
    """The document without its text past the cut, or anything said of the words there."""
    blocks = []
    for offset, block in document.blocks:
        kept = sum(offset + end <= document.cut for end in block.ends)
        columns = {n: v if "mention" in n else v[:kept] for n, v in block.to_columns().items()}
        blocks.append((offset, Annotation.from_columns(columns)))
    return Document(document.text[: document.cut], blocks, document.cut)


@seeded
@given(st.lists(TEXTS, max_size=3), st.floats(0, 1))
def test_any_text(parse, texts, lost):
    documents = [replace(d, cut=round(len(d.text) * (1 - lost))) for d in parse(*texts)]
    graph = build_graph(documents)
    check_graph(documents, graph)
    check_alignment(documents, graph)
    assert graph == build_graph([erased_past_the_cut(document) for document in documents])


@settings(seeded, max_examples=200)
@given(
    st.lists(arbitrary_documents(), min_size=1, max_size=2), st.sampled_from(["sieve", "parser"])
)
def test_any_tree(documents, coref):
    graph = build_graph(documents, coref=coref)
    check_graph(documents, graph)
    assert graph == build_graph([erased_past_the_cut(d) for d in documents], coref=coref)


@settings(seeded, max_examples=300)
@given(trees(CLEAR_RELATIONS))
def test_any_tree_of_spacys_converts_to_a_tree(words):
    convert(words)
    assert sorted(top_down(words), key=lambda word: word.index) == words
    assert sum(word.head is None for word in words) == min(len(words), 1)
    assert not {word.relation for word in words} & {"pobj", "pcomp", "prep", "attr", "acomp"}


def test_a_sentence_of_2000_words(parse):
    [document] = parse("the cat that chased a dog and " * 286)
    graph = build_graph([document])
    check_graph([document], graph)
    assert max(p.end for node in graph.nodes for p in node.phrases) > len(document.text) - 10


@pytest.fixture(scope="module")
def second_parser():
    return load_parser(ParserSettings("spacy", spacy_model("en_core_web_sm")))


@settings(seeded, max_examples=25)
@given(st.lists(TEXTS, min_size=2, max_size=4))
def test_a_parse_depends_on_neither_batch_nor_worker(spacy_parser, second_parser, texts):
    alone = [second_parser.parse([text])[0] for text in reversed(texts)]
    assert spacy_parser.parse(texts) == alone[::-1]


def test_the_hash_seed_changes_nothing(parse):
    documents = parse(STORY * 3, STORY.lower())
    blocks = [[d.text, [(start, b.to_columns()) for start, b in d.blocks]] for d in documents]
    code = """if True:
        import json, sys
        from graphs import Annotation, Document, build_graph
        print(ascii(build_graph([
            Document(text, [(at, Annotation.from_columns(c)) for at, c in blocks], len(text))
            for text, blocks in json.load(sys.stdin)
        ])))"""
    for seed in "123":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        printed = subprocess.check_output(
            [sys.executable, "-c", code], input=json.dumps(blocks), env=environment, text=True
        )
        assert printed.strip() == ascii(build_graph(documents))
