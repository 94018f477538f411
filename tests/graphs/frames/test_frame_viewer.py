import re
import shutil
from html import unescape

import pytest
from playwright.sync_api import sync_playwright

from graphs.frames import build_frame_graph
from graphs.frames.parser import LexiconParser
from graphs.viewer import frame_listing, frame_page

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


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_pointing_at_a_node_lights_up_its_twin_and_its_words(parse, graph_of):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        tab = browser.new_page()
        tab.set_content(frame_page(graph_of(*parse(TEXT)), ["a.txt"]))
        tab.locator(".node").nth(3).hover()
        assert tab.locator(".node.chosen text").all_text_contents() == ["Seller", "The bakery"]
        assert "".join(tab.locator(".sentence .chosen").all_text_contents()) == "The bakery"
