"""The interface of a graph builder, which both the pipeline and a saved model use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from graphs import Document, SemanticGraph, parse_documents
from graphs.frames import FrameGraph, Frames
from orchestrator.components.frames.parser_spec import FrameParserSpec
from orchestrator.components.parsers.spec import ParserSpec
from orchestrator.components.user_code import OptionFiles, UserCode
from orchestrator.config.schema import GraphSettings

if TYPE_CHECKING:
    pass

AnyGraph = SemanticGraph | FrameGraph


@dataclass(frozen=True)
class GraphSource:
    """The inputs from which one example's graph is built."""

    id: str
    documents: list[Document]
    frames: Sequence[Sequence[Frames]] = ()  # of each block of each document
    given: SemanticGraph | None = None  # from the corpus's graph column
    reference: str = ""  # the first reference; set only if the builder `reads_references`


class GraphBuilder(Protocol):
    """Turns an example's documents into a graph.

    The constructor takes the experiment's `graph` section and validates it. It loads no parser.
    """

    keys: tuple[str, ...] = ()  # the keys of the `graph` section that it reads
    parser: ParserSpec | None = None
    frame_parser: FrameParserSpec | None = None
    reads_column: bool = False  # whether it needs the corpus's own graphs
    reads_references: bool = False  # then it is a positive control, and never a system
    neural: bool = False  # whether it gains from a GPU
    needs_torch: bool = False  # if not, its actors block that import, and start sooner
    attributes: tuple[str, ...] = ()  # that its graphs may have
    default_attributes: tuple[str, ...] = ()  # those that are read unless graph.attributes is set
    is_users: bool = False  # then only its graphs themselves tell which attributes they have
    code: UserCode | None = None
    option_files: OptionFiles | None = None

    def identity(self) -> Any:
        """Return its part of the cache key: all that can change a graph, but text and parses."""

    def build(self, source: GraphSource) -> AnyGraph:
        """Build one example's graph, up to where each document is truncated."""

    def selected_attributes(self, settings: GraphSettings) -> tuple[str, ...]:
        asked = self.default_attributes if settings.attributes is None else settings.attributes
        return tuple(name for name in self.attributes if name in asked)

    def parse(self, texts: Sequence[str], cuts: Sequence[int]) -> list[Document]:
        """Parse texts in this process, without the cache, each up to its offset in `cuts`."""
        if self.parser:
            return parse_documents(self.parser.load(), texts, cuts)
        return [Document(text, [], cut) for text, cut in zip(texts, cuts, strict=False)]

    def graph_of(
        self,
        documents: list[Document],
        name: str,
        given: SemanticGraph | None = None,
        reference: str = "",
    ) -> AnyGraph:
        """Find the frames of parsed documents, if they are needed, and build their graph."""
        frames = []
        if self.frame_parser:
            frames = [_parse_frames(self.frame_parser, document) for document in documents]
        reference = reference if self.reads_references else ""
        return self.build(GraphSource(name, documents, frames, given, reference))


def _parse_frames(parser: FrameParserSpec, document: Document) -> list[Frames]:
    """Find the frames of each parsed block of a document."""
    texts = [
        document.text[start : start + max(parse.ends, default=0)]
        for start, parse in document.blocks
    ]
    return parser.load().parse(texts, [parse for _, parse in document.blocks])
