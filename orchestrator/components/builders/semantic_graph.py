"""The builder of BASS's semantic graph."""

from typing import Any

from graphs import GRAPH_VERSION, SemanticGraph, build_graph
from orchestrator.components.builders.graph_builder import GraphBuilder, GraphSource
from orchestrator.components.parsers.spec import parser_spec
from orchestrator.config.schema import GraphSettings


class SemanticBuilder(GraphBuilder):
    keys = ("parser", "parser_model", "coref", "merge_phrases")
    attributes = ("edge_types", "node_types", "node_labels")

    def __init__(self, settings: GraphSettings) -> None:
        self.coref, self.merge_phrases = settings.coref, settings.merge_phrases
        self.edge_types = "edge_types" in self.selected_attributes(settings)
        self.parser = parser_spec(settings.parser, settings.parser_model, self.coref == "parser")

    def identity(self) -> Any:
        return GRAPH_VERSION, self.coref, self.merge_phrases

    def build(self, source: GraphSource) -> SemanticGraph:
        return build_graph(
            source.documents,
            coref=self.coref,
            merge_phrases=self.merge_phrases,
            edge_types=self.edge_types,
        )
