import re
from dataclasses import replace

import numpy as np
import pytest

from graphs import Annotation, Document
from graphs.frames import (
    EDGE_TYPES,
    FRAME_COLUMNS,
    Evocation,
    Frames,
    align_frames,
    build_frame_graph,
)
from graphs.tree import Word

TEXT = "The bakery sold old bread . Nothing else . Trade bought it"


def document(text=TEXT):
    words = [
        Word(i, m.start(), m.end(), m[0], "", "X", "", "", "root", text.count(".", 0, m.start()))
        for i, m in enumerate(re.finditer(r"\S+", text))
    ]
    return Document(text, [(0, Annotation.from_words(words))], len(text))


@pytest.fixture
def frames(framenet):
    def evoke(name, word, *fillers):
        frame = framenet.frames[name]
        elements = dict(zip(framenet.elements(frame), fillers, strict=False))
        return Evocation(frame, ((word, word + 1),), elements)

    return Frames(
        [
            evoke("Business", 1, ((1, 2),)),
            evoke("Selling", 2, ((0, 2),), ((3, 5),)),
            evoke("Trade", 9),
            evoke("Structure", 10, ((9, 10), (11, 12))),
        ]
    )


def described(graph):
    return {
        (graph.nodes[source].name, EDGE_TYPES[kind], graph.nodes[target].name)
        for (source, target), kind in zip(graph.edges, graph.edge_types, strict=True)
    }


def test_frames_survive_their_columns(frames):
    assert frames.to_columns().keys() == FRAME_COLUMNS.keys()
    for original in (frames, Frames([])):
        assert Frames.from_columns(original.to_columns()) == original


def test_only_frames_that_no_relation_connects_get_a_root(frames, framenet):
    graph = build_frame_graph([document()], [[frames]], framenet)
    assert described(graph) == {
        ("Business", "frame-element", "Firm"),
        ("Selling", "frame-element", "Seller"),
        ("Selling", "frame-element", "Goods"),
        ("Selling", "Using", "Business"),  # and none from Trade, which is in another sentence
        ("Structure", "frame-element", "Building"),
        ("Sentence", "root-frame", "Trade"),
        ("Sentence", "root-frame", "Structure"),
    }
    assert graph.counts() == {"sentences": 3, "framed_sentences": 2, "frames": 4}
    *_, building, root = graph.to_json()["nodes"]
    assert (building["type"], building["phrases"]) == ("element", ["Trade", "it"])
    assert (root["type"], root["phrases"], graph.nodes[-1].label) == ("root", [], 0)


def test_nothing_lies_past_the_cut(frames, framenet):
    def phrases(cut):
        graph = build_frame_graph([replace(document(), cut=cut)], [[frames]], framenet)
        assert graph.counts()["sentences"] == (cut > 0)
        return [phrase.text for node in graph.nodes for phrase in node.phrases]

    assert phrases(TEXT.index("ead")) == ["bakery", "bakery", "sold", "The bakery", "old"]
    assert phrases(TEXT.index(" old")) == ["bakery", "bakery", "sold", "The bakery"]
    assert phrases(TEXT.index("ld")) == ["bakery", "bakery"]
    assert phrases(0) == []


def test_alignment_equals_a_loop_over_phrases_and_subwords(frames, framenet):
    [(_, parse)] = document().blocks
    twice = Document(f"{TEXT} {TEXT}", [(0, parse), (len(TEXT) + 1, parse)], 2 * len(TEXT) + 1)
    documents, starts = [document(), twice], [1, 50]
    graph = build_frame_graph(documents, [[frames], [frames, frames]], framenet)
    offsets = [np.array([m.span() for m in re.finditer(r"\S{1,3}", d.text)]) for d in documents]
    aligned = align_frames(graph, offsets, starts)

    expected, weights = np.zeros((2, len(graph.nodes), 100))
    for number, node in enumerate(graph.nodes):
        for phrase in node.phrases:
            spans = enumerate(offsets[phrase.document], starts[phrase.document])
            tokens = [i for i, (start, end) in spans if start < phrase.end and phrase.start < end]
            expected[number, tokens] = 1 / len(tokens) / len(node.phrases)
    weights[aligned.nodes, aligned.tokens] = aligned.weights
    np.testing.assert_allclose(weights, expected, rtol=1e-6)
    assert (weights.sum(1) > 0).tolist() == (aligned.labels != 0).tolist()
    assert list(dict.fromkeys(aligned.sentences)) == [0, 2, 3, 5, 6, 8]
    assert (np.diff(aligned.sentences[aligned.edges]) == 0).all()


def test_a_text_without_frames_has_an_empty_graph(framenet):
    graph = build_frame_graph([document("Hello .")], [[Frames([])]], framenet)
    aligned = align_frames(graph, [np.array([[0, 5]])], [1])
    assert (aligned.size, aligned.edges.shape, aligned.labels.shape) == (0, (0, 2), (0,))
