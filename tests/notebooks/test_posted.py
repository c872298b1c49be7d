"""A full build on the posted figures gives the known values and verdicts."""

import pytest

from labbook.reports.build import build_reports
from labbook.reports.catalogue import all_notebooks, page_name
from labbook.workbook import CANNOT_TELL, DOES_NOT_HOLD, HOLDS
from pages import Page
from samples import CHROMIUM

EXPECTED = {
    "index": ([], ["1.4 % faster", "+0.8 % to +12.0 %", "4.9 times", "+4.5 % to +30.6 %", "2.3 times"]),
    "1_pr3710_softmax": (
        [CANNOT_TELL, HOLDS],
        [
            "generation 1.014",
            "8 of 9 rows gain",
            "−2.7 % to +0.1 %",
            "0.9943 and 0.9995",
            "|t| = 13.6",
            "From B = 1 to 2, the total changes by −24.1 %",
            "0 % of the steps (B = 4 and 8)",
        ],
    ),
    "2_pr19025_running_softmax": (
        [HOLDS, CANNOT_TELL, CANNOT_TELL, DOES_NOT_HOLD],
        [
            "Gen4, prompt, +2.2 %",
            "Gen4, generation, +12.0 %",
            "Gen5, prompt, +2.1 %",
            "Gen5, generation, +0.8 %",
        ],
    ),
    "3_pr12627_split_k": (
        [HOLDS, HOLDS],
        [
            "4.914",
            "8 workgroups become 88",
            "3 of 6 exceed it",
            "a loss (ratios of 0.919, 0.852 and 0.757)",
            "a gain (1.037, 1.053 and 1.109)",
            "+13.0 %, +24.6 % and +44.4 %; the model shows +12.8 %",
        ],
    ),
    "4_pr17103_masked_blocks": (
        [HOLDS, HOLDS],
        [
            "1.138 to 1.306 (prompt)",
            "1.045 to 1.099 (generation)",
            "50 % at B = 2 and 75 % at B = 4",
        ],
    ),
    "5_pr13496_vector_kernel": (
        [HOLDS],
        [
            "generation 1.797",
            "B = 4, 5, 6, 7 and 8 is lower",
            "At B=8 the prompt is 5.6 % slower",
            "changes by −2.0 %",
            "2056 blocks in the tiled kernel and 264",
            "At B = 2 and 3 both sides",
        ],
    ),
    "6_compare": ([], ["skip-on against skip-off (rows: 6 faster)", "21.7 % faster", "0 of 6 verdicts"]),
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
    page, (verdicts, phrases) = Page(reports / f"{name}.html"), EXPECTED[name]
    assert page.verdicts == verdicts
    assert page.lacks(*phrases) == []


@pytest.mark.parametrize("name", [name for name in EXPECTED if "_pr" in name])
def test_a_live_and_a_recorded_measurement_stand_beside_the_source(reports, name):
    phrases = [
        "Numba, in kernels/cpu",
        "Triton, in kernels/gpu",
        "--device cpu --repetitions 9",
        "--device gpu",
    ]
    assert Page(reports / f"{name}.html").lacks(*phrases) == []


@each_page
def test_page_is_whole_and_self_contained(reports, name):
    page = Page(reports / f"{name}.html")
    assert page.stray_output == []
    assert page.figures
    assert all(len(image["alt"]) > 30 and image["src"].startswith("data:") for image in page.figures)
    assert page.html.select("script, iframe, link:not([href^='data:'])") == []
    assert page.html.select("h2")[-1].get_text() == "Inputs, parameters and versions"


@pytest.mark.browser
def test_pages_in_a_browser_at_phone_width(reports):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=CHROMIUM).new_page(
            viewport={"width": 360, "height": 740}
        )
        requests, faults = [], []
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", lambda message: faults.append(message.text))
        tab.on("pageerror", faults.append)
        for name in EXPECTED:
            tab.goto((reports / f"{name}.html").as_uri())
            tab.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
            assert tab.evaluate("document.documentElement.scrollWidth") <= 360, name
            assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)"), name
            anchors = "[...document.querySelectorAll('a[href^=\"#\"]')]"
            assert tab.evaluate(
                f"{anchors}.every(a => !a.hash || document.getElementById(a.hash.slice(1)))"
            ), name
    assert faults == []
    assert [url for url in requests if not url.startswith("data:")] == [
        (reports / f"{name}.html").as_uri() for name in EXPECTED
    ]


@each_page
def test_page_links_to_all_others_and_to_nothing_missing(reports, name):
    links = {link["href"] for link in Page(reports / f"{name}.html").html.select("a")}
    local = {link for link in links if not link.startswith(("https://", "#"))}
    assert local | {f"{name}.html"} == {path.name for path in reports.glob("*.html")}
