"""The builder of DG-ABS's two FrameNet graphs."""

from typing import Any

from graphs.frames import FRAMES_VERSION, FrameGraph, build_frame_graph
from orchestrator.components.builders.graph_builder import GraphBuilder, GraphSource
from orchestrator.components.frames.framenet import framenet
from orchestrator.components.frames.parser_spec import FrameParserSpec
from orchestrator.components.parsers.spec import parser_spec
from orchestrator.config.schema import GraphSettings
from orchestrator.errors import SettingError


class FrameBuilder(GraphBuilder):
    keys = ("parser", "parser_model", "frame_parser", "frame_model")

    def __init__(self, settings: GraphSettings) -> None:
        is_neural = settings.frame_parser == "neural"
        if is_neural and not settings.frame_model:
            raise SettingError(
                "the neural frame parser needs graph.frame_model, the folder that "
                "`bassline frames train` makes.",
                "graph.frame_parser",
            )
        self.parser = parser_spec(settings.parser, settings.parser_model, coreference=False)
        model = settings.frame_model if is_neural else None
        self.frame_parser = FrameParserSpec.of(settings.frame_parser, model)

    def identity(self) -> Any:
        return FRAMES_VERSION

    def build(self, source: GraphSource) -> FrameGraph:
        return build_frame_graph(source.documents, source.frames, framenet())
