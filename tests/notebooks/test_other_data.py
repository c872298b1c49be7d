"""Each notebook under plain papermill, from another folder, on figures that contradict the post."""

import re

import papermill
import pytest

from labbook.reports.catalogue import choose
from labbook.reports.pages import export_pages
from labbook.workbook import CANNOT_TELL, DOES_NOT_HOLD, HOLDS
from pages import Page
from samples import PUBLISHED, batched, bench, ops, timings

BEFORE = batched({1: 50, 3: 100, 6: 150, 12: 200, 24: 220})
SLOWER = batched({1: 45, 3: 80, 6: 120, 12: 140, 32: 230})
POSTED_ONLY = ["Posted upstream", "posted upstream", "The post ran", "#13493, merged", "zigzag", "504 GB/s"]


def split_k(times, flash):
    tables = [bench({"tg2048": speed, "tg8192": speed - 10}, fa=fa) for fa, speed in [(0, 80), (1, flash)]]
    return ops(dict(zip([1024, 8192], times, strict=True))) + "".join(tables)


CASES = {
    "pr3710": (
        [BEFORE + bench({"tg64": 40})],
        [SLOWER + bench({"tg64": 30})],
        [DOES_NOT_HOLD, DOES_NOT_HOLD],
        ["No. Batched generation is 20.3 % slower", "0 of 4 rows gain", "no dip", "Without a partner"],
    ),
    "pr19025": (
        [timings(100, 20), timings(200, 30), timings(300, 40)],
        [timings(90, 15), timings(200, 27), timings(240, 40)],
        [HOLDS, DOES_NOT_HOLD, CANNOT_TELL, DOES_NOT_HOLD],
        ["Not in these runs", "0 of 6 figures rise", "rig0, generation: 16.67 ms more"],
    ),
    "pr12627": (
        [split_k([10, 80], flash=90)],
        [split_k([20, 160], flash=70)],
        [HOLDS, DOES_NOT_HOLD],
        ["Attention alone is 50.0 % slower", "was a gain", "is a loss", "make 4 workgroups", "set cores"],
    ),
    "pr17103": (
        [BEFORE],
        [SLOWER],
        [DOES_NOT_HOLD, DOES_NOT_HOLD],
        ["−30.0 % to −10.0 % in generation speed", "from 0.900 to 0.700 (generation)"],
    ),
    "pr13496": (
        [BEFORE],
        [SLOWER],
        [DOES_NOT_HOLD],
        ["generation is 25.2 % slower", "at B = 6 and 12", "16.7 t/s before and 11.7 t/s after"],
    ),
}


@pytest.fixture
def run(write, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "0")  # Numba cannot even be imported: live=false must not try

    def run(name, before, after):
        paths = {
            side: ",".join(write(f"rig{n}-{side}.txt", text).name for n, text in enumerate(texts))
            for side, texts in [("before", before), ("after", after)]
        }
        parameters = paths | {"title": "<My> run", "live": "false"}
        copy = tmp_path / "run.ipynb"
        papermill.execute_notebook(choose([name])[0], copy, parameters, cwd=tmp_path, progress_bar=False)
        return Page(export_pages([copy], tmp_path)[0])

    return run


@pytest.mark.parametrize("name", CASES)
def test_the_page_follows_its_data(run, name):
    before, after, verdicts, phrases = CASES[name]
    page = run(name, before, after)
    assert page.verdicts == verdicts
    assert page.lacks(*phrases) == []
    assert page.lacks(*POSTED_ONLY) == POSTED_ONLY
    assert "as this page was made" not in page.text
    assert page.stray_output == []
    assert not re.search(r"\b(nan|inf|None)\b", page.text)
    assert page.html.h1.get_text() == "<My> run"


def test_folders_with_several_machines_keep_them_apart(write, tmp_path):
    master, change = ((PUBLISHED / "pr-13496" / name).read_bytes() for name in ("master.txt", "pr.txt"))
    for name, content in {"old/a": master, "new/a": change, "old/b": change, "new/b": master}.items():
        write(name, content)
    copy, parameters = tmp_path / "run.ipynb", {"before": "old", "after": "new", "live": False}
    papermill.execute_notebook(choose(["pr13496"])[0], copy, parameters, cwd=tmp_path, progress_bar=False)
    page = Page(export_pages([copy], tmp_path)[0])
    assert page.lacks("changes by −2.0 %", "changes by +2.0 %", "a−0.8 %+79.7 %", "b+0.8 %−44.3 %") == []


def test_the_start_page_takes_another_threshold(tmp_path):
    copy = tmp_path / "run.ipynb"
    papermill.execute_notebook(choose(["start"])[0], copy, {"threshold": 15}, progress_bar=False)
    assert Page(export_pages([copy], tmp_path)[0]).lacks("within 15 %", "1.099same*") == []


@pytest.mark.parametrize(
    ("name", "wrong", "needed"),
    [("pr12627", BEFORE, "test-backend-ops"), ("pr13496", timings(5, 5), "llama-batched-bench")],
    ids=["pr12627", "pr13496"],
)
def test_files_of_the_wrong_tool_stop_it_early(run, name, wrong, needed):
    with pytest.raises(papermill.PapermillExecutionError, match=f"This notebook needs .*{needed}") as error:
        run(name, [wrong], [wrong])
    assert error.value.exec_count == 3  # after the parameters, as written and as injected
