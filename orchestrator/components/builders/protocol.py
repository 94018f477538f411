"""How a source becomes a graph. The pipeline and a saved model use the same builder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from graphs import Document, SemanticGraph, parse_documents
from graphs.frames import FrameGraph, Frames
from orchestrator.components.frames.parser_spec import FrameParserSpec
from orchestrator.components.parsers.spec import ParserSpec
from orchestrator.components.user_code import OptionFiles, UserCode

AnyGraph = SemanticGraph | FrameGraph


@dataclass(frozen=True)
class GraphSource:
    """What there is to build one example's graph from."""

    id: str
    documents: list[Document]
    frames: Sequence[Sequence[Frames]] = ()  # of each block of each document
    given: SemanticGraph | None = None  # by the corpus
    reference: str = ""  # the first, and only for a builder that `reads_references`


class GraphBuilder(Protocol):
    """It is made from an experiment's `graph` section, which it checks. That loads no parser."""

    keys: str  # those of `graph` that it reads, parted by spaces
    parser: ParserSpec | None = None
    frame_parser: FrameParserSpec | None = None
    reads_column: bool = False  # whether it needs the corpus's own graphs
    reads_references: bool = False  # then it is a positive control, and never a system
    neural: bool = False  # whether it gains from a GPU
    code: UserCode | None = None
    option_files: OptionFiles | None = None

    def identity(self) -> Any:
        """List all, besides the text and its parses, that can change a graph."""

    def build(self, source: GraphSource) -> AnyGraph:
        """Build a cluster's graph, as far as each document's cut."""

    def parse(self, texts: Sequence[str], cuts: Sequence[int]) -> list[Document]:
        """Parse in this process, with nothing cached."""
        if self.parser:
            return parse_documents(self.parser.load(), texts, cuts)
        return [Document(text, [], cut) for text, cut in zip(texts, cuts, strict=False)]

    def graph_of(
        self, documents: list[Document], name: str, given: SemanticGraph | None = None
    ) -> AnyGraph:
        """Find the frames of parsed documents, if they are needed, and build their graph."""
        frames = [
            self.frame_parser.load().parse(
                [each.text[start : start + max(own.ends, default=0)] for start, own in each.blocks],
                [parse for _, parse in each.blocks],
            )
            for each in documents
            if self.frame_parser
        ]
        return self.build(GraphSource(name, documents, frames, given))
