"""A graph's attributes: which it holds, and what is left of it for a model that reads only some."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from graphs.groups import Groups
from graphs.semantic import Edge, Node, SemanticGraph

NODE_ATTRIBUTES = ("node_types", "node_labels", "node_features")
ATTRIBUTES = ("edge_types", "edge_weights", *NODE_ATTRIBUTES)


def held_attributes(graph: SemanticGraph) -> set[str]:
    holds = {
        "edge_types": graph.edge_types,
        "edge_weights": graph.edge_weights,
        "node_types": any(node.type for node in graph.nodes),
        "node_labels": any(node.label for node in graph.nodes),
        "node_features": any(node.features for node in graph.nodes),
    }
    return {name for name in ATTRIBUTES if holds[name]}


def graph_with(nodes: list[Node], edges: Iterable[Edge], *, weighted: bool) -> SemanticGraph:
    """Sort the edges, and join those with the same ends and type, whose weights add up.

    An edge from a node to itself is dropped, since the models add their own.
    """
    weights = defaultdict[tuple[int, int, str], float](float)
    for head, dependent, kind, weight in edges:
        if head != dependent and weight:
            weights[head, dependent, kind] += weight
    joined = sorted(weights)
    types = [kind for _, _, kind in joined]
    return SemanticGraph(
        nodes,
        [(head, dependent) for head, dependent, _ in joined],
        types if any(types) else None,
        [weights[edge] for edge in joined] if weighted and joined else None,
    )


def subgraph(graph: SemanticGraph, kept: Sequence[int]) -> SemanticGraph:
    """Keep these nodes, in their order, and the edges between them."""
    indices = {old: new for new, old in enumerate(kept)}
    edges = (
        edge._replace(head=indices[edge.head], dependent=indices[edge.dependent])
        for edge in graph.typed_edges()
        if edge.head in indices and edge.dependent in indices
    )
    return graph_with([graph.nodes[n] for n in kept], edges, weighted=bool(graph.edge_weights))


def anchored_nodes(graph: SemanticGraph) -> list[int]:
    """List the nodes that have words, or from which edges lead to one that has."""
    linked = Groups(len(graph.nodes))
    for one, other in graph.edges:
        linked.join(one, other)
    groups = (group for group in linked.all() if any(graph.nodes[n].phrases for n in group))
    return sorted(number for group in groups for number in group)


def as_read(graph: SemanticGraph, attributes: Collection[str]) -> SemanticGraph:
    """Drop the edges' other attributes, and the nodes that mean nothing without theirs.

    The remaining nodes keep their types and labels, which a page still shows.
    """
    if graph.edge_types and "edge_types" not in attributes:
        edges = (edge._replace(type="") for edge in graph.typed_edges())
        graph = graph_with(graph.nodes, edges, weighted=bool(graph.edge_weights))
    if "edge_weights" not in attributes:
        graph = replace(graph, edge_weights=None)
    if all(node.phrases for node in graph.nodes):
        return graph
    is_described = held_attributes(graph) & {*attributes} & {*NODE_ATTRIBUTES}
    return graph if is_described else subgraph(graph, anchored_nodes(graph))
