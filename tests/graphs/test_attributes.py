"""Reading, truncating and writing a graph's attributes."""

import numpy as np
import pytest

from graphs.attributes import as_read, held_attributes
from graphs.given import GraphError, read_graph, written_graph
from graphs.truncation import truncate_graph
from graphs.viewer import any_listing, any_page

TEXTS = ["Ada won the race."]
NODES = [
    {"spans": [[0, 0, 3]], "type": "person", "features": [1, 0.5]},
    {"spans": [[0, 12, 16]], "type": "event"},
    {"label": "victory", "type": "concept"},
    {"label": "sport"},
]
EDGES = [
    {"from": 1, "to": 2, "type": "about", "weight": 0.5},
    {"from": 0, "to": 1, "type": "wins"},
    {"from": 0, "to": 1, "type": "enters", "weight": 2},
]


def graph_of(nodes=NODES, edges=EDGES, **more):
    return read_graph({"nodes": nodes, "edges": edges, **more}, TEXTS)


def test_attributes_are_read_and_survive_writing():
    graph = graph_of()
    assert [*graph.typed_edges()] == [(0, 1, "enters", 2), (0, 1, "wins", 1), (1, 2, "about", 0.5)]
    assert graph.nodes[0].features == (1, 0.5) and len(held_attributes(graph)) == 5
    assert read_graph(written_graph(graph), TEXTS) == graph


def test_a_tables_nulls_and_numpys_numbers_are_taken():
    nodes = [
        {"spans": None, "type": float("nan"), "features": np.float32([2]), "id": n} for n in (0, 1)
    ]
    edges = [{"from": np.int64(0), "to": 1.0, "type": 7.0, "weight": None, "label": None}]
    graph = graph_of(nodes, edges)
    assert (graph.edge_types, graph.edge_weights) == (["7"], None)
    assert held_attributes(graph) == {"edge_types", "node_features"}


def test_a_repeated_pair_counts_once_and_a_repeated_edge_with_keys_adds_up():
    assert held_attributes(graph_of(NODES[1:2] * 2, [[0, 1], [0, 1]])) == {"node_types"}
    repeated = graph_of(
        edges=[{"from": 0, "to": 1}] * 3 + [[1, 2], {"from": 2, "to": 3, "weight": 0}]
    )
    assert (repeated.edges, repeated.edge_weights) == ([(0, 1), (1, 2)], [3, 1])


def test_what_is_not_read_is_dropped_with_the_nodes_that_then_mean_nothing():
    graph = graph_of()
    plain, weighted = as_read(graph, []), as_read(graph, ["edge_weights"])
    assert (len(plain.nodes), plain.edges, plain.edge_weights) == (3, [(0, 1), (1, 2)], None)
    assert (weighted.edge_types, weighted.edge_weights) == (None, [3, 0.5])
    assert len(as_read(graph, ["node_labels"]).nodes) == 4


def test_truncation_takes_a_concept_with_its_words_and_spares_one_that_had_none():
    graph = truncate_graph(graph_of(), [8])
    assert [graph.title(n) for n in range(len(graph.nodes))] == ["Ada", "sport"]


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ({"edge_types": ["a"]}, "unknown key 'edge_types'; write each edge as"),
        ({"nodes": [{"span": []}]}, "node 0 has the unknown key 'span'; did you mean spans"),
        ({"nodes": [{"name": "Ada"}]}, "did you mean label"),
        ({"nodes": [{"colour": "red"}]}, "it takes id, spans, type"),
        ({"edges": [{"source": 0, "target": 1}]}, "did you mean from"),
        ({"edges": [{"from": 0, "to": 1, "label": "a"}]}, "did you mean type"),
        ({"edges": [{"from": 0}]}, "and not .from, to. or"),
        ({"edges": [[0, 1, "wins"]]}, '"type": …'),
        ({"edges": [{"from": 0, "to": 1, "weight": -1}]}, "give the sign as the edge's type"),
        ({"edges": [{"from": 0, "to": 1, "weight": "2"}]}, "and not a number"),
        ({"edges": [{"from": 0, "to": 1, "weight": 10**400}]}, "and not a number"),
        ({"edges": [{"from": 0, "to": 1, "type": ["a"]}]}, "and not a text"),
        ({"nodes": [{"features": [float("nan")]}]}, "and not a number"),
        ({"nodes": [{"features": [1]}, {"features": [1, 2]}]}, "some nodes have 1 features"),
        ({"nodes": [{"features": [0] * 8193}]}, "number over 8,192"),
        ({"nodes": [{"spans": [[0, 0, 3]], "sentences": [0, 1]}]}, "one number, from 0, for each"),
    ],
)
def test_a_fault_is_named(graph, message):
    with pytest.raises(GraphError, match=message):
        graph_of(**graph)


def test_the_listing_and_the_page_show_types_and_weights_as_text():
    graph = graph_of(edges=[*EDGES, {"from": 2, "to": 3, "type": "<b>is</b>"}])
    assert "→ race [1] (enters 2), race [1] (wins 1)" in any_listing(graph)
    page = any_page(graph, TEXTS)
    assert '<span class="N">person</span> <span class="V">event</span>' in page
    assert "enters 2, wins 1" in page and "&lt;b&gt;is" in page and "<b>is" not in page
    assert 'stroke-width="4.0"' in page and page.count('class="node rest"') == 1
