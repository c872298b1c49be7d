"""A long table in a browser: its filter understands a condition, or says that it does not."""

from itertools import product

import pytest

import labbook
from benchdata.reading import parse
from browsing import DESKTOP
from labbook.pages.frame import framed

pytestmark = pytest.mark.browser

MODELS = {"llama 8B": "6.50 GiB", "tiny": "500.00 MiB"}
CASES = list(product(MODELS, [0, 1], [128, 512, 2048], ["tg128", "tg128 @ d512"]))
UNDERSTOOD = {
    "speedup<0.9": 2,
    "speedup < 0.9": 2,
    "fa = 1": 12,
    "FA==1 tiny": 6,
    "fa!=1,n_ubatch=128": 4,
    "n_ubatch=128,512": 16,
    "n_ubatch = 128, 512 fa=0": 8,
    "size>5 GiB": 12,
    "size < 600MiB": 12,
    "size=6.5 GiB": 12,
    "test=tg128": 12,
    "test=tg128 @ d512": 12,
    "test=tg128*": 24,
    "depth>=512": 12,
    "model=llama 8B, fa=1, tg128 @ d512": 3,
    "model=tiny,llama 8B": 24,
    "model=ti*, llama*": 24,
    "model!=tiny, llama*": 0,
    "llama*gib": 12,
    "slower*": 2,
    "verdict=slower": 2,
    "after t/s < 60": 2,
    "speedup>5": 0,
    "": 24,
}
REFUSED = {
    "size>5": "as size is written",
    "speedup<10%": "as speedup is written",
    "speedup<0,9": "needs one number",
    "speedup<low": "needs one number",
    "test>5": "no number",
    "fa: 0": "is a column",
    "fa=": "needs a value",
    "fa=<1": "Use =",
    "fa=on": "There are: 0, 1",
    "n_ubatch=128, 64": "No row has n_ubatch=64",
    "verdikt = slower": 'no column "verdikt"',
    "fa=0 or fa=1": 'No row has "or"',
    "0.9 > speedup": 'no column "0.9"',
    "(": 'No row has "("',
}


@pytest.fixture
def tab(browser, write):
    lines = ["| model | size | fa | n_ubatch | test | before t/s | after t/s |"]
    for number, (model, fa, n_ubatch, test) in enumerate(CASES):
        lines.append(
            f"| {model} | {MODELS[model]} | {fa} | {n_ubatch} | {test} | 100 | {50 if number < 2 else 100} |"
        )
    table = labbook.compare(parse("\n".join(lines), "a"))._repr_html_()
    with browser.visit(write("page.html", framed("A table", table))) as tab:
        tab.set_viewport_size(DESKTOP)
        yield tab


def ask(tab, query):
    tab.get_by_label("Filter rows").fill(query)
    return tab.inner_text("output"), tab.locator("tbody tr:visible").count()


def test_conditions_as_people_type_them(tab):
    answers = {query: ask(tab, query) for query in UNDERSTOOD}
    assert answers == {query: (f"{count} of 24 rows", count) for query, count in UNDERSTOOD.items()}


def test_what_is_not_understood_is_named_and_hides_nothing(tab):
    for query, cause in REFUSED.items():
        ask(tab, "fa=1")
        message, shown = ask(tab, query)
        assert (cause in message, shown) == (True, 24), (query, message)


def test_a_drag_from_a_header_selects_and_does_not_sort(tab):
    start, end = tab.locator("th").first.bounding_box(), tab.locator("td").nth(2).bounding_box()
    tab.mouse.move(start["x"] + 8, start["y"] + start["height"] / 2)
    tab.mouse.down()
    tab.mouse.move(end["x"] + 5, end["y"] + 5, steps=5)
    tab.mouse.up()
    assert "speedup" in tab.evaluate("getSelection().toString()")
    assert tab.locator("[aria-sort]").count() == 0
