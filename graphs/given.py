"""The JSON form of a graph: read one and check it against its text, or write one."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from itertools import accumulate, islice
from numbers import Real
from reprlib import repr as brief
from typing import Any

from graphs.attributes import graph_with
from graphs.blocks import split_blocks
from graphs.semantic import Edge, Node, Phrase, SemanticGraph

MAX_NODES = 200_000
MAX_PARTS = 2_000_000  # edges in a graph, and spans in one node
MAX_FEATURES = 8192  # of a node
LARGEST_NUMBER = 1e30  # of a weight or a feature, which a model holds in 32 bits
SHAPE = '{"nodes": [{"spans": [[document, start, end], …]}, …], "edges": [[from, to], …]}'
_EDGE_SHAPE = '{"from": …, "to": …, "type": …, "weight": …}'
_SENTENCE_END = re.compile(r"[.!?][\"'”’)\]]*\s+")
_NODE_KEYS = ("id", "spans", "type", "label", "features", "phrases", "sentences", "subwords")
_EDGE_KEYS = ("from", "to", "type", "weight")
# A graph of frames, as bassline prints it, has these keys too, and a `sentence` in each node.
_FRAME_KEYS = ("edge_types", "sentences", "framed_sentences", "frames")
_OTHER_NAMES = {
    "from": ("source", "src", "head", "u"),
    "to": ("target", "dst", "tgt", "tail", "dependent", "v"),
    "type": ("label", "relation", "rel", "kind", "role"),
    "weight": ("score", "value", "similarity", "count"),
    "label": ("name", "text", "concept"),
    "features": ("x", "embedding", "vector"),
    "edges": ("links",),
}


class GraphError(ValueError):
    """The value is not a graph, or does not match its text."""


def read_graph(graph: Any, texts: Sequence[str]) -> SemanticGraph:
    """Validate and convert a mapping of the form `SHAPE`, or an object with `to_json`."""
    graph = graph.to_json() if hasattr(graph, "to_json") else graph
    if not isinstance(graph, Mapping) or not {"nodes", "edges"} <= graph.keys():
        raise GraphError(f"it is the {type(graph).__name__} {brief(graph)}, and not {SHAPE}")
    is_frames = {*_FRAME_KEYS} <= graph.keys()
    if not is_frames:
        _check_keys(graph, ("nodes", "edges"), "it")
    given_nodes = _items(graph["nodes"], "nodes", MAX_NODES)
    starts = [sentence_starts(text) for text in texts]
    first_sentences = [0, *accumulate(map(len, starts))]
    nodes = []
    for number, node in enumerate(given_nodes):
        spans = _spans(node, number, texts)
        _check_keys(node, (*_NODE_KEYS, "sentence") if is_frames else _NODE_KEYS, f"node {number}")
        sentences = _sentences(node, number, len(spans)) or [
            first_sentences[document] + bisect_right(starts[document], start) - 1
            for document, start, _ in spans
        ]
        phrases = {
            Phrase(document, start, end, sentence, texts[document][start:end])
            for (document, start, end), sentence in zip(spans, sentences, strict=True)
        }
        kind, label = (_text(node.get(key), f"node {number}'s {key}") for key in ("type", "label"))
        nodes.append(Node(kind, label, tuple(sorted(phrases)), _features(node, number)))
    if len(widths := {len(node.features) for node in nodes if node.features}) > 1:
        raise GraphError(f"some nodes have {min(widths)} features, and others {max(widths)}")
    edges = _items(graph["edges"], "edges")
    if is_frames:
        typed = zip(edges, _items(graph["edge_types"], "edge_types"), strict=False)
        edges = [dict(zip(_EDGE_KEYS, (*edge, kind), strict=False)) for edge, kind in typed]
    return _with_edges(nodes, edges, given_nodes)


def written_graph(graph: SemanticGraph) -> dict[str, Any]:
    """Write all that `read_graph` needs to give this graph again."""
    nodes = []
    for node in graph.nodes:
        optional = {"type": node.type, "label": node.label, "features": [*node.features]}
        written: dict[str, Any] = {name: value for name, value in optional.items() if value}
        written["spans"] = [[phrase.document, phrase.start, phrase.end] for phrase in node.phrases]
        nodes.append(written | {"sentences": [phrase.sentence for phrase in node.phrases]})
    return {"nodes": nodes, "edges": graph.edges_to_json()}


def splits_words(phrase: Phrase, text: str) -> bool:
    """Tell whether a span starts or ends within a word, as it does if it counts the wrong unit."""
    around = (text[offset - 1 : offset + 1] for offset in (phrase.start, phrase.end) if offset)
    return any(len(pair) == 2 and pair.isascii() and pair.isalpha() for pair in around)


def _check_keys(part: Mapping[Any, Any], known: Sequence[str], name: str) -> None:
    """Refuse a key that would be lost. A table gives a null for each key that a row lacks."""
    for key in (str(key) for key, value in part.items() if key not in known and value is not None):
        meant = [name for name in known if key.lower() in _OTHER_NAMES.get(name, ())]
        meant += get_close_matches(key.lower(), known, n=1)
        hint = f"did you mean {meant[0]}?" if meant else f"it takes {', '.join(known)}"
        if key.lower().startswith(("edge_", "weight")) and "edges" in known:
            hint = f"write each edge as {_EDGE_SHAPE}"
        raise GraphError(f"{name} has the unknown key {brief(key)}; {hint}")


def _spans(node: Any, number: int, texts: Sequence[str]) -> list[tuple[int, int, int]]:
    if not isinstance(node, Mapping):
        raise GraphError(
            f'node {number} is {brief(node)}, and not {{"spans": [[document, start, end], …]}}'
        )
    spans = []
    for span in _items(
        [] if node.get("spans") is None else node["spans"], f"node {number}'s spans"
    ):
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


def _sentences(node: Mapping[str, Any], number: int, spans: int) -> list[int]:
    if node.get("sentences") is None:
        return []
    numbers = [*map(_int_if_integral, _items(node["sentences"], f"node {number}'s sentences"))]
    if len(numbers) != spans or not all(isinstance(n, int) and 0 <= n < 2**31 for n in numbers):
        raise GraphError(f"node {number}'s sentences are not one number, from 0, for each span")
    return numbers


def _features(node: Mapping[str, Any], number: int) -> tuple[float, ...]:
    if node.get("features") is None:
        return ()
    name = f"node {number}'s features"
    return tuple(_number(n, f"one of {name}") for n in _items(node["features"], name, MAX_FEATURES))


def _with_edges(nodes: list[Node], edges: list[Any], given_nodes: list[Any]) -> SemanticGraph:
    """Read the edges, which name nodes by `id` if every node has one, and else by index.

    A repeated `[from, to]` counts once. A repeated edge with keys adds to its weight.
    """
    ids = [_int_if_integral(node.get("id")) for node in given_nodes]
    named = bool(ids) and all(isinstance(node_id, int | str) for node_id in ids)
    indices = {key: index for index, key in enumerate(ids if named else range(len(nodes)))}
    if len(indices) < len(nodes):
        raise GraphError("two nodes have the same id")

    def ends_of(edge: Any, parts: Iterable[Any]) -> tuple[int, int]:
        if len(ends := [*map(_int_if_integral, parts)]) != 2:
            raise GraphError(f"an edge is {brief(edge)}, and not [from, to] or {_EDGE_SHAPE}")
        if not all(isinstance(end, int | str) and end in indices for end in ends):
            naming = "are named by their id" if named else "count from 0"
            raise GraphError(
                f"the edge {brief(ends)} leads to no node: the {len(nodes)} nodes {naming}"
            )
        return indices[ends[0]], indices[ends[1]]

    pairs, typed, weighted = set(), [], False
    for edge in edges:
        if not isinstance(edge, Mapping):
            pairs.add(ends_of(edge, edge if _is_list(edge) else ()))
            continue
        _check_keys(edge, _EDGE_KEYS, "an edge")
        ends = ends_of(edge, (edge[key] for key in ("from", "to") if key in edge))
        weight = 1 if edge.get("weight") is None else _number(edge["weight"], "an edge's weight")
        if weight < 0:
            raise GraphError(f"an edge's weight is {weight:g}; give the sign as the edge's type")
        weighted |= edge.get("weight") is not None
        typed.append(Edge(*ends, _text(edge.get("type"), "an edge's type"), weight))
    weighted |= len({edge[:3] for edge in typed}) < len(typed)
    return graph_with(nodes, [*typed, *(Edge(*pair) for pair in pairs)], weighted=weighted)


def _text(value: Any, name: str) -> str:
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise GraphError(f"{name} is {brief(value)}, and not a text")
    if value is None or value != value:  # pandas writes a missing text as NaN
        return ""
    return str(value if isinstance(value, bool) else _int_if_integral(value)).strip()


def _number(value: Any, name: str) -> float:
    is_number = hasattr(value, "__float__") and not getattr(value, "ndim", 0)
    if not (is_number and abs(value) < LARGEST_NUMBER and math.isfinite(value)):
        raise GraphError(f"{name} is {brief(value)}, and not a number below {LARGEST_NUMBER:g}")
    return float(value)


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


def sentence_starts(text: str) -> list[int]:
    """Find where sentences start.

    Each block starts one too, which bounds a sentence's length: DG-ABS's fusion is quadratic in it.
    """
    stops = (stop.end() for stop in _SENTENCE_END.finditer(text))
    return sorted({0, *stops, *(start for start, _ in split_blocks(text)[1:])})
