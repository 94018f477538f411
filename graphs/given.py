"""A graph that another tool has made: checking it against its text, and cutting it to length."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, islice
from numbers import Real
from reprlib import repr as brief
from typing import Any

from graphs.blocks import split_blocks
from graphs.groups import Groups
from graphs.semantic import Node, Phrase, SemanticGraph

MAX_NODES, MAX_PARTS = 200_000, 2_000_000  # the latter of edges, and of one node's spans
MAX_READ_NODES = 20_000  # before the cut, for BASS's attention costs their square
SHAPE = '{"nodes": [{"spans": [[document, start, end], …]}, …], "edges": [[from, to], …]}'
_SENTENCE_END = re.compile(r"[.!?][\"'”’)\]]*\s+")


class GraphError(ValueError):
    """It is no graph, or not one of this text."""


def read_graph(graph: Any, texts: Sequence[str]) -> SemanticGraph:
    """Check a mapping of the form `SHAPE`, or an object whose `to_json` gives one."""
    graph = graph.to_json() if hasattr(graph, "to_json") else graph
    if not isinstance(graph, Mapping) or not {"nodes", "edges"} <= graph.keys():
        raise GraphError(f"it is the {type(graph).__name__} {brief(graph)}, and not {SHAPE}")
    listed = _items(graph["nodes"], "nodes", MAX_NODES)
    starts = [_sentence_starts(text) for text in texts]
    firsts = [0, *accumulate(map(len, starts))]
    nodes = []
    for number, node in enumerate(listed):
        phrases = [
            Phrase(
                d, start, end, firsts[d] + bisect_right(starts[d], start) - 1, texts[d][start:end]
            )
            for d, start, end in _spans(node, number, texts)
        ]
        label = node.get("label") or (phrases[0].wording if phrases else number)
        nodes.append(Node(str(node.get("type") or "O"), str(label), tuple(sorted(set(phrases)))))
    return SemanticGraph(nodes, _edges(graph["edges"], listed))


def cut_graph(graph: SemanticGraph, cuts: Sequence[int]) -> SemanticGraph:
    """Keep what lies before each document's cut. A node without words stays if it leads to that."""

    def cut(node: Node) -> tuple[Phrase, ...]:
        return tuple(
            own._replace(end=min(own.end, end), text=own.text[: end - own.start])
            for own in node.phrases
            if own.document < len(cuts) and own.start < (end := cuts[own.document])
        )

    phrases, linked = list(map(cut, graph.nodes)), Groups(len(graph.nodes))
    left = [bool(own) or not node.phrases for own, node in zip(phrases, graph.nodes, strict=True)]
    for one, other in graph.edges:
        if left[one] and left[other]:
            linked.join(one, other)
    kept = sorted(n for group in linked.all() if any(phrases[m] for m in group) for n in group)
    if len(kept) > MAX_READ_NODES:
        raise GraphError(
            f"it has {len(kept):,} nodes in what the model reads; the limit is {MAX_READ_NODES:,}"
        )
    places = {old: new for new, old in enumerate(kept)}
    return SemanticGraph(
        [Node(graph.nodes[n].type, graph.nodes[n].label, phrases[n]) for n in kept],
        [(places[a], places[b]) for a, b in graph.edges if a in places and b in places],
    )


def splits_words(phrase: Phrase, text: str) -> bool:
    """Tell whether a span starts or ends within a word, as it does if it counts the wrong unit."""
    around = (text[place - 1 : place + 1] for place in (phrase.start, phrase.end) if place)
    return any(len(pair) == 2 and pair.isascii() and pair.isalpha() for pair in around)


def _spans(node: Any, number: int, texts: Sequence[str]) -> list[tuple[int, int, int]]:
    if not isinstance(node, Mapping) or "spans" not in node:
        raise GraphError(
            f'node {number} is {brief(node)}, and not {{"spans": [[document, start, end], …]}}'
        )
    spans = []
    for span in _items([] if node["spans"] is None else node["spans"], f"node {number}'s spans"):
        parts = [_whole(part) for part in span] if _is_list(span) else []
        if len(parts) != 3 or not all(isinstance(part, int) for part in parts):
            raise GraphError(
                f"a span of node {number} is {brief(span)}, and not three whole numbers: "
                "[document, start, end]"
            )
        document, start, end = parts
        if not 0 <= document < len(texts):
            raise GraphError(
                f"the span {parts} of node {number} is outside the text: its {len(texts)} "
                "documents count from 0"
            )
        if not 0 <= start <= end <= len(texts[document]):
            raise GraphError(
                f"the span {parts} of node {number} is outside the text: document {document} has "
                f"{len(texts[document]):,} characters"
            )
        spans.append((document, start, end))
    phrases = node.get("phrases")
    if isinstance(phrases, list) and len(phrases) == len(spans):
        for (document, start, end), phrase in zip(spans, phrases, strict=True):
            if (found := texts[document][start:end]) != phrase:
                raise GraphError(
                    f"the span {[document, start, end]} of node {number} covers {brief(found)}, "
                    f"and not its phrase {brief(phrase)}"
                )
    return spans


def _edges(edges: Any, nodes: list[Any]) -> list[tuple[int, int]]:
    """Read the edges. Nodes that all have an `id` are named by it, and others by their place."""
    ids = [_whole(node.get("id")) for node in nodes]
    named = bool(ids) and all(isinstance(own, int | str) for own in ids)
    places = {own: place for place, own in enumerate(ids if named else range(len(nodes)))}
    if len(places) < len(nodes):
        raise GraphError("two nodes have the same id")
    found = set()
    for edge in _items(edges, "edges"):
        ends = [_whole(end) for end in edge] if _is_list(edge) else []
        if len(ends) != 2:
            raise GraphError(f"an edge is {brief(edge)}, and not [from, to]")
        if not all(isinstance(end, int | str) and end in places for end in ends):
            known = "are named by their id" if named else "count from 0"
            raise GraphError(
                f"the edge {brief(ends)} leads to no node: the {len(nodes)} nodes {known}"
            )
        found.add((places[ends[0]], places[ends[1]]))
    return sorted((one, other) for one, other in found if one != other)  # models add self-loops


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _items(value: Any, name: str, most: int = MAX_PARTS) -> list[Any]:
    if not _is_list(value):
        raise GraphError(f"{name} are {brief(value)}, and not a list")
    if len(items := list(islice(value, most + 1))) > most:
        raise GraphError(f"{name} number over {most:,}, which is the limit")
    return items


def _whole(value: Any) -> Any:
    """Make an int of NumPy's numbers and of pandas' floats."""
    if isinstance(value, bool):
        return None
    return int(value) if isinstance(value, Real) and value % 1 == 0 else value  # type: ignore[call-overload]


def _sentence_starts(text: str) -> list[int]:
    """Find where sentences start, and blocks too: DG-ABS's fusion is quadratic in a sentence."""
    stops = (stop.end() for stop in _SENTENCE_END.finditer(text))
    return sorted({0, *stops, *(start for start, _ in split_blocks(text)[1:])})
