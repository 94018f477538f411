"""The builder that takes graphs made by another tool from a column of the corpus."""

from typing import Any

from graphs import SemanticGraph
from graphs.attributes import ATTRIBUTES
from graphs.given import GraphError
from graphs.truncation import truncate_graph
from orchestrator.components.builders.graph_builder import GraphBuilder, GraphSource
from orchestrator.config.schema import GraphSettings
from orchestrator.errors import InputError

# Part of the cache key: raise it when the same graph would be read, cut or aligned differently.
VERSION = 1
# A node's type and label are often there for the viewer alone, so they are read only if asked for.
USUAL_ATTRIBUTES = ("edge_types", "edge_weights", "node_features")


class GivenBuilder(GraphBuilder):
    reads_column = is_users = True
    attributes, default_attributes = ATTRIBUTES, USUAL_ATTRIBUTES

    def __init__(self, settings: GraphSettings) -> None:
        """Ignore the settings, since none affects a given graph."""

    def identity(self) -> Any:
        return "given", VERSION

    def build(self, source: GraphSource) -> SemanticGraph:
        if source.given is None:
            raise InputError("graph.builder is given, so each text needs its graph beside it.")
        try:
            return truncate_graph(source.given, [document.cut for document in source.documents])
        except GraphError as error:
            raise InputError(
                f"The given graph of example {source.id!r} is wrong: {error}."
            ) from None
