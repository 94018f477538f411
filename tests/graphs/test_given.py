import numpy as np
import pytest

from graphs import align
from graphs.given import GraphError, read_graph
from graphs.truncation import truncate_graph
from graphs.viewer import page

TEXTS = ["Ada sold the old mill.", "It shut."]


def graph(spans, edges=()):
    return read_graph(
        {"nodes": [{"spans": node_spans} for node_spans in spans], "edges": edges}, TEXTS
    )


def test_numbers_of_any_kind_and_ids_name_the_same_graph():
    nodes = [{"id": "s", "spans": np.array([[0, 4, 8]])}, {"id": "a", "spans": [(0.0, 0, 3)]}]
    named = read_graph({"nodes": nodes, "edges": {("s", "a"), ("a", "a")}}, TEXTS)
    assert named == graph([[[0, 4, 8]], [[0, 0, 3]]], [[0, 1], [0, 1]])
    assert [named.title(0), named.title(1)] == ["sold", "Ada"] and named.edges == [(0, 1)]


@pytest.mark.parametrize(
    ("spans", "edges", "message"),
    [
        ([[[0, 5, 2]]], [], "outside the text"),
        ([[[0, -1, 2]]], [], "outside the text"),
        ([[[-1, 0, 2]]], [], "outside the text"),
        ([[[1, 0, 9]]], [], "document 1 has 8 characters"),
        ([[0, 0, 3]], [], "three whole numbers"),
        ([[[0, 0.5, 3]]], [], "three whole numbers"),
        ([[[0, float("nan"), 3]]], [], "three whole numbers"),
        ([[]], [[0, -1]], "leads to no node"),
        ([[]], [[0, [0]]], "leads to no node"),
        ([[]], [[0, "ARG0", 0]], r"not \[from, to\]"),
        ([[]], None, "not a list"),
    ],
)
def test_what_is_no_graph_of_the_text_is_refused(spans, edges, message):
    with pytest.raises(GraphError, match=message):
        graph(spans, edges)


def test_a_phrase_must_be_what_its_span_covers():
    with pytest.raises(GraphError, match="covers 'da ', and not its phrase 'Ada'"):
        read_graph({"nodes": [{"spans": [[0, 1, 4]], "phrases": ["Ada"]}], "edges": []}, TEXTS)


def test_a_cut_clips_spans_and_keeps_the_wordless_nodes_that_lead_to_what_is_read():
    spans = [[], [[0, 0, 3], [1, 0, 2]], [[0, 9, 21]], [[1, 3, 7]], [], []]
    truncated = truncate_graph(graph(spans, [[0, 1], [0, 2], [1, 3], [3, 4], [5, 0]]), [16])
    assert [[p.text for p in node.phrases] for node in truncated.nodes] == [
        [],
        ["Ada"],
        ["the old"],
        [],
    ]
    assert truncated.edges == [(0, 1), (0, 2), (3, 0)]
    arrays = align(truncated, [np.array([[0, 3], [4, 8], [9, 12], [13, 16]])], [1])
    assert (arrays.size, arrays.nodes.tolist(), arrays.tokens.tolist()) == (4, [1, 2, 2], [1, 3, 4])
    assert arrays.edges.tolist() == [[0, 1], [0, 2], [3, 0]]


def test_the_page_shows_a_span_within_another_and_no_markup_of_the_users():
    nodes = [{"spans": [[0, 9, 21]], "label": "<b>", "type": '"><i>'}, {"spans": [[0, 13, 16]]}]
    html = page(read_graph({"nodes": nodes, "edges": []}, TEXTS), TEXTS, ["a", "b"])
    assert all(part in html for part in ('"0">the </span>', '"1">old</span>', '"0"> mill</span>'))
    assert html.startswith("<!doctype html>") and "<b>" not in html and "<i>" not in html
