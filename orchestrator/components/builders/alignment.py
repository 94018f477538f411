"""Convert a built graph to the arrays that a model takes."""

from typing import TYPE_CHECKING

from graphs import align
from graphs.frames import FrameGraph, align_frames
from nets.data.examples import Graph
from orchestrator.components.builders.graph_builder import AnyGraph

if TYPE_CHECKING:
    from nets.data.tokenizer import Source


def aligned(graph: AnyGraph, source: "Source") -> Graph:
    """Align a graph's nodes with the source's subwords, as the arrays that a model takes."""
    if isinstance(graph, FrameGraph):
        return Graph(**vars(align_frames(graph, source.offsets, source.starts)))
    return Graph(**vars(align(graph, source.offsets, source.starts)))
