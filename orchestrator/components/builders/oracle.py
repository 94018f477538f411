"""The positive control: a node on each word of the source that its reference has too."""

import re
from typing import Any

from graphs import SemanticGraph
from graphs.given import cut_graph, read_graph
from orchestrator.components.builders.given import VERSION
from orchestrator.components.builders.protocol import GraphBuilder, GraphSource
from orchestrator.config.schema import GraphSettings

_WORD = re.compile(r"\w+")


class OracleBuilder(GraphBuilder):
    keys, reads_references = "", True

    def __init__(self, settings: GraphSettings) -> None:
        """Ignore the settings, since none bears on it."""

    def identity(self) -> Any:
        return "oracle", VERSION

    def build(self, source: GraphSource) -> SemanticGraph:
        wanted = set(_WORD.findall(source.reference.casefold()))
        nodes = [
            {"spans": [[number, *word.span()]]}
            for number, document in enumerate(source.documents)
            for word in _WORD.finditer(document.text, 0, document.cut)
            if word[0].casefold() in wanted
        ]
        texts = [document.text[: document.cut] for document in source.documents]
        graph = read_graph({"nodes": nodes, "edges": []}, texts)
        return cut_graph(graph, [document.cut for document in source.documents])
