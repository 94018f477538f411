"""The positive controls: graphs that mark the source's words that also occur in the reference."""

import re
from typing import Any

from graphs import SemanticGraph
from graphs.given import read_graph
from graphs.truncation import truncate_graph
from orchestrator.components.builders.given_graph import VERSION
from orchestrator.components.builders.graph_builder import GraphBuilder, GraphSource
from orchestrator.config.schema import GraphSettings

_WORD = re.compile(r"\w+")
# The most words that share two hubs. Shortcuts join all words of a hub, so this bounds their cost.
STAR_WORDS = 64
Node = dict[str, Any]


class OracleBuilder(GraphBuilder):
    """A node on each word that also occurs in the reference, and no edges."""

    reads_references = True

    def __init__(self, settings: GraphSettings) -> None:
        """Ignore the settings, since none affects this graph."""

    def identity(self) -> Any:
        return "oracle", VERSION

    def build(self, source: GraphSource) -> SemanticGraph:
        reference_words = set(_WORD.findall(source.reference.casefold()))
        words = [
            ({"spans": [[number, *word.span()]]}, word[0].casefold() in reference_words)
            for number, document in enumerate(source.documents)
            for word in _WORD.finditer(document.text, 0, document.cut)
        ]
        nodes, edges = self.nodes_and_edges(words)
        texts = [document.text[: document.cut] for document in source.documents]
        graph = read_graph({"nodes": nodes, "edges": edges}, texts)
        return truncate_graph(graph, [document.cut for document in source.documents])

    def nodes_and_edges(self, words: list[tuple[Node, bool]]) -> tuple[list[Node], list[Any]]:
        """Lay out the graph, from each word's node and whether the reference has the word."""
        return [node for node, in_reference in words if in_reference], []


class OracleEdgesBuilder(OracleBuilder):
    """A node on every word, so that only the edges carry information about the reference.

    The words are taken in runs of `STAR_WORDS`. A word's one edge comes from the first word of its
    run if the word is in the reference, and otherwise from the last. So its degree reveals nothing.
    """

    def identity(self) -> Any:
        return "oracle-edges", VERSION, STAR_WORDS

    def nodes_and_edges(self, words: list[tuple[Node, bool]]) -> tuple[list[Node], list[Any]]:
        edges = []
        for first in range(0, len(words), STAR_WORDS):
            last = min(first + STAR_WORDS, len(words)) - 1
            for index in range(first, last + 1):
                _, in_reference = words[index]
                edges.append((first if in_reference else last, index))
        return [node for node, _ in words], edges
