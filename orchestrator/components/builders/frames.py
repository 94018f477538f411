"""DG-ABS's two FrameNet graphs."""

from typing import Any

from graphs.frames import FRAMES_VERSION, FrameGraph, build_frame_graph
from orchestrator.components.builders.protocol import GraphBuilder, GraphSource
from orchestrator.components.frames.framenet import framenet
from orchestrator.components.frames.parser_spec import FrameParserSpec
from orchestrator.components.parsers.spec import parser_spec
from orchestrator.config.schema import GraphSettings
from orchestrator.errors import SettingError


class FrameBuilder(GraphBuilder):
    keys = "parser parser_model frame_parser frame_model"

    def __init__(self, settings: GraphSettings) -> None:
        if (neural := settings.frame_parser == "neural") and not settings.frame_model:
            raise SettingError(
                "the neural frame parser needs graph.frame_model, the folder that "
                "`bassline frames train` makes.",
                "graph.frame_parser",
            )
        self.parser = parser_spec(settings.parser, settings.parser_model, False)
        model = settings.frame_model if neural else None
        self.frame_parser = FrameParserSpec.of(settings.frame_parser, model)

    def identity(self) -> Any:
        return FRAMES_VERSION

    def build(self, source: GraphSource) -> FrameGraph:
        return build_frame_graph(source.documents, source.frames, framenet())
