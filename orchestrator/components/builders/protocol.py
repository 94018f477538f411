"""How a source becomes a graph. The pipeline and a saved model use the same builder."""

from collections.abc import Sequence
from typing import Any, Protocol

from graphs import Document, SemanticGraph, parse_documents
from graphs.frames import FrameGraph, Frames
from orchestrator.resources.frames.parsers import FrameParserSpec
from orchestrator.resources.parsers import ParserSpec

AnyGraph = SemanticGraph | FrameGraph


class GraphBuilder(Protocol):
    """It is made from an experiment's `graph` section, which it checks. That loads no parser."""

    keys: str  # those of `graph` that it reads, parted by spaces
    parser: ParserSpec | None = None
    frame_parser: FrameParserSpec | None = None

    def identity(self) -> Any:
        """List all, besides the text and its parses, that can change a graph."""

    def build(self, documents: list[Document], frames: Sequence[Sequence[Frames]]) -> AnyGraph:
        """Build a cluster's graph, as far as each document's cut."""

    def parse(self, texts: Sequence[str], cuts: Sequence[int]) -> list[Document]:
        """Parse in this process, with nothing cached."""
        if self.parser:
            return parse_documents(self.parser.load(), texts, cuts)
        return [Document(text, [], cut) for text, cut in zip(texts, cuts, strict=False)]

    def graph_of(self, documents: list[Document]) -> AnyGraph:
        """Find the frames of parsed documents, if they are needed, and build their graph."""
        frames = [
            self.frame_parser.load().parse(
                [each.text[start : start + max(own.ends, default=0)] for start, own in each.blocks],
                [parse for _, parse in each.blocks],
            )
            for each in documents
            if self.frame_parser
        ]
        return self.build(documents, frames)
