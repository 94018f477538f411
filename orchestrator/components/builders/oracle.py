"""The positive controls: graphs that point at the words of a source that its reference has."""

import re
from typing import Any

from graphs import SemanticGraph
from graphs.given import cut_graph, read_graph
from orchestrator.components.builders.given import VERSION
from orchestrator.components.builders.protocol import GraphBuilder, GraphSource
from orchestrator.config.schema import GraphSettings

_WORD = re.compile(r"\w+")
# The most words that share two hubs. Shortcuts join all words of a hub, so this bounds their cost.
STAR_WORDS = 64
Node = dict[str, Any]


class OracleBuilder(GraphBuilder):
    """A node on each word that the reference has too, and no edges."""

    keys, reads_references = "", True

    def __init__(self, settings: GraphSettings) -> None:
        """Ignore the settings, since none bears on it."""

    def identity(self) -> Any:
        return "oracle", VERSION

    def build(self, source: GraphSource) -> SemanticGraph:
        wanted = set(_WORD.findall(source.reference.casefold()))
        words = [
            ({"spans": [[number, *word.span()]]}, word[0].casefold() in wanted)
            for number, document in enumerate(source.documents)
            for word in _WORD.finditer(document.text, 0, document.cut)
        ]
        nodes, edges = self.nodes_and_edges(words)
        texts = [document.text[: document.cut] for document in source.documents]
        graph = read_graph({"nodes": nodes, "edges": edges}, texts)
        return cut_graph(graph, [document.cut for document in source.documents])

    def nodes_and_edges(self, words: list[tuple[Node, bool]]) -> tuple[list[Node], list[Any]]:
        """Lay out the graph, from each word's node and whether the reference has the word."""
        return [node for node, is_wanted in words if is_wanted], []


class OracleEdgesBuilder(OracleBuilder):
    """A node on every word, so that the nodes say nothing, and one edge to each.

    In each run of words, the edge comes from the first word if the reference has the word, and
    otherwise from the last. So a word's degree says nothing either: only its neighbour does.
    """

    def identity(self) -> Any:
        return "oracle-edges", VERSION, STAR_WORDS

    def nodes_and_edges(self, words: list[tuple[Node, bool]]) -> tuple[list[Node], list[Any]]:
        edges = []
        for first in range(0, len(words), STAR_WORDS):
            last = min(first + STAR_WORDS, len(words)) - 1
            edges += [(first if words[n][1] else last, n) for n in range(first, last + 1)]
        return [node for node, _ in words], edges
