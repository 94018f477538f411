"""Read a graph that another tool has made: validate it against its text, and truncate it."""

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

MAX_NODES = 200_000
MAX_PARTS = 2_000_000  # edges in a graph, and spans in one node
MAX_READ_NODES = 20_000  # after truncation, because BASS's attention is quadratic in them
SHAPE = '{"nodes": [{"spans": [[document, start, end], …]}, …], "edges": [[from, to], …]}'
_SENTENCE_END = re.compile(r"[.!?][\"'”’)\]]*\s+")


class GraphError(ValueError):
    """The value is not a graph, or does not match its text."""


def read_graph(graph: Any, texts: Sequence[str]) -> SemanticGraph:
    """Validate and convert a mapping of the form `SHAPE`, or an object with `to_json`."""
    graph = graph.to_json() if hasattr(graph, "to_json") else graph
    if not isinstance(graph, Mapping) or not {"nodes", "edges"} <= graph.keys():
        raise GraphError(f"it is the {type(graph).__name__} {brief(graph)}, and not {SHAPE}")
    given_nodes = _items(graph["nodes"], "nodes", MAX_NODES)
    starts = [_sentence_starts(text) for text in texts]
    first_sentences = [0, *accumulate(map(len, starts))]
    nodes = []
    for number, node in enumerate(given_nodes):
        phrases = []
        for document, start, end in _spans(node, number, texts):
            sentence = first_sentences[document] + bisect_right(starts[document], start) - 1
            phrases.append(Phrase(document, start, end, sentence, texts[document][start:end]))
        label = node.get("label") or (phrases[0].wording if phrases else number)
        nodes.append(Node(str(node.get("type") or "O"), str(label), tuple(sorted(set(phrases)))))
    return SemanticGraph(nodes, _edges(graph["edges"], given_nodes))


def truncate_graph(graph: SemanticGraph, cuts: Sequence[int]) -> SemanticGraph:
    """Truncate a graph at the character `cuts[d]` of each document d.

    A node that never had words stays if edges connect it to a node that keeps some.
    """
    phrases = [_truncated_phrases(node, cuts) for node in graph.nodes]
    survives = [bool(phrases[n]) or not node.phrases for n, node in enumerate(graph.nodes)]
    linked = Groups(len(graph.nodes))
    for one, other in graph.edges:
        if survives[one] and survives[other]:
            linked.join(one, other)
    kept = sorted(n for group in linked.all() if any(phrases[m] for m in group) for n in group)
    if len(kept) > MAX_READ_NODES:
        raise GraphError(
            f"it has {len(kept):,} nodes in what the model reads; the limit is {MAX_READ_NODES:,}"
        )
    indices = {old: new for new, old in enumerate(kept)}
    return SemanticGraph(
        [Node(graph.nodes[n].type, graph.nodes[n].label, phrases[n]) for n in kept],
        [(indices[a], indices[b]) for a, b in graph.edges if a in indices and b in indices],
    )


def _truncated_phrases(node: Node, cuts: Sequence[int]) -> tuple[Phrase, ...]:
    phrases = []
    for phrase in node.phrases:
        if phrase.document < len(cuts) and phrase.start < cuts[phrase.document]:
            end = min(phrase.end, cuts[phrase.document])
            phrases.append(phrase._replace(end=end, text=phrase.text[: end - phrase.start]))
    return tuple(phrases)


def splits_words(phrase: Phrase, text: str) -> bool:
    """Tell whether a span starts or ends within a word, as it does if it counts the wrong unit."""
    around = (text[offset - 1 : offset + 1] for offset in (phrase.start, phrase.end) if offset)
    return any(len(pair) == 2 and pair.isascii() and pair.isalpha() for pair in around)


def _spans(node: Any, number: int, texts: Sequence[str]) -> list[tuple[int, int, int]]:
    if not isinstance(node, Mapping) or "spans" not in node:
        raise GraphError(
            f'node {number} is {brief(node)}, and not {{"spans": [[document, start, end], …]}}'
        )
    spans = []
    for span in _items([] if node["spans"] is None else node["spans"], f"node {number}'s spans"):
        parts = [_int_if_integral(part) for part in span] if _is_list(span) else []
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
            if (covered := texts[document][start:end]) != phrase:
                raise GraphError(
                    f"the span {[document, start, end]} of node {number} covers {brief(covered)}, "
                    f"and not its phrase {brief(phrase)}"
                )
    return spans


def _edges(edges: Any, nodes: list[Any]) -> list[tuple[int, int]]:
    """Read the edges, which name nodes by `id` if every node has one, and else by index."""
    ids = [_int_if_integral(node.get("id")) for node in nodes]
    named = bool(ids) and all(isinstance(node_id, int | str) for node_id in ids)
    indices = {key: index for index, key in enumerate(ids if named else range(len(nodes)))}
    if len(indices) < len(nodes):
        raise GraphError("two nodes have the same id")
    pairs = set()
    for edge in _items(edges, "edges"):
        ends = [_int_if_integral(end) for end in edge] if _is_list(edge) else []
        if len(ends) != 2:
            raise GraphError(f"an edge is {brief(edge)}, and not [from, to]")
        if not all(isinstance(end, int | str) and end in indices for end in ends):
            naming = "are named by their id" if named else "count from 0"
            raise GraphError(
                f"the edge {brief(ends)} leads to no node: the {len(nodes)} nodes {naming}"
            )
        pairs.add((indices[ends[0]], indices[ends[1]]))
    return sorted((one, other) for one, other in pairs if one != other)  # models add self-loops


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _items(value: Any, name: str, limit: int = MAX_PARTS) -> list[Any]:
    if not _is_list(value):
        raise GraphError(f"{name} are {brief(value)}, and not a list")
    if len(items := list(islice(value, limit + 1))) > limit:
        raise GraphError(f"{name} number over {limit:,}, which is the limit")
    return items


def _int_if_integral(value: Any) -> Any:
    """Convert NumPy's integers and pandas' integral floats to int. A bool is no number."""
    if isinstance(value, bool):
        return None
    return int(value) if isinstance(value, Real) and value % 1 == 0 else value  # type: ignore[call-overload]


def _sentence_starts(text: str) -> list[int]:
    """Find where sentences start.

    Each block starts one too, which bounds a sentence's length: DG-ABS's fusion is quadratic in it.
    """
    stops = (stop.end() for stop in _SENTENCE_END.finditer(text))
    return sorted({0, *stops, *(start for start, _ in split_blocks(text)[1:])})
