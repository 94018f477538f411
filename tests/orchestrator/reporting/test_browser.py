"""The report in a real Chromium, with users' text that looks like markup in every place."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from orchestrator.data.example import Example
from orchestrator.evaluation.results.run_folder import Sampled
from orchestrator.evaluation.wording.verdict import verdict
from orchestrator.reporting.build import build_report
from tests.orchestrator.evaluation.studies import study

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")

SUMMARY = "The mill <script>document.title = 'ran'</script> & <b>more</b>"
VARIANT = '_<b id="x">$\\frac$ 图'
OFFLINE = [
    *["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"],
    *["--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"],
]


@pytest.fixture(scope="module")
def results():
    results = study({VARIANT: 2, "shuffled": 0, "no-graph": 0}, baselines={"lead": -3})
    results.name = "</title><script>1</script>"
    results.trials[0].warnings = results.warnings = [SUMMARY]
    results.trials[-1].status, results.trials[-1].error = "failed", SUMMARY
    return results


@pytest.fixture(scope="module")
def page(results, tmp_path_factory):
    example = Example(SUMMARY, [f"The mill burned. {'word ' * 99} </details><b>end"], [SUMMARY])
    summaries = {trial.name: SUMMARY for trial in results.trials} | {"lead": ""}
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_bytes(build_report(results, [Sampled(example, summaries)])["report.html"])
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        # The page's policy would block scripts; without it, escaping alone must hold.
        page = browser.new_page(bypass_csp=True)
        page.goto(path.as_uri())
        yield page
        browser.close()


def test_the_verdict_is_on_the_first_screen(page, results):
    assert page.inner_text("#verdict") == verdict(results).text
    box = page.locator("#verdict").bounding_box()
    assert box["y"] + box["height"] < page.viewport_size["height"] / 2


def test_users_text_stays_text(page, results):
    assert page.locator("script, #x, .summary b, .source p b, pre b, #cautions b").count() == 0
    assert page.title() == f"{results.name} · bassline"
    assert page.locator(".summary p").first.inner_text() == SUMMARY
    assert page.locator(".summary p").nth(1).inner_text() == SUMMARY
    assert page.locator("#table-results td").first.inner_text() == VARIANT


def test_the_page_needs_no_other_file(page):
    links = page.eval_on_selector_all("[src], [href]", "all => all.map(e => e.src || e.href)")
    assert all(link.startswith(("data:", f"{page.url.partition('#')[0]}#")) for link in links)
    widths = page.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth)")
    assert len(widths) == 4 and all(widths)


def test_sources_and_further_summaries_unfold(page):
    assert page.locator(".summary mark").first.inner_text() == "script"
    for folded, inside in [(".source", "p"), (".more", ".summary")]:
        assert not page.locator(f"{folded} {inside}").first.is_visible()
        page.click(f"{folded} > summary")
        assert page.locator(f"{folded} {inside}").first.is_visible()


def test_a_table_downloads(page):
    with page.expect_download() as download:
        page.click("#table-results a[download='results.tex']")
    assert r"\toprule" in download.value.path().read_text("utf-8")


def test_links_are_in_the_navigation_or_among_a_tables_files(page):
    assert page.locator("a").count() == page.locator("nav a, .files a").count() > 0


def test_nothing_overflows_a_phones_screen(page):
    page.set_viewport_size({"width": 390, "height": 720})
    overflow = page.evaluate("document.documentElement.scrollWidth - innerWidth")
    page.set_viewport_size({"width": 1280, "height": 720})
    assert overflow <= 0
