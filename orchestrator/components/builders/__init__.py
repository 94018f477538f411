"""The graph builders."""

from collections.abc import Callable

from orchestrator.components.builders.frames import FrameBuilder
from orchestrator.components.builders.given import GivenBuilder
from orchestrator.components.builders.oracle import OracleBuilder, OracleEdgesBuilder
from orchestrator.components.builders.protocol import AnyGraph, GraphBuilder, GraphSource
from orchestrator.components.builders.semantic import SemanticBuilder
from orchestrator.components.builders.user import UserBuilder
from orchestrator.components.names import built_in
from orchestrator.components.user_code import find_code
from orchestrator.config.schema import GraphSettings
from orchestrator.errors import InputError

BUILDERS: dict[str, Callable[[GraphSettings], GraphBuilder]] = {
    "semantic": SemanticBuilder,
    "frames": FrameBuilder,
    "given": GivenBuilder,
    "oracle": OracleBuilder,
    "oracle-edges": OracleEdgesBuilder,
}


def find_builder(default: str, settings: GraphSettings) -> GraphBuilder:
    if ":" in (name := settings.builder or default):
        return UserBuilder(find_code(name, "graph.builder"), settings)
    return built_in(BUILDERS, name, "graph.builder")(settings)


def lone_builder(default: str, settings: GraphSettings) -> GraphBuilder:
    """Find a builder outside any sweep, where it must take every option that is given."""
    builder = find_builder(default, settings)
    if builder.reads_references:
        raise InputError(
            f"{settings.builder or default} reads the references, so it serves only in an "
            "experiment."
        )
    for name in settings.options:
        if f"options.{name}" not in builder.keys.split():
            raise InputError(f"{settings.builder or default} takes no option {name}.")
    return builder
