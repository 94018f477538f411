"""How a source becomes a graph. The pipeline and a saved model follow the same recipe."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphs import GRAPH_VERSION, Document, SemanticGraph, align, build_graph, parse_documents
from graphs.frames import (
    FRAMES_VERSION,
    FrameGraph,
    FrameParser,
    Frames,
    align_frames,
    build_frame_graph,
)
from nets.data.examples import Graph
from orchestrator.config.schema import GraphSettings
from orchestrator.errors import InputError
from orchestrator.resources.frames.index import framenet
from orchestrator.resources.parsers import ParserSpec, parser_spec
from orchestrator.storage.fingerprints import file_hash, fingerprint, unchanged

if TYPE_CHECKING:
    from nets.data.tokenizer import Source


@dataclass(frozen=True)
class FrameParserSpec:
    name: str
    model: str | None
    key: str

    def load(self) -> FrameParser:
        return _frame_parser(self)

    def files(self) -> list[Path]:
        return _frame_files(self.model)

    def reading(self) -> AbstractContextManager[None]:
        """Check that the model's folder holds what `key` was made from."""
        name = self.model or self.name
        return unchanged(name, self.key, lambda: _frame_choice(self.name, self.model).key)


@dataclass(frozen=True)
class Recipe:
    """With a frame parser it makes DG-ABS's graphs, and without one BASS's."""

    parser: ParserSpec
    frame_parser: FrameParserSpec | None = None
    coref: str = "none"
    merge_phrases: bool = True

    def identity(self) -> Any:
        return (
            FRAMES_VERSION if self.frame_parser else (GRAPH_VERSION, self.coref, self.merge_phrases)
        )

    def build(
        self, documents: Sequence[Document], frames: Sequence[Sequence[Frames]]
    ) -> SemanticGraph | FrameGraph:
        if self.frame_parser:
            return build_frame_graph(documents, frames, framenet())
        return build_graph(documents, coref=self.coref, merge_phrases=self.merge_phrases)

    def parse_and_build(self, texts: Sequence[str], cuts: list[int]) -> SemanticGraph | FrameGraph:
        """In this process, and with nothing cached."""
        documents = parse_documents(self.parser.load(), texts, cuts)
        frames = frames_of(documents, self.frame_parser.load()) if self.frame_parser else []
        return self.build(documents, frames)


def recipe_for(kind: str, settings: GraphSettings) -> Recipe | None:
    if kind == "seq2seq":
        return None
    coreference = kind == "bass" and settings.coref == "parser"
    parser = parser_spec(settings.parser, settings.parser_model, coreference)
    if kind == "bass":
        return Recipe(parser, None, settings.coref, settings.merge_phrases)
    model = settings.frame_model if settings.frame_parser == "neural" else None
    return Recipe(parser, _frame_choice(settings.frame_parser, model))


def frames_of(documents: Sequence[Document], parser: FrameParser) -> list[list[Frames]]:
    return [
        parser.parse(
            [each.text[start : start + max(parse.ends, default=0)] for start, parse in each.blocks],
            [parse for _, parse in each.blocks],
        )
        for each in documents
    ]


def aligned(graph: SemanticGraph | FrameGraph, source: "Source") -> Graph:
    if isinstance(graph, FrameGraph):
        return Graph(**vars(align_frames(graph, source.offsets, source.starts)))
    return Graph(**vars(align(graph, source.offsets, source.starts)))


def _frame_choice(name: str, model: str | None) -> FrameParserSpec:
    if model and not Path(model).is_dir():
        raise InputError(f"{model} is not a folder. `bassline frames train` makes a frame model.")
    hashes = [file_hash(str(file)) for file in _frame_files(model)]
    return FrameParserSpec(name, model, fingerprint(FRAMES_VERSION, name, hashes))


def _frame_files(model: str | None) -> list[Path]:
    return sorted(Path(model).glob("*.*")) if model else []


@cache
def _frame_parser(choice: FrameParserSpec) -> FrameParser:
    from orchestrator.resources.frames.parsers import load_frame_parser

    with choice.reading():
        return load_frame_parser(choice.model)
