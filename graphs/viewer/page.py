"""A graph beside its text, as one HTML file that needs no network."""

from collections.abc import Iterator, Sequence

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
    """`texts` are the documents that the graph was built from, and `titles` their headings.

    `notice` stands under the summary of `attention`.
    """
    documents = [
        (title, list(_pieces(graph, number, text)))
        for number, (title, text) in enumerate(zip(titles, texts, strict=True))
    ]
    return template("page.html").render(
        graph=graph, documents=documents, attention=attention, notice=notice
    )


def template(name: str) -> Template:
    loader = PackageLoader("graphs.viewer", "")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined).get_template(name)


def _pieces(graph: SemanticGraph, document: int, text: str) -> Iterator[tuple[str, int | None]]:
    """The whole text in order, each piece with its node if it is a phrase."""
    phrases = sorted(
        (phrase.start, phrase.end, number)
        for number, node in enumerate(graph.nodes)
        for phrase in node.phrases
        if phrase.document == document
    )
    done = 0
    for start, end, number in phrases:
        yield text[done:start], None
        yield text[max(start, done) : end], number  # the words of "cannot" may share characters
        done = max(done, end)
    yield text[done:], None
