"""Write a graph as text, for a model that reads it in its prompt."""

from graphs.semantic import Edge, Node, SemanticGraph

NAME_WORDS = 12  # a longer name, such as a sentence, is cut


def linearize(graph: SemanticGraph) -> str:
    """Write `head | type weight | dependent;` for each edge, and a line for each node without one.

    The lines follow the later of their nodes. So the start of the text covers the start of the
    source, and its order tells nothing that the edges do not.
    """
    names = [*map(_name, graph.nodes)]
    lines: dict[tuple[int, int, Edge], str] = {}
    for edge in graph.typed_edges():
        parts = names[edge.head], _relation(edge, graph), names[edge.dependent]
        lines[max(edge[:2]), min(edge[:2]), edge] = " | ".join(filter(None, parts))
    linked = {end for edge in graph.edges for end in edge}
    lines |= {(n, n, Edge(n, n)): name for n, name in enumerate(names) if n not in linked}
    return "\n".join(f"{lines[place]};" for place in sorted(lines))


def _name(node: Node) -> str:
    """Name a node by its label, or else by its longest phrase."""
    text = node.label or max((phrase.text for phrase in node.phrases), key=len, default="")
    name = " ".join(_plain(text).split()[:NAME_WORDS]) or "?"
    return f"{name} ({_plain(node.type)})" if node.type else name


def _relation(edge: Edge, graph: SemanticGraph) -> str:
    return _plain(f"{edge.type} {edge.weight:.2g}" if graph.edge_weights else edge.type)


def _plain(text: str) -> str:
    """Keep a text from reading as several parts or lines."""
    return " ".join(text.replace("|", "/").replace(";", ",").split())
