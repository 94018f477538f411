"""Truncate a user's graph where the model's input ends."""

from collections.abc import Sequence
from dataclasses import replace

from graphs.attributes import anchored_nodes, subgraph
from graphs.given import GraphError
from graphs.semantic import Node, Phrase, SemanticGraph

MAX_READ_NODES = 20_000  # after truncation, because BASS's attention is quadratic in them


def truncate_graph(graph: SemanticGraph, cuts: Sequence[int]) -> SemanticGraph:
    """Truncate a graph at the character `cuts[d]` of each document d.

    A node that never had words goes with the last words to which its edges lead.
    """
    nodes = [replace(node, phrases=_truncated_phrases(node, cuts)) for node in graph.nodes]
    survivors = [n for n, node in enumerate(graph.nodes) if nodes[n].phrases or not node.phrases]
    truncated = subgraph(replace(graph, nodes=nodes), survivors)
    if not all(node.phrases for node in truncated.nodes):
        before, after = set(anchored_nodes(graph)), set(anchored_nodes(truncated))
        kept = [new for new, old in enumerate(survivors) if new in after or old not in before]
        truncated = subgraph(truncated, kept)
    if (size := len(truncated.nodes)) > MAX_READ_NODES:
        raise GraphError(
            f"it has {size:,} nodes in what the model reads; the limit is {MAX_READ_NODES:,}"
        )
    return truncated


def _truncated_phrases(node: Node, cuts: Sequence[int]) -> tuple[Phrase, ...]:
    phrases = []
    for phrase in node.phrases:
        if phrase.document < len(cuts) and phrase.start < cuts[phrase.document]:
            end = min(phrase.end, cuts[phrase.document])
            phrases.append(phrase._replace(end=end, text=phrase.text[: end - phrase.start]))
    return tuple(phrases)
