"""A full build on the posted figures gives the known values and verdicts."""

import pytest

from browsing import check_accessibility, check_paper, check_phone
from labbook.pages.build import build_reports
from labbook.pages.catalogue import all_notebooks
from labbook.pages.ownership import page_name
from page_reader import CANNOT_TELL, DOES_NOT_HOLD, HOLDS, Page

EXPECTED = {  # each claim's set-up, verdict and mean speedup
    "index": [],
    "1_pr3710_softmax": [("posted", CANNOT_TELL, 1.013), ("posted", HOLDS, 0.998)],
    "2_pr19025_running_softmax": [
        ("any", HOLDS, None),
        *[("Gen4", CANNOT_TELL, 1.070), ("Gen5", CANNOT_TELL, 1.014)],
        *[("Gen4", CANNOT_TELL, None), ("Gen5", CANNOT_TELL, None)],
        *[("our CPU kernel", DOES_NOT_HOLD, None), ("our GPU kernel", DOES_NOT_HOLD, None)],
    ],
    "3_pr12627_split_k": [("posted", HOLDS, None), ("posted", HOLDS, 4.914), ("posted", HOLDS, 1.271)],
    "4_pr17103_masked_blocks": [("posted", HOLDS, 1.217), ("posted", HOLDS, 1.067), ("posted", HOLDS, None)],
    "5_pr13496_vector_kernel": [("posted", HOLDS, 1.952)],
    "6_compare": [("skip-on", HOLDS, 1.140), ("skip-on", HOLDS, 1.140)],
    "7_explore": [],
    "8_history": [],
    "9_sweep": [],
}
each_page = pytest.mark.parametrize("name", EXPECTED)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    out = tmp_path_factory.mktemp("reports")
    pages, failures = build_reports([], [], out)
    assert failures == []
    assert [page.name for page in pages] == [page_name(notebook) for notebook in all_notebooks()]
    return out


@each_page
def test_values_and_verdicts(reports, name):
    page = Page(reports / f"{name}.html")
    found = [(c["setup"], c["verdict"], c["speedup"] and round(c["speedup"], 3)) for c in page.claims]
    assert found == EXPECTED[name]
    assert page.verdicts == [verdict for _, verdict, _ in found]


@pytest.mark.parametrize("name", [name for name in EXPECTED if "_pr" in name])
def test_a_live_and_a_recorded_measurement_stand_beside_the_source(reports, name):
    phrases = [
        "Numba, in kernels/cpu",
        "Triton, in kernels/gpu",
        "--device cpu --repetitions 9",
        "--device gpu",
        "Posted upstream in #",
        "Derived from figures posted upstream in #",
        "Measured by us, with our own kernels. CPU: as this notebook ran",
    ]
    assert Page(reports / f"{name}.html").lacks(*phrases) == []


@each_page
def test_page_is_whole_and_self_contained(reports, name):
    page = Page(reports / f"{name}.html")
    assert page.stray_output == []
    assert page.lacks("no rows for this figure", "Run All Cells") == [
        "no rows for this figure",
        "Run All Cells",
    ]
    assert page.figures
    assert all(figure.figcaption.a for figure in page.html.select("figure"))
    assert "cores = 0" not in page.text
    assert all(len(image["alt"]) > 30 and image["src"].startswith("data:") for image in page.figures)
    assert page.html.select("script[src], main script, iframe, link:not([href^='data:'])") == []
    assert page.html.select("h2")[-1].get_text() == "Inputs, parameters and versions"


@pytest.mark.browser
@each_page
def test_page_on_a_phone_in_the_dark_and_on_paper(reports, name, browser):
    with browser.visit(reports / f"{name}.html") as tab:
        check_phone(tab)
        check_accessibility(tab)
        check_paper(tab)


@each_page
def test_page_links_to_all_others_and_to_nothing_missing(reports, name):
    links = {link["href"] for link in Page(reports / f"{name}.html").html.select("a")}
    local = {link for link in links if not link.startswith(("https://", "#"))}
    assert local | {f"{name}.html"} == {path.name for path in reports.glob("*.html")}
