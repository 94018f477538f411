from graphs.given import read_graph
from graphs.linearize import NAME_WORDS, linearize

TEXT = "The council sold the mill. It stood | empty; for\nyears."
NODES = [
    {"spans": [[0, 4, 11]], "type": "body"},
    {"spans": [[0, 12, 16]]},
    {"spans": [[0, 17, 25], [0, 27, 29]]},
    {"spans": [[0, 30, len(TEXT)]]},
    {"label": "Sales"},
]


def written(nodes, edges):
    return linearize(read_graph({"nodes": nodes, "edges": edges}, [TEXT]))


def test_the_documented_form():
    edges = [
        {"from": 4, "to": 1, "type": "topic", "weight": 0.125},
        {"from": 1, "to": 2, "type": "obj"},
        [1, 0],
    ]
    assert written(NODES, edges).splitlines() == [
        "sold | 1 | council (body);",
        "sold | obj 1 | the mill;",
        "stood / empty, for years.;",
        "Sales | topic 0.12 | sold;",
    ]
    assert written(NODES[:2], [[1, 0]]) == "sold | council (body);"
    assert written([], []) == ""


def test_a_long_name_is_cut():
    assert written([{"label": "word " * 99}], []).split() == ["word"] * (NAME_WORDS - 1) + ["word;"]
