import re
import shutil
from contextlib import contextmanager
from html import unescape
from itertools import combinations

import pytest
from playwright.sync_api import expect, sync_playwright

from graphs import build_graph
from graphs.given import read_graph
from graphs.viewer import listing, page
from tests.orchestrator.reporting.test_browser import OFFLINE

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
    [article] = re.findall(r"</h2>\s*<p.*?>(.*?)</p>", html, re.DOTALL)
    assert unescape(re.sub("<.*?>", "", article)) == MARKUP


@contextmanager
def chromium():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        yield browser
        browser.close()


@contextmanager
def tab_of(browser):
    """Open a tab in which an error of the page's script fails the test."""
    tab, errors = browser.new_page(), []
    tab.on("pageerror", lambda error: errors.append(error))
    yield tab
    tab.close()
    assert not errors


def label_sizes(tab, selector=".node > text"):
    """Measure the font, in pixels on the screen, of the labels that are in view."""
    return tab.eval_on_selector_all(
        selector,
        """all => all.filter(text => {
          const { x, y, width, height } = text.getBoundingClientRect();
          return text.parentNode.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }).map(text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a)""",
    )


def drag(tab, element, by):
    box = element.bounding_box()
    x, y = box["x"] + 6, box["y"] + box["height"] / 2
    tab.mouse.move(x, y)
    tab.mouse.down()
    tab.mouse.move(x + by, y, steps=4)
    tab.mouse.up()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser):
    with tab_of(browser) as tab:
        yield tab


def long_page(attention=(), lines=30):
    """Make lines of 20 words, a node each. One more node, "Ada", opens every line."""
    text = "\n".join(
        " ".join(["Ada", *(f"w{20 * a + b}" for b in range(1, 21))]) for a in range(lines)
    )
    ada = {"spans": [[0, *word.span()] for word in re.finditer("Ada", text)]}
    words = [{"spans": [[0, *word.span()]]} for word in re.finditer(r"w\d+", text)]
    edges = [[n, 0 if n % 20 == 1 else n - 1] for n in range(1, len(words) + 1)]
    nodes = [ada, *words, {"spans": [], "label": "<b>topic"}]
    graph = read_graph({"nodes": nodes, "edges": [*edges, [len(words) + 1, 5]]}, [text])
    return page(graph, [text], ["a.txt"], attention)


def test_choosing_a_node_lights_up_its_phrases(parse, tab):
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


def test_labels_of_a_long_text_are_readable_at_first_and_around_a_chosen_node(tab):
    tab.set_content(long_page())
    assert len(sizes := label_sizes(tab)) > 10 and min(sizes) >= 11
    tab.locator(".phrase").first.click()
    assert len(sizes := label_sizes(tab)) == 31 and min(sizes) >= 11
    tab.click("#whole")
    assert len(label_sizes(tab)) > 550


def test_a_drag_moves_the_graph_and_chooses_nothing(tab):
    tab.set_content(long_page(lines=3))
    ada = tab.locator(".node").first
    before = ada.bounding_box()["x"]
    drag(tab, ada, 80)
    assert ada.bounding_box()["x"] == pytest.approx(before + 80, abs=1)
    drag(tab, tab.locator(".phrase").first, 15)
    assert not tab.locator(".chosen").count()
    ada.click()
    drag(tab, ada, 80)
    assert tab.locator(".node.chosen").count() == 1


def test_search_finds_nodes_and_next_mention_walks_the_text(tab):
    tab.set_content(long_page())
    tab.keyboard.type("/W59")
    assert tab.inner_text("#found").startswith("1 of 11")
    tab.keyboard.press("Enter")
    assert tab.text_content(".node.chosen text") == tab.inner_text(".current") == "w590"
    expect(tab.locator(".current")).to_be_in_viewport()
    tab.fill("#search", "nothing")
    assert tab.inner_text("#found") == "No node matches" and not tab.locator(".chosen").count()

    tab.locator(".phrase[data-node='0']").nth(27).click()
    tab.click("#next")
    tab.keyboard.press("n")
    assert tab.inner_text("#mention") == "Mention 30 of 30 · Ada"
    assert tab.inner_text(".current + .phrase") == "w581"
    tab.click("#next")
    assert tab.inner_text(".current + .phrase") == "w1"
    expect(tab.locator(".current")).to_be_in_viewport()


def test_a_node_without_a_phrase_can_be_chosen(tab):
    tab.set_content(long_page(lines=3))
    tab.fill("#search", "w5")
    tab.locator(".node").last.click()
    assert tab.inner_text("#mention") == "Not in the text · <b>topic" and tab.is_disabled("#next")


def test_attended_nodes_come_into_view_with_their_weights(tab):
    far = [(590, "w590", 0.5), (3, "w3", 0.25), (601, "<b>topic", 0.125)]
    tab.set_content(long_page([("one", [(7, "w7", 1.0)]), ("two", far), ("none", [])]))
    for word in ("none", "one", "two"):
        tab.click(f"#summary button:text-is('{word}')")
    assert tab.locator(".weight").all_text_contents() == ["25.0%", "50.0%", "12.5%"]
    assert len(sizes := label_sizes(tab)) == 3 and min(sizes) >= 11
    tab.click("#summary a:has-text('<b>topic 12.5%')")
    assert tab.text_content(".node.chosen > text") == "<b>topic"
