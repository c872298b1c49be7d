"""`build`, `export` and `lab`, on a workbook of tiny notebooks."""

import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import papermill
import psutil
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from labbook.pages import catalogue, lab
from labbook.pages.formulas import FormulaRenderer

CODE = {
    "0_start": "print(repr(label), repr(size), repr(live))",
    "1_pr1_broken": "1 / size",
    "2_pr2_leaves": "raise SystemExit(0)",
}


@pytest.fixture(autouse=True)
def notebooks(tmp_path, monkeypatch):
    folder = tmp_path / "notebooks"
    folder.mkdir()
    for name, code in CODE.items():
        cells = [
            new_markdown_cell(f"# {name}\n[start](0_start.ipynb), [broken](1_pr1_broken.ipynb)"),
            new_code_cell('label = "a=b"\nsize = 1\nlive = True', metadata={"tags": ["parameters"]}),
            new_code_cell(code),
            new_code_cell("'the end'"),
        ]
        notebook = new_notebook(cells=cells, metadata={"language_info": {"name": "python"}})
        nbformat.write(notebook, folder / f"{name}.ipynb")
    monkeypatch.setattr(catalogue, "NOTEBOOKS", folder)
    return folder


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_failure_is_named_and_gets_no_page(labbook_command, tmp_path):
    out = tmp_path / "{ü}"
    result = labbook_command("build", "-p", "size=0", "-p", "label=1234e56", "-p", "live=false", "--out", out)
    assert result.status == 1
    assert "1_pr1_broken failed in cell [3], `1 / size`:\nZeroDivisionError" in result.err
    assert "2_pr2_leaves" in result.err.splitlines()[-2]
    assert [page.name for page in out.glob("*.html")] == ["index.html"]
    page = BeautifulSoup((out / "index.html").read_text(encoding="utf-8"), "html.parser")
    assert page.select_one("pre.output").get_text() == "'1234e56' 0 False\n"
    assert {link["href"] for link in page.select("a[href]")} == {"#", "#content", "index.html"}


def test_a_finished_page_can_be_read_while_the_next_is_built(labbook_command, notebooks, tmp_path):
    out = tmp_path / "out"
    check = f"assert 'llama-labbook' in open({str(out / 'index.html')!r}, encoding='utf-8').read()"
    nbformat.write(new_notebook(cells=[new_code_cell(check)]), notebooks / "3_later.ipynb")
    assert labbook_command("build", "start", "later", "--out", out).status == 0
    assert 'href="3_later.html"' in (out / "index.html").read_text(encoding="utf-8")


def test_export_makes_the_same_page(labbook_command, tmp_path):
    assert labbook_command("build", "start", "--out", tmp_path / "a").status == 0
    assert labbook_command("export", tmp_path / "a" / "0_start.ipynb", "--out", tmp_path / "b").status == 0
    assert (tmp_path / "a" / "index.html").read_bytes() == (tmp_path / "b" / "index.html").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["pr3"], "'pr3' is no notebook. Choose from 0_start"),
        (["0_start.ipynb"], "There is no file 0_start.ipynb"),
        (["-p", "sise=2"], "'sise' is no parameter of these notebooks. Choose from label, size, live"),
        (["--jobs", "2"], "Add -p live=false"),
        (["-p", "size"], "KEY=VALUE"),
        (["-p", "size=big"], "size must be a number"),
        (["-p", "size=1", "-p", "size=2"], "twice"),
    ],
)
def test_bad_arguments_are_refused_before_anything_runs(labbook_command, tmp_path, arguments, cause):
    result = labbook_command("build", *arguments, "--out", tmp_path / "out")
    assert (result.status, (tmp_path / "out").exists()) == (2, False)
    assert cause in result.err


def test_export_refuses_what_was_not_run(labbook_command, notebooks, write, tmp_path):
    for path, cause in [
        (notebooks / "0_start.ipynb", "was not run"),
        (write("a.ipynb", "[1]"), "not a notebook"),
    ]:
        result = labbook_command("export", path, "--out", tmp_path / "out")
        assert (result.status, cause in result.err) == (2, True)


def test_lab_copies_without_overwriting(write):
    mine = write("mine/0_start.ipynb", "my changes")
    assert len(list(lab.editable_notebooks(mine.parent).iterdir())) == len(CODE)
    assert mine.read_text() == "my changes"


def test_a_failed_run_keeps_the_last_good_page(labbook_command, tmp_path):
    out = tmp_path / "out"
    assert labbook_command("build", "broken", "--out", out).status == 0
    good = contents(out)
    failed = labbook_command("build", "broken", "-p", "size=0", "--out", out)
    assert (failed.status, "last good run" in failed.err) == (1, True)
    assert contents(out).items() >= good.items()
    assert b"ZeroDivisionError" in contents(out)["1_pr1_broken.failed.ipynb"]
    assert labbook_command("build", "broken", "--out", out).status == 0
    assert contents(out).keys() == good.keys()


@pytest.mark.parametrize("name", ["index.html", "index.json", "0_start.ipynb"])
def test_a_users_own_file_is_never_replaced(labbook_command, write, name):
    mine = write(f"docs/{name}", '{"claims": ["mine"]}')
    result = labbook_command("build", "start", "--out", mine.parent)
    assert (result.status, str(mine) in result.err) == (2, True)
    assert contents(mine.parent) == {name: b'{"claims": ["mine"]}'}


def test_export_and_other_pages_leave_a_users_index_alone(labbook_command, write, tmp_path):
    mine = write("docs/index.html", "<h1>Mine</h1>")
    assert labbook_command("build", "start", "--out", tmp_path / "a").status == 0
    assert labbook_command("export", tmp_path / "a" / "0_start.ipynb", "--out", mine.parent).status == 2
    assert labbook_command("build", "broken", "--out", mine.parent).status == 0
    assert mine.read_text() == "<h1>Mine</h1>"


def edit(path, code):
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(new_code_cell(code))
    nbformat.write(notebook, path)


def test_a_long_name_of_the_temporary_folder(labbook_command, tmp_path, monkeypatch):
    (tmp_path / ("x" * 110)).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / ("x" * 110)))
    assert labbook_command("build", "start", "--out", tmp_path / "out").status == 0


def test_an_executed_copy_is_replaced_until_somebody_edits_it(labbook_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [labbook_command("build", "start", "--out", ".").status for _ in range(2)] == [0, 0]
    edit("0_start.ipynb", "'an hour of work'")
    assert labbook_command("build", "start", "--out", ".").status == 2
    assert "an hour of work" in Path("0_start.ipynb").read_text()


def test_a_users_own_papermill_run_is_never_replaced(labbook_command, notebooks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()
    papermill.execute_notebook(notebooks / "0_start.ipynb", "out/0_start.ipynb", kernel_name="python3")
    assert labbook_command("export", "out/0_start.ipynb", "--out", "out").status == 0
    assert labbook_command("build", "start", "--out", "out").status == 2


def test_two_notebooks_of_one_name_never_share_a_page(labbook_command, notebooks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for machine in ("m2", "rtx"):
        Path(machine).mkdir()
        Path(machine, "study.ipynb").write_bytes((notebooks / "0_start.ipynb").read_bytes())
    statuses = [labbook_command("build", f"{machine}/study.ipynb").status for machine in ("m2", "rtx", "m2")]
    assert statuses == [0, 2, 0]


def test_a_report_replaces_no_page_of_the_users_own(labbook_command, write):
    mine = write("mine.html", "<h1>Mine</h1>")
    results = write("t.md", "| test | old t/s | new t/s |\n| tg8 | 1 | 2 |\n")
    assert labbook_command("compare", results, "--html", mine).status == 2
    assert mine.read_text() == "<h1>Mine</h1>"


def test_in_a_folder_from_lab_the_copies_are_built(labbook_command, tmp_path, monkeypatch):
    monkeypatch.chdir(lab.editable_notebooks(tmp_path / "mine"))
    assert {notebook.parent for notebook in catalogue.choose([])} == {Path.cwd()}
    edit("0_start.ipynb", "print(6 * 7 * 1001)")
    assert labbook_command("build", "start").status == 0
    assert "42042" in Path("reports/index.html").read_text(encoding="utf-8")


def test_a_full_disk_loses_nothing_and_blocks_no_retry(labbook_command, tmp_path, monkeypatch):
    out, study = tmp_path / "out", tmp_path / "out" / "study"
    assert labbook_command("build", "start", "--out", out).status == 0
    good, write_bytes = contents(out), Path.write_bytes

    def fill_up(path, data):
        write_bytes(path, b"" if "ipynb" in path.name else data)
        if "ipynb" in path.name:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full_disk:
        full_disk.setattr(Path, "write_bytes", fill_up)
        assert labbook_command("build", "start", "-p", "size=2", "--out", out).status == 2
        assert labbook_command("new", study).status == 2
    assert contents(out) == good
    assert labbook_command("new", study).status == 0


def test_a_failed_assert_is_quoted(labbook_command, notebooks, tmp_path):
    edit(notebooks / "0_start.ipynb", "if size:\n    assert size == 2")
    assert (
        "AssertionError: assert size == 2" in labbook_command("build", "start", "--out", tmp_path / "o").err
    )


def test_a_readers_own_notebook_looks_as_in_jupyter(labbook_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = [
        new_markdown_cell("[Down](#A-Heading,-too) $a < b^2$, `$c$` and $\\left($\n\n$$\\frac{1}{2}$$"),
        new_code_cell("1 / 0", metadata={"tags": ["skip-execution"]}),
        new_markdown_cell("### A Heading, too"),
    ]
    nbformat.write(new_notebook(cells=cells), "mine.ipynb")
    assert labbook_command("build", "mine").status == 0
    page = BeautifulSoup(Path("reports/mine.html").read_text(encoding="utf-8"), "html.parser").main
    assert [(math["display"], math.get_text()) for math in page("math")] == [
        ("inline", "a<b2"),
        ("block", "12"),
    ]
    assert "$c$ and $\\left($" in page.get_text()
    assert page.a["href"] == f"#{page.h3['id']}"


def test_notebooks_that_run_at_once_keep_their_folders(labbook_command, write, tmp_path):
    """Each waits for the other, so they cannot have run one after another."""
    code = """import pathlib, time
pathlib.Path("started").touch()
for _ in range(600):
    if len(list(pathlib.Path("..").glob("*/started"))) == 2:
        break
    time.sleep(0.1)
else:
    raise TimeoutError"""
    notebook = nbformat.writes(new_notebook(cells=[new_code_cell(code)]))
    files = [write(f"{name}/{name}.ipynb", notebook) for name in "ab"]
    assert labbook_command("build", *files, "--jobs", 2, "--out", tmp_path / "out").status == 0
    assert 'href="b.html"' in (tmp_path / "out" / "a.html").read_text(encoding="utf-8")


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_ends_all_notebooks_and_starts_no_more(write, tmp_path):
    code = "import os, time\nopen(f'{os.getpid()}.pid', 'w').close()\ntime.sleep(600)"
    files = [
        write(f"{name}.ipynb", nbformat.writes(new_notebook(cells=[new_code_cell(code)]))) for name in "abc"
    ]
    main = "import signal, labbook.cli; signal.signal(2, signal.default_int_handler); labbook.cli.main()"
    command = [sys.executable, "-c", main, "build", *files, "--jobs=2", "--out", tmp_path / "out"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as build:
        while len(list(tmp_path.glob("*.pid"))) < 2 and build.poll() is None:
            time.sleep(0.1)
        build.send_signal(signal.SIGINT)
        assert b"Traceback" not in build.communicate(timeout=60)[1]
    assert [psutil.pid_exists(int(file.stem)) for file in tmp_path.glob("*.pid")] == [False, False]


@pytest.mark.parametrize(
    ("latex", "shown"),
    [(r"\begin{aligned}a&=b\\c&=d\end{aligned}", "<mtable"), (r"\text{a<b & c>d}", "a&lt;b &amp; c&gt;d")],
)
def test_a_formula_is_drawn_or_stays_as_typed(latex, shown):
    assert shown in FormulaRenderer().block_math(latex)
