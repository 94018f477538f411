"""Graph builders. To add one, write a `GraphBuilder` in this folder and list it in `BUILDERS`."""

from collections.abc import Callable

from orchestrator.components.builders.frame_graphs import FrameBuilder
from orchestrator.components.builders.given_graph import GivenBuilder
from orchestrator.components.builders.graph_builder import AnyGraph, GraphBuilder, GraphSource
from orchestrator.components.builders.oracle_graphs import OracleBuilder, OracleEdgesBuilder
from orchestrator.components.builders.semantic_graph import SemanticBuilder
from orchestrator.components.builders.sentence_graph import SentenceBuilder
from orchestrator.components.builders.user_builder import UserBuilder
from orchestrator.components.lookup import built_in
from orchestrator.components.user_code import find_code
from orchestrator.config.schema import GraphSettings
from orchestrator.errors import InputError

BUILDERS: dict[str, Callable[[GraphSettings], GraphBuilder]] = {
    "semantic": SemanticBuilder,
    "frames": FrameBuilder,
    "sentences": SentenceBuilder,
    "given": GivenBuilder,
    "oracle": OracleBuilder,
    "oracle-edges": OracleEdgesBuilder,
}


def find_builder(default: str, settings: GraphSettings) -> GraphBuilder:
    """Make the builder that `graph.builder` names, or else the one named `default`."""
    name = settings.builder or default
    if ":" in name:
        return UserBuilder(find_code(name, "graph.builder"), settings)
    return built_in(BUILDERS, name, "graph.builder")(settings)


def standalone_builder(default: str, settings: GraphSettings) -> GraphBuilder:
    """Make a builder outside an experiment, and reject any option that it does not take."""
    builder = find_builder(default, settings)
    if builder.reads_references:
        raise InputError(
            f"{settings.builder or default} reads the references, so it serves only in an "
            "experiment."
        )
    for name in settings.options:
        if f"options.{name}" not in builder.keys:
            raise InputError(f"{settings.builder or default} takes no option {name}.")
    return builder
