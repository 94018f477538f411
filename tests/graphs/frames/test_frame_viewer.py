import re
from html import unescape

import pytest
from playwright.sync_api import expect

from graphs.frames import build_frame_graph
from graphs.frames.parser import LexiconParser
from graphs.viewer import frame_listing, frame_page
from tests.graphs.test_viewer import chromium, drag, label_sizes, tab_of

TEXT = "The bakery sold a bridge. It rained."


@pytest.fixture
def graph_of(framenet):
    def graph(document):
        frames = LexiconParser(framenet).parse([document.text], [document.blocks[0][1]])
        return build_frame_graph([document], [frames], framenet)

    return graph


def test_the_listing_has_names_beside_words(parse, graph_of):
    assert frame_listing(graph_of(*parse(TEXT))).splitlines() == [
        "The bakery sold a bridge.",
        "  0  Business     bakery",
        "  1    Firm       bakery",
        "  2  Selling      sold",
        "       → Business [0], by Using",
        "  3    Seller     The bakery",
        "  4    Goods      a bridge",
        "  5  Structure    bridge",
        "  6    Building   bridge",
        "  7  Sentence     (root, joined to each frame)",
        "",
        "It rained.",
        "",
        "8 nodes, 8 edges; 3 frames in 1 of 2 sentences",
    ]


def test_the_users_text_stays_text(gold, graph_of):
    document = gold("{{7*7}}\x1b[2J/NOUN/2/nsubj sold/VERB/0/root <img>&<script>/NOUN/2/obj")
    graph = graph_of(document)
    html = frame_page(graph, ["<i>.txt"])
    assert html.count("<script") == 1 and not re.search("<img|<i>|https?:|<link", html)
    [sentence] = re.findall(r'<p class="sentence">(.*?)</p>', html)
    assert unescape(re.sub("<.*?>", "", sentence)) == document.text.strip()
    assert len(graph.nodes) == 3 and "\x1b" not in frame_listing(graph)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser):
    with tab_of(browser) as tab:
        yield tab


@pytest.fixture
def long_graph(parse, graph_of):
    return graph_of(*parse("The bakery sold a bridge. " * 9 + "The shipyard bought a library."))


def test_pointing_at_a_node_lights_up_its_twin_and_its_words(parse, graph_of, tab):
    tab.set_content(frame_page(graph_of(*parse(TEXT)), ["a.txt"]))
    tab.locator(".node").nth(3).hover()
    assert tab.locator(".node.chosen text").all_text_contents() == ["Seller", "The bakery"]
    assert "".join(tab.locator(".sentence .chosen").all_text_contents()) == "The bakery"


def test_a_click_chooses_a_node_and_next_mention_goes_to_its_namesake(long_graph, tab):
    tab.set_content(frame_page(long_graph, ["a.txt"]))
    sold = tab.locator("section").nth(7).locator(".node.frame", has_text="sold").last
    sold.scroll_into_view_if_needed()
    drag(tab, sold, 40)
    assert not tab.locator(".current").count()
    sold.click()
    assert tab.inner_text("#mention") == "Mention 8 of 9 · Selling: sold"
    tab.keyboard.type("nn")
    first = tab.locator("section").first.locator(".node.current text")
    assert first.all_text_contents() == ["Selling", "sold"]
    expect(first.first).to_be_in_viewport()


def test_next_mention_follows_the_words_that_were_searched_for(parse, graph_of, tab):
    text = "Ada sold a bridge. The bakery sold a mill. The shipyard sold a boat. Ada bought a mill."
    tab.set_content(frame_page(graph_of(*parse(text)), ["a.txt"]))

    def visited(query):
        tab.fill("#search", query)
        for _ in range(3):
            yield tab.locator(".node.current text").all_text_contents()
            tab.click("#next")

    assert list(visited("ada")) == [["Seller", "Ada"], ["Buyer", "Ada"], ["Seller", "Ada"]]
    assert [words for _, words in visited("seller")] == ["Ada", "The bakery", "The shipyard"]


@pytest.mark.parametrize("width", [400, 980, 1280])
def test_search_goes_to_a_readable_node_by_its_name_or_its_words(long_graph, tab, width):
    tab.set_viewport_size({"width": width, "height": 720})
    tab.set_content(frame_page(long_graph, ["a.txt"]))
    for query in ("buying", "BOUGHT"):
        tab.fill("#search", query)
        assert tab.locator(".node.current text").all_text_contents() == ["Buying", "bought"]
        assert min(label_sizes(tab, ".node.current > text")) >= 11


def test_the_most_attended_node_comes_into_view_with_its_weight(long_graph, tab):
    buying = [node.name for node in long_graph.nodes].index("Buying")
    attention = [("word", [(buying, "Buying", 0.75), (0, "Business", 0.125)])]
    tab.set_content(frame_page(long_graph, ["a.txt"], attention))
    tab.click("#summary button")
    assert tab.locator(".weight").all_text_contents() == ["12.5%"] * 2 + ["75.0%"] * 2
    expect(tab.locator(".weight").last).to_be_in_viewport()
    tab.click("#summary a:has-text('Business')")
    expect(tab.locator(".weight").first).to_be_in_viewport()
