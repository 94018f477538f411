"""The report in a real Chromium, with users' text that looks like markup in every place."""

import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from orchestrator.data.example import Example
from orchestrator.evaluation.results.points import LENGTH, OMEGA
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
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def page(results, browser, tmp_path_factory):
    example = Example(SUMMARY, [f"The mill burned. {'word ' * 99} </details><b>end"], [SUMMARY])
    summaries = {trial.name: SUMMARY for trial in results.trials} | {"lead": ""}
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_bytes(build_report(results, [Sampled(example, summaries)])["report.html"])
    # The page's policy would block scripts; without it, escaping alone must hold.
    page = browser.new_page(bypass_csp=True)
    page.goto(path.as_uri())
    return page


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
    assert len(widths) == 5 and all(widths)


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


@pytest.fixture(scope="module")
def sweep_files():
    effects = {"bass-with-labels": 0.3, "random-nodes": 0, "positive": 5, "no-graph": 0}
    grid = {LENGTH: [400, 1600], OMEGA: [0.5, 0.9]}
    results = study(effects, grid, baselines={"lead": -3}, examples=40)
    for trial in results.trials:
        trial.training.seconds = 2.5
        trial.name = trial.name.replace("-seed", ",max_source_tokens=1600,omega=0.9,seed=")
    return build_report(results, [])


@pytest.fixture(params=[800, 1280])
def sweep_page(request, browser, sweep_files):
    page = browser.new_page(viewport={"width": request.param, "height": 720})
    page.set_content(sweep_files["report.html"].decode())
    yield page
    page.close()


def test_a_length_study_opens_on_the_gain_against_length(sweep_page, sweep_files):
    assert sweep_page.locator("figure").first.get_attribute("id") == "figure-gain-by-length"
    for name in "gain-by-length", "score-by-length":
        pdf = sweep_files[f"figures/{name}.pdf"]
        assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf


@pytest.mark.parametrize("name", ["validation", "validation-difference"])
def test_a_sweeps_curves_have_wide_panels(sweep_page, sweep_files, name):
    svg = sweep_files[f"figures/{name}.svg"].decode()
    shown = sweep_page.locator(f"#figure-{name} img").bounding_box()["width"]
    scale = shown / float(re.search(r'viewBox="0 0 ([\d.]+)', svg)[1])
    panels = re.findall(r'<clipPath id="\w+">\s*<rect [^>]*width="([\d.]+)"', svg)
    assert panels and min(map(float, panels)) * scale > 450


def test_no_table_scrolls_sideways(sweep_page):
    hidden = "all => all.map(box => [box.parentNode.id, box.scrollWidth - box.clientWidth])"
    pixels = dict(sweep_page.eval_on_selector_all(".scroll", hidden))
    assert len(pixels) > 8 and not {name: width for name, width in pixels.items() if width}


def test_each_table_explains_its_own_columns_in_every_format(sweep_page, sweep_files):
    explained = []
    for table in sweep_page.locator(".table").all():
        name = table.get_attribute("id").removeprefix("table-")
        for heading in {"Low", "Level", "Detectable"} & set(table.locator("th").all_inner_texts()):
            texts = [sweep_files[f"tables/{name}.{kind}"].decode() for kind in ("tex", "md")]
            for text in table.locator(".note").inner_text(), *texts:
                assert re.search(f"{heading} (is|and High are) ", text), name
            explained.append(heading)
    assert explained.count("Detectable") >= 4


def test_a_brief_training_shows_its_seconds(sweep_page):
    headings = sweep_page.locator("#table-trials th").all_inner_texts()
    cells = sweep_page.locator("#table-trials tbody tr").first.locator("td")
    assert cells.nth(headings.index("Seconds")).inner_text() == "2.5"
