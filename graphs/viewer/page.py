"""Render a semantic graph beside its text, as one HTML file that needs no network."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from graphs.semantic import SemanticGraph

# Each word of a summary, with the id, label and share of the nodes that it attended to most.
Attention = Sequence[tuple[str, list[tuple[int, str, float]]]]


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
    return template("page.html").render(
        graph=graph, documents=documents, starts=starts, attention=attention, notice=notice
    )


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
