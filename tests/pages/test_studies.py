"""A reader's own notebooks: `new`, `build FILE.ipynb`, their claims and the index."""

import shlex
from pathlib import Path

import nbformat
import pytest

from page_reader import DOES_NOT_HOLD, Page
from samples import bench

ODD = 'it\'s "[a]" {b}.md'


@pytest.fixture(autouse=True)
def results(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(f"work/{ODD}", bench({"pp8": 50, "tg8": 10}))
    write("work/slower.md", bench({"pp8": 50, "tg8": 5}))
    write("faster.md", bench({"pp8": 90, "tg8": 20}))


@pytest.mark.slow
def test_a_study_from_its_start_to_its_verdicts(labbook_command):
    assert labbook_command("new", "work/*mine*", f"work/{ODD}", "work/slower.md").status == 0
    Path("work").rename("moved")
    failed = labbook_command("build", "moved/*mine*.ipynb", "--fail-on-claim")
    assert (failed.status, "does not hold (slower): The change is faster." in failed.err) == (1, True)
    page = Page(Path("reports/*mine*.html"))
    assert (page.html.h1.get_text(), len(page.figures), page.stray_output) == ("*mine*", 1, [])
    assert [(c["verdict"], round(c["speedup"], 3)) for c in page.claims] == [(DOES_NOT_HOLD, 0.707)] * 2
    assert "prompt (t/s)" in page.figures[0]["alt"]
    assert set(page.claims[0]) == {"claim", "setup", "verdict", "speedup", "reason"}

    assert labbook_command("export", "reports/*mine*.ipynb", "--out", "again", "--fail-on-claim").status == 1
    assert Page(Path("again/*mine*.html")).claims == page.claims
    paths = "paths=moved/slower.md,faster.md"  # from here, and not from the notebook's folder
    assert labbook_command("build", "moved/*mine*.ipynb", "-p", paths, "--fail-on-claim").status == 0

    assert "compares nothing" in labbook_command("new", "alone", "faster.md").err
    assert labbook_command("build", "alone.ipynb").status == 0
    alone, index = Page(Path("reports/alone.html")), Page(Path("reports/index.html"))
    assert (alone.claims, len(alone.figures), alone.stray_output) == ([], 1, [])
    assert [item.get_text() for item in index.html.select(".contents li")] == [
        "*mine* Claims: holds (2).",
        "alone",
    ]
    assert Page(page.path).html.select_one("nav a[href='alone.html']")


@pytest.mark.slow
@pytest.mark.parametrize("files", [["old.md"], ["old.md", "new.md"]], ids=["a run", "a comparison"])
def test_a_sweep_of_depths_is_drawn_along_the_depth(labbook_command, write, files):
    for number, name in enumerate(files):
        write(name, bench({"tg8": 10 + number, "tg8 @ d512": 8, "tg8 @ d1024": 6}))
    assert [labbook_command("new", "deep", *files).status, labbook_command("build", "deep").status] == [0, 0]
    page = Page(Path("reports/deep.html"))
    assert "Across: depth" in page.figures[0]["alt"]
    assert (page.stray_output, "Say " in page.text) == ([], False)


@pytest.mark.slow
def test_several_comparisons_have_their_claims_stated_once_at_the_top(labbook_command):
    assert labbook_command("new", "two", "work/slower.md", "faster.md").status == 0
    notebook = nbformat.read("two.ipynb", as_version=4)
    second = 'back = load_comparison(paths[::-1])\njudge(back, Claim("Undoing it gains.", back.rows))'
    notebook.cells.append(nbformat.v4.new_code_cell(second))
    nbformat.write(notebook, "two.ipynb")
    assert labbook_command("build", "two.ipynb").status == 0
    assert [item.get_text() for item in Page(Path("reports/two.html")).html.select(".glance li")] == [
        "The change is faster. Holds.",
        "The change makes nothing slower. Holds.",
        "Undoing it gains. Does not hold.",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["new", "mine", "faster.md"], "mine.ipynb exists already"),
        (["new", "other", "missing.md"], "Cannot read missing.md"),
        (["new", "other", "-"], "files that it can read again"),
        (["build", "mine.ipynb", "--out", "."], "would overwrite mine.ipynb"),
        (["build", "start", "--out", "copies"], "would overwrite copies/0_start.ipynb"),
        (["build", "mine.ipynb", "--out", "work"], "would overwrite work/mine.json"),
        (["build", "work/none.ipynb"], "no file work/none.ipynb"),
        (["build", "broken.ipynb"], "is not a notebook"),
    ],
)
def test_nothing_of_the_readers_is_lost(labbook_command, write, arguments, cause):
    for name in ("mine.ipynb", "copies/0_start.ipynb"):
        write(name, nbformat.writes(nbformat.v4.new_notebook()))
    write("work/mine.json", "[1]")
    write("broken.ipynb", "text")
    files = {file: file.read_bytes() for file in Path().rglob("*.*")}
    done = labbook_command(*arguments)
    assert (done.status, cause in done.err) == (2, True)
    assert {file: file.read_bytes() for file in Path().rglob("*.*")} == files


@pytest.mark.slow
@pytest.mark.parametrize(
    "credit", [[], ["--url", "https://example.org/1", "--author", "A"]], ids=["own", "post"]
)
def test_a_new_study_keeps_the_unit_and_the_baseline_that_it_asked_for(labbook_command, write, credit):
    write("bare.md", "| test | v0.3.1 | master |\n| tg8 | 10.0 | 20.0 |\n")
    refused = labbook_command("new", "study", "bare.md", "--baseline", "v0.3.1", *credit)
    in_seconds = shlex.split(refused.err.splitlines()[-1])[1:]
    assert (refused.status, labbook_command(*in_seconds).status) == (2, 0)
    assert labbook_command("build", "study.ipynb").status == 0
    assert {claim["speedup"] for claim in Page(Path("reports/study.html")).claims} == {0.5}
