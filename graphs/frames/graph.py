"""Build the nodes and edges that DG-ABS's two graphs share, sentence by sentence.

A node's label makes it a node of the scenario graph, and its phrases one of the word graph.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, permutations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphs.alignment import AlignedGraph, link_subwords
from graphs.annotation import Annotation
from graphs.cluster import Document
from graphs.frames.index import RELATIONS, ROOT, FrameNet
from graphs.frames.interface import Evocation, Frames, Spans
from graphs.groups import Groups
from graphs.semantic import Phrase

# From a frame to its element, from the root to a frame, and from a general frame to a specific.
EDGE_TYPES = ("frame-element", "root-frame", *RELATIONS)


class FrameNode(NamedTuple):
    type: str  # root, frame or element
    label: int
    name: str
    sentence: int  # counted through the cluster
    phrases: tuple[Phrase, ...]  # the target or the filler; none for a root


@dataclass(frozen=True)
class FrameGraph:
    nodes: list[FrameNode]  # by sentence: each frame followed by its elements, then any root
    edges: list[tuple[int, int]]  # one-way, and never between sentences
    edge_types: list[int]  # indices into EDGE_TYPES
    sentences: list[Phrase]  # up to the truncation, with or without a frame

    def counts(self) -> dict[str, int]:
        framed = [node.sentence for node in self.nodes if node.type == "frame"]
        return {
            "sentences": len(self.sentences),
            "framed_sentences": len(set(framed)),
            "frames": len(framed),
        }

    def to_json(self) -> dict[str, Any]:
        nodes = [
            {
                "id": number,
                "type": node.type,
                "label": node.name,
                "sentence": node.sentence,
                "phrases": [phrase.text for phrase in node.phrases],
                "spans": [[phrase.document, phrase.start, phrase.end] for phrase in node.phrases],
            }
            for number, node in enumerate(self.nodes)
        ]
        return {
            "nodes": nodes,
            "edges": [list(edge) for edge in self.edges],
            "edge_types": [EDGE_TYPES[kind] for kind in self.edge_types],
            **self.counts(),
        }


@dataclass(frozen=True, eq=False)
class AlignedFrames(AlignedGraph):
    labels: NDArray[np.int32]  # [size], FrameNet's


def build_frame_graph(
    documents: Sequence[Document], frames: Sequence[Sequence[Frames]], framenet: FrameNet
) -> FrameGraph:
    """Build a cluster's graph. `frames[d][b]` goes with `documents[d].blocks[b]`.

    A frame is kept only if its whole target survives truncation. A filler keeps the words that do.
    """
    graph = FrameGraph([], [], [], [])
    for number, (document, document_frames) in enumerate(zip(documents, frames, strict=True)):
        for (offset, parse), block_frames in zip(document.blocks, document_frames, strict=True):
            kept = bisect_right(parse.ends, document.cut - offset)
            block = _Block(number, document.text, offset, parse, kept, len(graph.sentences))
            complete = [e for e in block_frames.evocations if e.target[-1][1] <= kept]
            for sentence, evocations in groupby(complete, block.sentence):
                _add_sentence(graph, block, sentence, list(evocations), framenet)
            graph.sentences.extend(block.sentences())
    return graph


def align_frames(
    graph: FrameGraph, offsets: Sequence[np.ndarray], starts: Sequence[int]
) -> AlignedFrames:
    """Align as `graphs.align` does, but keep nodes with no subword, like a root, without links."""
    links = link_subwords([node.phrases for node in graph.nodes], offsets, starts)
    return AlignedFrames(
        size=len(graph.nodes),
        nodes=links.nodes,
        tokens=links.tokens,
        weights=links.weights,
        edges=np.array(graph.edges, np.int32).reshape(-1, 2),
        edge_types=np.array(graph.edge_types, np.int32),
        sentences=np.array([node.sentence for node in graph.nodes], np.int32),
        labels=np.array([node.label for node in graph.nodes], np.int32),
    )


class _Block(NamedTuple):
    document: int
    text: str
    offset: int
    parse: Annotation
    kept: int  # the number of words that survive truncation
    first_sentence: int

    def sentence(self, evocation: Evocation) -> int:
        return self.first_sentence + self.parse.sentences[evocation.target[0][0]]

    def sentences(self) -> Iterator[Phrase]:
        for number, sentence in groupby(range(self.kept), self.parse.sentences.__getitem__):
            words = list(sentence)
            yield from self.phrases(((words[0], words[-1] + 1),), self.first_sentence + number)

    def phrases(self, spans: Spans, sentence: int) -> tuple[Phrase, ...]:
        """Convert spans of words to phrases, clipped at the truncation."""
        phrases = []
        for first, stop in spans:
            if first < self.kept:
                start = self.offset + self.parse.starts[first]
                end = self.offset + self.parse.ends[min(stop, self.kept) - 1]
                phrases.append(Phrase(self.document, start, end, sentence, self.text[start:end]))
        return tuple(phrases)


def _add_sentence(
    graph: FrameGraph, block: _Block, sentence: int, evocations: list[Evocation], framenet: FrameNet
) -> None:
    """Add a sentence's frames and elements, and a root unless relations connect the frames."""

    def add(kind: str, label: int, phrases: tuple[Phrase, ...]) -> int:
        graph.nodes.append(FrameNode(kind, label, framenet.names[label], sentence, phrases))
        return len(graph.nodes) - 1

    def join(source: int, target: int, kind: str) -> None:
        graph.edges.append((source, target))
        graph.edge_types.append(EDGE_TYPES.index(kind))

    frame_nodes = []
    for frame, target, elements in evocations:
        frame_nodes.append(add("frame", frame, block.phrases(target, sentence)))
        for element, filler in elements.items():
            if phrases := block.phrases(filler, sentence):
                join(frame_nodes[-1], add("element", element, phrases), "frame-element")

    connected = Groups(len(frame_nodes))
    for one, other in permutations(range(len(frame_nodes)), 2):
        for relation in framenet.related.get((evocations[one].frame, evocations[other].frame), ()):
            join(frame_nodes[one], frame_nodes[other], relation)
            connected.join(one, other)
    if len(connected.all()) > 1:
        root = add("root", ROOT, ())
        for frame_node in frame_nodes:
            join(root, frame_node, "root-frame")
