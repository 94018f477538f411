"""Render a semantic graph as lines of text."""

from collections import Counter
from collections.abc import Iterable

from graphs.semantic import Node, SemanticGraph


def listing(graph: SemanticGraph) -> str:
    """List each node with its other wordings (=) and its dependents (→)."""
    dependents: list[list[str]] = [[] for _ in graph.nodes]
    for head, dependent in graph.edges:
        dependents[head].append(f"{graph.nodes[dependent].label} [{dependent}]")
    width = len(str(len(graph.nodes)))
    indent = " " * (width + 5)
    lines = []
    for number, node in enumerate(graph.nodes):
        lines.append(f"{number:>{width}}  {node.type}  {node.label}")
        if len(node.phrases) > 1:
            lines.append(f"{indent}= {_wordings(node)}")
        if dependents[number]:
            lines.append(f"{indent}→ {', '.join(dependents[number])}")
    lines.append(f"{len(graph.nodes)} nodes, {len(graph.edges)} edges")
    return printable(lines)


def printable(lines: Iterable[str]) -> str:
    """Join lines without control characters, so that the source cannot drive the terminal."""
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


def _wordings(node: Node) -> str:
    counts = Counter(phrase.wording for phrase in node.phrases)
    return " | ".join(text if count == 1 else f"{text} ×{count}" for text, count in counts.items())
