"""Render a graph as a listing for the terminal, or as a page for the browser."""

from collections.abc import Sequence

from graphs.frames import FrameGraph
from graphs.semantic import SemanticGraph
from graphs.viewer.frames import frame_listing, frame_page
from graphs.viewer.listing import listing
from graphs.viewer.page import Attention, page


def any_listing(graph: SemanticGraph | FrameGraph) -> str:
    """Render either kind of graph as lines of text."""
    return frame_listing(graph) if isinstance(graph, FrameGraph) else listing(graph)


def any_page(
    graph: SemanticGraph | FrameGraph,
    texts: Sequence[str],
    titles: Sequence[str] | None = None,
    attention: Attention = (),
    notice: str = "",
) -> str:
    """Render either kind of graph as one HTML file."""
    titles = titles or [f"Document {number}" for number in range(1, len(texts) + 1)]
    if isinstance(graph, FrameGraph):
        return frame_page(graph, titles, attention, notice)
    return page(graph, texts, titles, attention, notice)
