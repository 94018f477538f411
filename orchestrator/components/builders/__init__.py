"""The graph builders."""

from collections.abc import Callable

from orchestrator.components.builders.frames import FrameBuilder
from orchestrator.components.builders.protocol import AnyGraph, GraphBuilder
from orchestrator.components.builders.semantic import SemanticBuilder
from orchestrator.components.names import built_in
from orchestrator.config.schema import GraphSettings

BUILDERS: dict[str, Callable[[GraphSettings], GraphBuilder]] = {
    "semantic": SemanticBuilder,
    "frames": FrameBuilder,
}


def find_builder(default: str, settings: GraphSettings) -> GraphBuilder:
    return built_in(BUILDERS, default, "graph.builder")(settings)
