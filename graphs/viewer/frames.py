"""Render DG-ABS's two graphs by sentence. Each node has a FrameNet name and words of the text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from graphs.frames import EDGE_TYPES, FrameGraph
from graphs.frames.graph import FrameNode
from graphs.semantic import Phrase
from graphs.viewer.listing import printable
from graphs.viewer.page import Attention, template


@dataclass
class _Sentence:
    phrase: Phrase
    nodes: dict[int, FrameNode] = field(default_factory=dict)
    edges: list[tuple[int, int, str]] = field(default_factory=list)

    def rows(self) -> dict[int, float]:
        """Assign each node its row in the drawing.

        Each element has a row. A frame shares that of its first element, and a root is half-way
        down.
        """
        rows: dict[int, float] = {}
        row, previous = -1, ""
        for number, node in self.nodes.items():
            if node.type == "frame" or node.type == previous == "element":
                row += 1
            rows[number] = row / 2 if node.type == "root" else row
            previous = node.type
        return rows

    def pieces(self) -> Iterator[tuple[str, list[int]]]:
        """Yield the text in order, each piece with the nodes that cover it."""
        spans = [(p.start, p.end, n) for n, node in self.nodes.items() for p in node.phrases]
        first, last = self.phrase.start, self.phrase.end
        for start, end in pairwise(sorted({first, last}.union(*(span[:2] for span in spans)))):
            covering = [number for begin, stop, number in spans if begin <= start < stop]
            yield self.phrase.text[start - first : end - first], covering


def frame_listing(graph: FrameGraph) -> str:
    """List the scenario graph's names on the left, the word-relation graph's words on the right."""
    lines, width = [], len(str(len(graph.nodes)))
    column = max((len(node.name) for node in graph.nodes), default=0) + 2
    for sentence in _sentences(graph):
        lines.append(sentence.phrase.wording)
        for number, node in sentence.nodes.items():
            name = f"  {node.name}" if node.type == "element" else node.name
            words = "(root, joined to each frame)" if node.type == "root" else _words(node)
            lines.append(f"  {number:>{width}}  {name:<{column}}  {words}")
            lines += [
                f"{'':<{width + 6}}→ {graph.nodes[target].name} [{target}], by {kind}"
                for source, target, kind in sentence.edges
                if source == number and graph.nodes[target].type == node.type == "frame"
            ]
        lines.append("")
    return printable([*lines, _summary(graph)])


def frame_page(
    graph: FrameGraph, titles: Sequence[str], attention: Attention = (), notice: str = ""
) -> str:
    """Render one HTML file that needs no network. `titles` are the documents' headings."""
    return template("frames.html").render(
        sentences=_sentences(graph),
        titles=titles,
        summary=_summary(graph),
        words=_words,
        attention=attention,
        notice=notice,
    )


def _sentences(graph: FrameGraph) -> list[_Sentence]:
    sentences = [_Sentence(phrase) for phrase in graph.sentences]
    for number, node in enumerate(graph.nodes):
        sentences[node.sentence].nodes[number] = node
    for (source, target), kind in zip(graph.edges, graph.edge_types, strict=True):
        sentences[graph.nodes[source].sentence].edges.append((source, target, EDGE_TYPES[kind]))
    return sentences


def _words(node: FrameNode) -> str:
    return " … ".join(phrase.wording for phrase in node.phrases) or node.name


def _summary(graph: FrameGraph) -> str:
    frames = "{frames} frames in {framed_sentences} of {sentences} sentences"
    return f"{len(graph.nodes)} nodes, {len(graph.edges)} edges; {frames.format(**graph.counts())}"
