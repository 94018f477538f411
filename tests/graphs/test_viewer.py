import re
import shutil
from html import unescape
from itertools import combinations

import pytest
from playwright.sync_api import sync_playwright

from graphs import build_graph
from graphs.viewer import listing, page

TEXT = "Ada Lovelace wrote a program. She published it."
MARKUP = "We saw <script>alert(1)</script> & <img src=x onerror=alert(2)> in {{ 7 * 7 }} \x1b[2J."


def test_the_listing_shows_wordings_and_dependents(parse):
    assert listing(build_graph(parse(TEXT))).splitlines() == [
        "0  N  Ada Lovelace",
        "      = Ada Lovelace | She",
        "1  V  wrote",
        "      → Ada Lovelace [0], a program [2]",
        "2  N  a program",
        "      = a program | it",
        "3  V  published",
        "      → Ada Lovelace [0], a program [2]",
        "4 nodes, 4 edges",
    ]


def test_control_characters_do_not_reach_the_terminal(gold):
    assert "\x1b" not in listing(build_graph([gold("red\x1b[31m/NOUN/0/root")]))


def test_the_page_holds_the_whole_text_as_text_and_links_to_nothing(parse):
    html = page(build_graph(parse(MARKUP)), [MARKUP], ["<i>.txt"])
    assert html.count("<script") == 1 and "<img" not in html and "<i>" not in html
    assert not re.search(r"https?:|<link", html)
    [article] = re.findall(r"</h2>\s*<p>(.*?)</p>", html, re.DOTALL)
    assert unescape(re.sub("<.*?>", "", article)) == MARKUP


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_choosing_a_node_lights_up_its_phrases(parse):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        tab = browser.new_page()
        tab.set_content(page(build_graph(parse(TEXT)), [TEXT], ["a.txt"]))
        boxes = [node.bounding_box() for node in tab.locator(".node").all()]
        for a, b in combinations(boxes, 2):
            assert abs(a["y"] - b["y"]) > a["height"] or abs(a["x"] - b["x"]) > a["width"] / 2

        tab.locator(".node").first.click()
        assert tab.locator(".phrase.chosen").all_text_contents() == ["Ada Lovelace", "She"]
        assert tab.locator(".phrase.near").all_text_contents() == ["wrote", "published"]
        tab.locator(".phrase").last.click()
        assert tab.locator(".node.chosen text").all_text_contents() == ["a program ×2"]
        tab.keyboard.press("Escape")
        assert tab.locator(".chosen").count() == 0
