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

    A word's one edge comes from the source's first word if the word is in the reference, and
    otherwise from its last. So its degree reveals nothing. Each run of `STAR_WORDS` has nodes of
    its own on those two words: a model could not tell two hubs apart on words from mid-text.
    """

    def identity(self) -> Any:
        return "oracle-edges", VERSION, STAR_WORDS, "hubs at the ends"

    def nodes_and_edges(self, words: list[tuple[Node, bool]]) -> tuple[list[Node], list[Any]]:
        nodes, edges = [node for node, _ in words], []

        def hub(word: int, run: range) -> int:
            if word in run:
                return word
            nodes.append(nodes[word])
            return len(nodes) - 1

        for start in range(0, len(words), STAR_WORDS):
            run = range(start, min(start + STAR_WORDS, len(words)))
            first, last = hub(0, run), hub(len(words) - 1, run)
            edges += [(first if words[index][1] else last, index) for index in run]
        return nodes, edges
