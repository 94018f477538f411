import pytest

from graphs import build_graph, parse_documents
from graphs.markup import is_marked_up, plain

TURNS = ["I missed my train.", "I can drive you.", "I thank you."]


def dialogue(first, second):
    return "\n".join(
        f"{label} {turn}" for label, turn in zip([first, second, first], TURNS, strict=True)
    )


def graph_of(parser, text):
    return build_graph(parse_documents(parser, text))


@pytest.mark.parametrize(
    ("marked", "clean"),
    [
        (dialogue("#Person1#:", "#Person2#:"), dialogue("Person1:", "Person2:")),
        (dialogue("[Ann]:", "**Ben:**"), dialogue("Ann:", "Ben:")),
        (
            "The tent leaks<br /><br />My son pitched it.<BR>He hates the pegs &amp; the zip.",
            "The tent leaks\n\nMy son pitched it.\n\nHe hates the pegs & the zip.",
        ),
        (
            '<p id="x">The <b>old</b> mill doesn&#39;t turn.</p><p>We saw the old&nbsp;mill.</p>',
            "The old mill doesn't turn.\n\nWe saw the old mill.",
        ),
        ("AT&amp;T said &amp;quot;no&amp;quot; to<br>the deal.", 'AT&T said "no" to the deal.'),
    ],
)
def test_markup_gives_the_graph_of_the_clean_text_with_true_offsets(spacy_parser, marked, clean):
    graph, expected = graph_of(spacy_parser, marked), graph_of(spacy_parser, clean)
    assert graph.edges == expected.edges and is_marked_up(marked) and not is_marked_up(clean)
    for node, other in zip(graph.nodes, expected.nodes, strict=True):
        assert (node.type, node.label) == (other.type, other.label)
        words = [plain(marked[phrase.start : phrase.end]).split() for phrase in node.phrases]
        assert words == [phrase.text.split() for phrase in other.phrases]


@pytest.mark.parametrize(
    "labels", [("#Person1#:", "#Person2#:"), ("Speaker 1:", "Speaker 2:"), ("user:", "agent:")]
)
def test_each_speaker_has_an_i_of_their_own(spacy_parser, labels):
    text = dialogue(*labels)
    turns = [
        [text.count("\n", 0, phrase.start) for phrase in node.phrases if phrase.text == "I"]
        for node in graph_of(spacy_parser, text).nodes
    ]
    assert list(filter(None, turns)) == [[0, 2], [1]] and is_marked_up(text)


def test_signs_that_are_no_markup_stay():
    text = "If a<b and c>d, R&D; uses Vec<U> in C# 7#, &x; and <unk>."
    assert plain(text) == text and not is_marked_up(text)
