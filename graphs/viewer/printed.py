"""Rebuild a graph from the JSON of its `to_json`, so that it can be rendered again."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from graphs.frames import EDGE_TYPES, FrameGraph
from graphs.frames.graph import FrameNode
from graphs.given import read_graph
from graphs.semantic import Phrase, SemanticGraph

_FRAME_TYPES = ("root", "frame", "element")


def from_json(document: dict[str, Any], limit: int) -> tuple[SemanticGraph | FrameGraph, list[str]]:
    """Rebuild the graph and its documents, which are blank except for the nodes' phrases.

    Raises ValueError if the JSON is not a graph, or its documents have over `limit` characters.
    """
    try:
        phrases = [_phrases(node) for node in document["nodes"]]
        texts = _texts([phrase for node_phrases in phrases for phrase in node_phrases], limit)
        graph = read_graph(document, texts)
        if "edge_types" in document:  # only a graph of frames may have that key
            return _frame_graph(document, phrases, texts, limit), texts
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"a node or an edge is not as it should be ({error!r})") from None
    return graph, texts


def _checked_index(value: Any, count: int) -> int:
    if type(value) is not int or not 0 <= value < count:
        raise ValueError(f"{value!r} is not a whole number below {count:,}")
    return value


def _phrases(node: dict[str, Any]) -> tuple[Phrase, ...]:
    spans = node.get("spans") or []
    texts = node.get("phrases") or [""] * len(spans)
    return tuple(
        Phrase(document, start, end, node.get("sentence", 0), str(text))
        for (document, start, end), text in zip(spans, texts, strict=True)
    )


def _texts(phrases: Sequence[Phrase], limit: int) -> list[str]:
    lengths: dict[int, int] = defaultdict(int)
    for phrase in phrases:
        _checked_index(phrase.start, _checked_index(phrase.end, limit + 1) + 1)
        lengths[_checked_index(phrase.document, limit)] = max(lengths[phrase.document], phrase.end)
    _checked_index(sum(lengths.values()), limit + 1)
    characters = [[" "] * lengths[number] for number in range(max(lengths, default=0) + 1)]
    for document, start, end, _, text in phrases:
        characters[document][start : start + len(text[: end - start])] = text[: end - start]
    return ["".join(letters) for letters in characters]


def _frame_graph(
    document: dict[str, Any], phrases: list[tuple[Phrase, ...]], texts: list[str], limit: int
) -> FrameGraph:
    edges = [(one, two) for one, two in document["edges"]]
    count = _checked_index(document["sentences"], limit)
    nodes, inside = [], defaultdict[int, list[Phrase]](list)
    for node, node_phrases in zip(document["nodes"], phrases, strict=True):
        kind, sentence = _FRAME_TYPES[_FRAME_TYPES.index(node["type"])], node["sentence"]
        nodes.append(
            FrameNode(kind, 0, str(node["label"]), _checked_index(sentence, count), node_phrases)
        )
        inside[sentence] += node_phrases
    if any(nodes[one].sentence != nodes[two].sentence for one, two in edges):
        raise ValueError("an edge joins two sentences")
    sentences = []
    for number in range(count):
        parts = inside[number] or [Phrase(0, 0, 0, number, "")]
        index = parts[0].document
        start, end = min(p.start for p in parts), max(p.end for p in parts)
        sentences.append(Phrase(index, start, end, number, texts[index][start:end]))
    kinds = [EDGE_TYPES.index(kind) for kind, _ in zip(document["edge_types"], edges, strict=True)]
    return FrameGraph(nodes, edges, kinds, sentences)
