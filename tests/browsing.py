"""Look at a page in Chromium, as a reader would."""

import re
from contextlib import contextmanager

import pytest

from samples import CHROMIUM

PHONE, DESKTOP = {"width": 360, "height": 844}, {"width": 1280, "height": 800}
PAPER = {"width": 680, "height": 1000}  # A4 within its margins, in pixels
# Of a cell `e`: it holds a number in readable ink, and just one end of that number is in sight.
IS_CUT_AND_LEGIBLE = """(() => {
    if (!/^[0-9]/.test(e.textContent) || getComputedStyle(e).color === 'rgba(0, 0, 0, 0)') return false;
    const text = document.createRange();
    text.selectNodeContents(e);
    const {left, right, top} = text.getBoundingClientRect();
    const isInSight = (x) => document.elementFromPoint(x, top + 3) === e;
    return isInSight(left + 1) !== isInSight(right - 1);
})()"""

# The handler wants a tag before the table, which Chromium puts on the clipboard of a Mac, but not on Linux.
PASTE_INTO_BOTH = """
subscribe(github);
text.onpaste = (event) => {
    window.pasted = event.clipboardData.getData('text/html');
    const clipboardData = new DataTransfer();
    clipboardData.setData('text/html', '<meta charset="utf-8">' + pasted);
    setTimeout(() => {
        github.focus();
        github.dispatchEvent(new ClipboardEvent('paste', {clipboardData, cancelable: true}));
    });
};"""


class Browser:
    @contextmanager
    def visit(self, path):
        """Fails if the page logs an error or makes a request."""
        with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
            tab = driver.chromium.launch(executable_path=CHROMIUM).new_context(viewport=PHONE).new_page()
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
    assert tab.locator(".on-this-page a").first.is_visible()
    check_cut_numbers(tab)


def overflowing_tables(tab):
    return offenders(tab, ".scroll", "e.scrollWidth > e.clientWidth + 1")


def check_cut_numbers(tab):
    """However a table is scrolled, each number in its first rows is whole, out of sight, or not legible."""
    for box in tab.locator(".scroll[tabindex]").all():
        box.evaluate("box => box.scrollIntoView()")
        for left in range(0, box.evaluate("box => box.scrollWidth - box.clientWidth") + 20, 20):
            box.evaluate("(box, left) => box.scrollLeft = left", left)
            assert offenders(tab, ".scroll[tabindex] tbody tr:nth-child(-n+2) td", IS_CUT_AND_LEGIBLE) == []


def check_copies(tab, paste_handler):
    """Each table keeps its cells when it is copied, and pasted as text or into a comment on GitHub."""
    editor = tab.context.new_page()
    editor.set_content("<textarea id=text></textarea><textarea id=github></textarea>")
    editor.add_script_tag(content=paste_handler + PASTE_INTO_BOTH, type="module")
    editor.wait_for_function("!!text.onpaste")

    def plain(rows):
        return [[" ".join(cell.split()) for cell in row] for row in rows]

    for table in tab.locator("main table").all():
        cells = plain(table.evaluate("t => [...t.rows].map(row => [...row.cells].map(c => c.textContent))"))
        assert len(set(map(len, cells))) == 1
        assert all(cells[0])
        assert {"NaN", "nan", "<NA>", "None"}.isdisjoint(cell for row in cells for cell in row)
        table.evaluate("table => getSelection().selectAllChildren(table)")
        tab.keyboard.press("ControlOrMeta+c")
        editor.fill("#github", "")
        editor.fill("#text", "")
        editor.keyboard.press("ControlOrMeta+v")
        editor.wait_for_function("github.value")
        lines = editor.input_value("#text").strip("\n").split("\n")
        assert plain(line.split("\t") for line in lines) == cells
        header, _, *body = re.findall(r"(?m)^.* \| .*$", editor.input_value("#github"))
        assert plain(line.split(" | ") for line in [header, *body]) == cells
        assert "<button" not in editor.evaluate("pasted")


def check_enlarging(tab):
    """A figure grows on a phone, is whole across a desktop's window, and goes back on Escape."""
    button, enlarged = tab.locator("button.enlarge").first, tab.locator("dialog img")
    for screen, least, most in [(PHONE, 2 * PHONE["width"], 1000), (DESKTOP, 750, DESKTOP["width"])]:
        tab.set_viewport_size(screen)
        button.press("Enter")
        assert least < enlarged.bounding_box()["width"] <= most
        tab.keyboard.press("Escape")
        enlarged.wait_for(state="detached")
        assert button.evaluate("button => button === document.activeElement")


def check_skip_link(tab):
    tab.keyboard.press("Tab")
    assert tab.locator(":focus").bounding_box()["y"] >= 0
    tab.keyboard.press("Enter")
    assert tab.evaluate("document.activeElement.tagName") == "MAIN"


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
