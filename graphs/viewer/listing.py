"""Render a semantic graph as lines of text."""

from collections import Counter
from collections.abc import Iterable

from graphs.semantic import Edge, Node, SemanticGraph


def listing(graph: SemanticGraph) -> str:
    """List each node with its other wordings (=) and its dependents (→)."""
    dependents: list[list[str]] = [[] for _ in graph.nodes]
    for edge in graph.typed_edges():
        about = f" ({text})" if (text := edge_text(edge, graph)) else ""
        dependents[edge.head].append(f"{graph.title(edge.dependent)} [{edge.dependent}]{about}")
    width = len(str(len(graph.nodes)))
    indent = " " * (width + 5)
    lines = []
    for number, node in enumerate(graph.nodes):
        lines.append(f"{number:>{width}}  {node.type or 'O'}  {graph.title(number)}")
        if len(node.phrases) > 1:
            lines.append(f"{indent}= {_wordings(node)}")
        if dependents[number]:
            lines.append(f"{indent}→ {', '.join(dependents[number])}")
    lines.append(f"{len(graph.nodes)} nodes, {len(graph.edges)} edges")
    return printable(lines)


def edge_text(edge: Edge, graph: SemanticGraph) -> str:
    """Write an edge's type and weight, as far as it has them."""
    return f"{edge.type} {edge.weight:.3g}".strip() if graph.edge_weights else edge.type


def printable(lines: Iterable[str]) -> str:
    """Join lines without control characters, so that the source cannot drive the terminal."""
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


def _wordings(node: Node) -> str:
    counts = Counter(phrase.wording for phrase in node.phrases)
    return " | ".join(text if count == 1 else f"{text} ×{count}" for text, count in counts.items())
