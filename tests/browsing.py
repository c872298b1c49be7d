"""Look at a page in Chromium, as a reader would."""

from contextlib import contextmanager

import pytest

from samples import CHROMIUM

PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 800}
PAPER = {"width": 680, "height": 1000}  # A4 within its margins, in pixels


class Browser:
    @contextmanager
    def visit(self, path):
        """Fails if the page logs an error or makes a request."""
        with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
            tab = driver.chromium.launch(executable_path=CHROMIUM).new_page(viewport=PHONE)
            requests, faults = [], []
            tab.on("request", lambda request: requests.append(request.url))
            tab.on("console", lambda message: faults.append(message.text))
            tab.on("pageerror", faults.append)
            tab.goto(path.as_uri())
            yield tab
        assert (faults, [url for url in requests if not url.startswith("data:")]) == ([], [path.as_uri()])


def offenders(tab, selector, condition):
    """The text of those elements `e` that meet a JavaScript condition, once the layout has settled."""
    tab.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return tab.eval_on_selector_all(
        selector, f"all => all.filter(e => {condition}).map(e => e.textContent.slice(0, 60))"
    )


def check_phone(tab):
    tab.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert offenders(tab, "img", "!e.naturalWidth || e.alt.length < 30") == []
    assert offenders(tab, "a[href^='#']", "e.hash && !document.getElementById(e.hash.slice(1))") == []
    is_cut = "e.scrollWidth > e.clientWidth + 1"
    assert offenders(tab, "pre", is_cut) == []
    assert offenders(tab, ".scroll", f"{is_cut} && e.previousElementSibling.hidden") == []
    is_answer = "['speedup', 'verdict'].includes(e.textContent)"
    assert offenders(tab, "thead th", f"{is_answer} && e.getBoundingClientRect().right > innerWidth") == []
    assert tab.locator(".on-this-page a").first.is_visible()
    tab.locator("button.enlarge").first.press("Enter")
    assert tab.locator("figure img").first.bounding_box()["width"] > 2 * PHONE["width"]


def check_accessibility(tab):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    for scheme, background in [("dark", "rgb(20, 23, 27)"), ("light", "rgb(255, 255, 255)")]:
        tab.emulate_media(color_scheme=scheme)
        assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == background
        violations = axe.run(tab).response["violations"]
        assert [(v["id"], v["nodes"][0]["html"], v["nodes"][0]["failureSummary"]) for v in violations] == []


def check_paper(tab):
    tab.emulate_media(media="print")
    tab.set_viewport_size(PAPER)
    assert offenders(tab, "table, img, pre", "e.getBoundingClientRect().right > innerWidth + 1") == []
