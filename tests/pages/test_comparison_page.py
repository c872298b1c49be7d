"""The report of a long comparison with odd names."""

import io

import pytest

import labbook
from benchdata.reading import parse
from benchdata.show.table import format_ratio
from browsing import DESKTOP, PHONE, check_accessibility, check_copies, check_paper, check_phone, offenders
from labbook.pages.build import comparison_page
from page_reader import Page
from samples import batched, bench, ops

CHANGES = {17: 0.85, 101: 0.7, 55: 1.3}
MODEL = "通义 *qwen* \U00020000"  # hardly any font has the last letter


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    wide = {f"setting_{name}": 0 for name in "abcdefgh"}
    for name, changes, count in [("a", {}, 150), ("b", CHANGES, 149)]:
        rates = {f"tg{n}": 100 * changes.get(n, 1) for n in range(1, count + 1)}
        other = bench({"tg1": 5 if name == "a" else 2.75}, "other", deviation=4, **dict.fromkeys(wide, 1))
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
            f"30\xa0% slower (speedup 0.700): {MODEL}, tg101",
            f"15\xa0% slower (speedup 0.850): {MODEL}, tg17",
            "45\xa0% slower (speedup 0.550): other, tg1",
            f"30\xa0% faster (speedup 1.300): {MODEL}, tg55",
            f"{MODEL}, tg150 (not in b)",
        ]
        first_bold = tab.locator("main :not(.warning) > strong").first.inner_text()
        assert first_bold == "150 rows: 2 slower, 1 faster, 146 same, 1 unclear."
        assert tab.inner_text(".glance .unsure + ul").endswith("other, tg1")


@pytest.mark.browser
def test_a_long_table_is_ranked_marked_sorted_and_filtered(report, browser):
    with browser.visit(report) as tab:
        verdicts = tab.locator(".long tbody tr:visible td:last-child")
        assert verdicts.all_inner_texts()[:2] == ["unclear", "slower*\xa0▼"]
        assert tab.inner_text(".table-title").endswith("the worst first")
        for _ in range(2):
            tab.get_by_role("button", name="speedup").press("Enter")
        assert "worst" not in tab.inner_text(".table-title")
        assert verdicts.first.inner_text() == "faster*\xa0▲"
        tab.get_by_label("Filter rows").fill("SLOWER tg1")
        assert (verdicts.count(), tab.inner_text("output")) == (2, "2 of 150 rows")


@pytest.mark.browser
def test_the_filter_finds_rows_by_the_names_that_the_page_gives_them(report, browser):
    with browser.visit(report) as tab:
        tab.get_by_label("Filter rows").fill(f"b: {MODEL}, tg101")
        assert tab.inner_text("output") == "1 of 150 rows"


@pytest.mark.browser
def test_a_long_and_wide_table_keeps_its_header_and_its_answer_in_view(report, browser):
    is_covered = (
        "document.elementFromPoint(e.getBoundingClientRect().x + 2, e.getBoundingClientRect().y + 4) !== e"
    )
    with browser.visit(report) as tab:
        box = tab.locator(".long")
        for screen in (PHONE, DESKTOP):
            tab.set_viewport_size(screen)
            box.evaluate("box => { box.scrollIntoView(); box.scrollTop = 2000 }")
            assert offenders(tab, ".long th:nth-last-child(-n+3)", is_covered) == []
        assert box.bounding_box()["width"] > 900
        assert tab.locator("figure img").bounding_box()["height"] < 1000


@pytest.mark.browser
def test_the_header_is_printed_on_each_sheet_of_the_table(report, browser):
    pypdf = pytest.importorskip("pypdf")
    with browser.visit(report) as tab:
        sheets = [sheet.extract_text() for sheet in pypdf.PdfReader(io.BytesIO(tab.pdf(format="A4"))).pages]
    with_rows = [sheet for sheet in sheets if "same*" in sheet]
    assert len(with_rows) > 1
    assert all("verdict" in sheet and "range" in sheet for sheet in with_rows)


@pytest.mark.browser
def test_its_tables_can_be_copied(report, browser, paste_handler):
    with browser.visit(report) as tab:
        check_copies(tab, paste_handler)


def test_a_row_without_a_partner_is_named_by_all_that_varies():
    before = bench({"tg8": 10}, fa=0, threads=2) + bench({"tg8": 10}, fa=1, threads=2)
    unpaired = labbook.compare(parse(before, "a"), parse(bench({"tg8": 10}, fa=0, threads=2), "b")).tables()[
        -1
    ]
    assert list(unpaired.cells["measurement"]) == ["qwen2 1.5B Q8_0, fa=1, tg8"]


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


def test_each_operation_has_a_title_of_its_own():
    text = ops({512: 10}) + ops({512: 10}).replace("FLASH_ATTN_EXT", "SOFT_MAX")
    titles = [table.title for table in labbook.compare(parse(text, "a"), parse(text, "b")).tables()]
    assert titles == [
        "test-backend-ops, FLASH_ATTN_EXT: before → after",
        "test-backend-ops, SOFT_MAX: before → after",
    ]
