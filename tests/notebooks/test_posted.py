"""A full build on the posted results, as `make` does it, gives the known values and verdicts.

The build also runs the notebooks' own `assert` cells, which check the numbers that their text quotes.
"""

import re
import subprocess
import sys

import nbformat
import pytest
from bs4 import BeautifulSoup

from browsing import (
    PHONE,
    check_accessibility,
    check_copies,
    check_enlarging,
    check_paper,
    check_phone,
    check_skip_link,
    overflowing_tables,
)
from labbook.locations import ROOT
from labbook.pages.catalogue import all_notebooks
from labbook.pages.ownership import page_name
from page_reader import CANNOT_TELL, HOLDS, Page

EXPECTED = {  # each claim's set-up, verdict and mean speedup
    "index": [],
    "0_why_flash_attention": [],
    "1_pr3710_softmax": [("posted", CANNOT_TELL, 1.013), ("posted", HOLDS, 0.998)],
    "2_pr19025_running_softmax": [("Gen4", CANNOT_TELL, 1.070), ("Gen5", CANNOT_TELL, 1.014)],
    "3_pr12627_split_k": [("posted", HOLDS, 4.914), ("posted", HOLDS, 1.271)],
    "4_pr17103_masked_blocks": [("posted", HOLDS, 1.217), ("posted", HOLDS, 1.067), ("posted", HOLDS, None)],
    "5_pr13496_vector_kernel": [("posted", HOLDS, 1.952)],
    "6_compare": [("skip-on", HOLDS, 1.140), ("skip-on", HOLDS, 1.140)],
    "7_explore": [],
    "8_history": [],
    "9_sweep": [],
    "10_decode": [
        ("after", HOLDS, 3.405),
        ("after", HOLDS, 1.953),
        ("after", HOLDS, 3.015),
        ("after", CANNOT_TELL, 1.008),
    ],
}
FIGURES = dict(zip(EXPECTED, [1, 5, 7, 8, 9, 7, 7, 1, 4, 1, 3, 3], strict=True))
NOTEBOOKS = dict(zip(EXPECTED, all_notebooks(), strict=True))
each_page = pytest.mark.parametrize("name", EXPECTED)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """The pages of a build that exits 0, though a claim that does not hold would fail it."""
    out = tmp_path_factory.mktemp("reports")
    options = ["--jobs", "2", "-p", "live=false", "--fail-on-claim", "--out", out]
    done = subprocess.run(
        [sys.executable, "-m", "labbook", "build", *options], cwd=out.parent, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == [str(out / page_name(notebook)) for notebook in all_notebooks()]
    return out


def test_the_readme_has_the_means_of_the_start_page(reports):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    rows = Page(reports / "index.html").html.select_one("table").select("tbody tr")
    means = [[cell.get_text() for cell in row.select("td")] for row in rows]
    findings = re.findall(r"(?m)^\| \[(#\d+)\][^|]*\|[^|]*\|([^|]*)\|([^|]*)\|", readme)
    assert len(findings) == 5
    for number, *cells in findings:
        [posted], ours = (re.findall(r"\d+\.\d\d", cell) for cell in cells)
        [[_, _, *replayed]] = [row for row in means if row[0].startswith(number) and row[1] == posted]
        assert ours and set(ours) <= set(replayed)


@each_page
def test_values_and_verdicts(reports, name):
    page = Page(reports / f"{name}.html")
    found = [(c["setup"], c["verdict"], c["speedup"] and round(c["speedup"], 3)) for c in page.claims]
    assert found == EXPECTED[name]
    assert page.verdicts == [verdict for _, verdict, _ in found]


@pytest.mark.parametrize("name", [name for name in EXPECTED if "_pr" in name])
def test_our_recorded_measurements_stand_beside_the_source(reports, name):
    phrases = [
        "Numba, in kernels/cpu",
        "Triton, in kernels/gpu",
        "--device cpu",
        "--device gpu",
        "Posted upstream in #",
        "Derived from results posted upstream in #",
        "Measured by us, with our own kernels. CPU: recorded",
        "Exercises",
    ]
    assert Page(reports / f"{name}.html").lacks(*phrases) == []


@each_page
def test_a_posted_verdict_says_that_it_is_not_confirmed(reports, name):
    for table in Page(reports / f"{name}.html").html.select("div.table"):
        headers = [header.get_text() for header in table.select("th")]
        if "verdict" in headers and "posted" in [cell.get_text() for cell in table.select("td")]:
            assert "confirmed" in table.get_text()


@each_page
def test_page_is_whole_and_self_contained(reports, name):
    page = Page(reports / f"{name}.html")
    assert page.stray_output == []
    assert len(page.figures) == FIGURES[name]
    assert "index" not in [header.get_text() for header in page.html.select("th")]
    assert all(figure.figcaption.a for figure in page.html.select("figure"))
    assert all(len(image["alt"]) > 30 and image["src"].startswith("data:") for image in page.figures)
    assert page.html.select("script[src], main script, iframe, link:not([href^='data:'])") == []
    assert page.html.select("h2")[-1].get_text() == "Inputs, parameters and versions"


@each_page
def test_page_has_the_code_of_every_cell_but_the_notebook_only_ones(reports, name):
    html = BeautifulSoup((reports / f"{name}.html").read_text(encoding="utf-8"), "html.parser")
    shown = [block.get_text().strip() for block in html.select(".highlight")]
    cells = [cell for cell in nbformat.read(NOTEBOOKS[name], as_version=4).cells if cell.cell_type == "code"]
    for cell in cells:
        is_for_the_page = "notebook-only" not in cell.metadata.get("tags", [])
        assert (cell.source.strip() in shown) == is_for_the_page, cell.source


@each_page
def test_page_leaves_out_the_advice_on_running_the_notebook(reports, name):
    cells = nbformat.read(NOTEBOOKS[name], as_version=4).cells
    assert any("Run All Cells" in cell.source for cell in cells)
    assert "Run All Cells" not in Page(reports / f"{name}.html").text


def test_page_gives_values_only_for_the_parameters_that_are_set(reports):
    colophon = Page(reports / "3_pr12627_split_k.html").text.rpartition("Parameters")[2]
    assert re.findall(r"(\w+) = ", colophon) == ["threshold", "live", "live_kv", "live_splits"]
    assert "cores" in colophon


@pytest.mark.browser
@each_page
def test_page_on_a_phone_in_the_dark_and_on_paper(reports, name, browser):
    with browser.visit(reports / f"{name}.html") as tab:
        check_skip_link(tab)
        check_phone(tab)
        assert overflowing_tables(tab) == []
        check_accessibility(tab)
        check_enlarging(tab)
        check_paper(tab)


@pytest.mark.browser
@each_page
def test_tables_can_be_copied(reports, name, browser, paste_handler):
    with browser.visit(reports / f"{name}.html") as tab:
        check_copies(tab, paste_handler)


@pytest.mark.browser
@pytest.mark.parametrize(("name", "answer"), [("8_history", "b6999"), ("9_sweep", "llama-server -m")])
def test_the_answer_is_on_the_first_screen(reports, name, answer, browser):
    with browser.visit(reports / f"{name}.html") as tab:
        box = tab.locator("td, pre.output").filter(has_text=answer).first.bounding_box()
        assert box["y"] + box["height"] < PHONE["height"] + tab.locator("nav").bounding_box()["height"]


@pytest.mark.parametrize(
    ("name", "section", "answer"),
    [("8_history", "the-steps", "b6999"), ("9_sweep", "the-winner", "llama-server")],
)
def test_the_answer_also_stays_in_its_section(reports, name, section, answer):
    after_heading = (reports / f"{name}.html").read_text(encoding="utf-8").partition(f'<h2 id="{section}"')[2]
    assert answer in after_heading.partition("<h2")[0]


def test_each_finding_says_whether_it_replicates(reports):
    findings = Page(reports / "index.html").html.select_one("ol").select("li")
    assert ["replicate" in finding.get_text() for finding in findings] == [True] * 5


@each_page
def test_page_links_to_all_others_and_to_nothing_missing(reports, name):
    links = {link["href"] for link in Page(reports / f"{name}.html").html.select("a")}
    local = {link for link in links if not link.startswith(("https://", "#"))}
    assert local | {f"{name}.html"} == {path.name for path in reports.glob("*.html")}
