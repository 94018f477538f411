"""Render a semantic graph beside its text, as one HTML file that needs no network."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from graphs.semantic import SemanticGraph
from graphs.viewer.listing import edge_text

# Each word of a summary, with the id, label and share of the nodes that it attended to most.
Attention = Sequence[tuple[str, list[tuple[int, str, float]]]]
_WORD_CLASSES = {"N": "noun", "V": "verb", "O": "other"}
_STYLES = ("N", "V", "O", "P", "Q", "R", "S", "T")  # for a user's commonest types, in page.css


def page(
    graph: SemanticGraph,
    texts: Sequence[str],
    titles: Sequence[str],
    attention: Attention = (),
    notice: str = "",
) -> str:
    """Render the page. `texts` are the graph's documents, and `titles` their headings.

    `notice` stands under the summary of `attention`.
    """
    documents = [
        (title, list(_pieces(graph, number, text)))
        for number, (title, text) in enumerate(zip(titles, texts, strict=True))
    ]
    starts = [[(p.document, p.start) for p in node.phrases] for node in graph.nodes]
    colours, legend = _colours(graph)
    return template("page.html").render(
        graph=graph,
        documents=documents,
        starts=starts,
        colours=colours,
        legend=legend,
        arrows=_arrows(graph),
        attention=attention,
        notice=notice,
    )


def _colours(graph: SemanticGraph) -> tuple[list[str], list[tuple[str, str]]]:
    """Give each node the style class of its type, and list each class with what it stands for."""
    counts = Counter(node.type or "O" for node in graph.nodes)
    if counts.keys() <= _WORD_CLASSES.keys():
        legend = [*_WORD_CLASSES.items()] if any(node.type for node in graph.nodes) else []
        return [node.type or "O" for node in graph.nodes], legend
    commonest = Counter(node.type for node in graph.nodes if node.type).most_common(len(_STYLES))
    styles = {name: style for (name, _), style in zip(commonest, _STYLES, strict=False)}
    colours = [styles.get(node.type, "rest") for node in graph.nodes]
    legend = [(style, name) for name, style in styles.items()]
    return colours, legend + [("rest", "other")] * ("rest" in colours)


def _arrows(graph: SemanticGraph) -> list[tuple[int, int, str, float]]:
    """Draw one arrow from a head to a dependent, with its edges' texts and a width in pixels."""
    by_ends = groupby(graph.typed_edges(), lambda edge: (edge.head, edge.dependent))
    pairs = [(ends, [*edges]) for ends, edges in by_ends]
    heaviest = max((sum(edge.weight for edge in edges) for _, edges in pairs), default=1)
    return [
        (
            head,
            dependent,
            ", ".join(filter(None, (edge_text(edge, graph) for edge in edges))),
            round(0.5 + 3.5 * sum(e.weight for e in edges) / heaviest, 2)
            if graph.edge_weights
            else 1,
        )
        for (head, dependent), edges in pairs
    ]


def template(name: str) -> Template:
    loader = PackageLoader("graphs.viewer", "")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined).get_template(name)


def _pieces(
    graph: SemanticGraph, document: int, text: str
) -> Iterator[tuple[str, int, int | None]]:
    """Yield the whole text in order, each piece with its end and its innermost node."""
    owners: list[tuple[int, int] | None] = [None] * len(text)
    spans = [
        (p, n) for n, node in enumerate(graph.nodes) for p in node.phrases if p.document == document
    ]
    for phrase, number in sorted(spans, key=lambda span: span[0].start - span[0].end):
        owners[phrase.start : phrase.end] = [(number, phrase.start)] * (phrase.end - phrase.start)
    done = 0
    for owner, run in groupby(owners):
        start, done = done, done + len(list(run))
        yield text[start:done], done, owner[0] if owner else None
