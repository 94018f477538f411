"""BASS's semantic graph."""

from collections.abc import Sequence
from typing import Any

from graphs import GRAPH_VERSION, Document, SemanticGraph, build_graph
from orchestrator.components.builders.protocol import GraphBuilder
from orchestrator.config.schema import GraphSettings
from orchestrator.resources.parsers import parser_spec


class SemanticBuilder(GraphBuilder):
    keys = "parser parser_model coref merge_phrases"

    def __init__(self, settings: GraphSettings) -> None:
        self.coref, self.merge_phrases = settings.coref, settings.merge_phrases
        self.parser = parser_spec(settings.parser, settings.parser_model, self.coref == "parser")

    def identity(self) -> Any:
        return GRAPH_VERSION, self.coref, self.merge_phrases

    def build(self, documents: list[Document], frames: Sequence[Any]) -> SemanticGraph:
        return build_graph(documents, coref=self.coref, merge_phrases=self.merge_phrases)
