from collections import Counter

from graphs import Document
from orchestrator.components.builders import GraphSource, OracleEdgesBuilder
from orchestrator.components.builders.oracle_graphs import STAR_WORDS
from orchestrator.config.schema import GraphSettings


def built(text, reference, cut=None):
    source = GraphSource("", [Document(text, [], cut or len(text))], reference=reference)
    return OracleEdgesBuilder(GraphSettings()).build(source)


def test_only_the_edges_of_the_edge_control_know_the_reference():
    text = "The mill, it sold flour today and later"
    one, other = (built(text, reference, cut=29) for reference in ("MILL sold", "flour"))
    assert one.nodes == other.nodes and len(one.nodes) == 6
    assert one.edges == [(0, 1), (0, 3), (5, 0), (5, 2), (5, 4)]
    assert other.edges == [(0, 4), (5, 0), (5, 1), (5, 2), (5, 3)]
    assert not built("…", "mill").nodes


def test_its_stars_do_not_grow_with_the_source():
    graph = built("word " * 1000, "nothing")
    degrees = Counter(end for edge in graph.edges for end in edge)
    assert len(graph.nodes) == 1000 + 2 * 15 and max(degrees.values()) == STAR_WORDS


def test_the_hubs_of_every_star_lie_on_the_first_and_the_last_word():
    graph = built(f"first {'mill boat ' * 100}last", "mill")
    words = [node.phrases[0].text for node in graph.nodes]
    pairs = Counter((words[hub], words[word]) for hub, word in graph.edges)
    assert pairs == {("first", "mill"): 100, ("last", "boat"): 100, ("last", "first"): 1}
