"""The report of a long comparison with odd names."""

import pytest

import labbook
from benchdata.reading import parse
from benchdata.show.table import format_ratio
from browsing import DESKTOP, PHONE, check_accessibility, check_paper, check_phone, offenders
from labbook.pages.build import comparison_page
from page_reader import Page
from samples import batched, bench

CHANGES = {17: 0.85, 101: 0.7, 55: 1.3}
MODEL = "通义 *qwen* \U00020000"  # hardly any font has the last letter


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    wide = {f"setting_{name}": 0 for name in "abcdefgh"}
    for name, changes, count in [("a", {}, 150), ("b", CHANGES, 149)]:
        rates = {f"tg{n}": 100 * changes.get(n, 1) for n in range(1, count + 1)}
        other = bench({"tg1": 5}, "other", deviation=0.01, **dict.fromkeys(wide, 1))
        (folder / name).write_text(bench(rates, MODEL, **wide) + other, encoding="utf-8")
    (folder / "r.html").write_bytes(comparison_page({"paths": [str(folder / "a"), str(folder / "b")]}))
    return folder / "r.html"


@pytest.mark.browser
@pytest.mark.parametrize("screen", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_the_first_screen_has_the_answer(report, browser, screen):
    with browser.visit(report) as tab:
        tab.set_viewport_size(screen)
        assert offenders(tab, ".glance", "e.getBoundingClientRect().bottom > innerHeight") == []
        assert tab.locator(".glance li").all_inner_texts() == [
            f"0.700 {MODEL}, tg101",
            f"0.850 {MODEL}, tg17",
            f"1.300 {MODEL}, tg55",
            f"{MODEL}, tg150 (not in b)",
        ]
        assert "2 slower, 1 faster, 147 same. The baseline is a." in tab.inner_text(".glance")


@pytest.mark.browser
def test_a_long_table_is_ranked_marked_sorted_and_filtered(report, browser):
    with browser.visit(report) as tab:
        verdicts = tab.locator(".table tbody tr:visible .pin-verdict")
        assert verdicts.first.inner_text() == "slower*\xa0▼"
        for _ in range(2):
            tab.get_by_role("button", name="speedup").press("Enter")
        assert verdicts.first.inner_text() == "faster*\xa0▲"
        tab.get_by_label("Filter rows").fill("SLOWER tg1")
        assert (verdicts.count(), tab.inner_text("output")) == (2, "2 of 150 rows")


@pytest.mark.browser
def test_on_a_phone_in_the_dark_and_on_paper(report, browser):
    with browser.visit(report) as tab:
        check_phone(tab)
        check_accessibility(tab)
        check_paper(tab)


def test_names_stay_text_and_the_source_is_a_caption(report):
    page = Page(report)
    assert [em.get_text() for em in page.html.select("em") if "qwen" == em.get_text()] == []
    assert page.figures[0]["src"].startswith("data:image/svg+xml")  # the browser's fonts draw its names
    assert page.html.figcaption.get_text().startswith("Derived from the compared files. The verdicts are")


@pytest.mark.parametrize("x", [None, "B"])
def test_many_sides_and_long_names_leave_the_plot_in_view(x):
    sides = [parse(batched({1: 10 + n, 2: 20}), "a") for n in range(50)]
    figure = labbook.compare(sides, names=[f"{'long-name-' * 9 * (n < 1)}{n}" for n in range(50)]).plot(x)
    figure.draw_without_rendering()
    legend = figure.legends[0].get_window_extent()
    assert 0 <= legend.x0 < legend.x1 <= figure.bbox.x1
    for ax in figure.axes:
        title, box = ax.title.get_window_extent(), ax.get_window_extent()
        assert 0 <= title.x0 <= title.x1 <= figure.bbox.x1
        assert box.height > 1.5 * figure.dpi
        assert not legend.overlaps(box)


def test_plots_of_sides_have_error_bars():
    text = bench({"tg8": 10, "tg8 @ d64": 8}, deviation=1)
    bars = labbook.compare(parse(text, "a"), parse(text, "b")).plot().axes[0].collections[0]
    assert bars.get_segments()[0][:, 1] == pytest.approx([9, 11])


@pytest.mark.parametrize(
    ("value", "shown"), [(1.0204, "1.0204"), (0.99996, "0.99996"), (1.02, "1.020"), (1.5, "1.500")]
)
def test_rounding_never_contradicts_a_verdict(value, shown):
    assert format_ratio(value, 2) == shown
