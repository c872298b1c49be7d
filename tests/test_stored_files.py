"""What earlier releases stored still opens whole."""

import csv
import json

import pytest

import labbook
from benchdata.problems import Kind
from benchdata.table import to_records
from page_reader import HOLDS, Page
from samples import INPUTS, kinds

RELEASE = INPUTS / "release-1"
LATER = INPUTS / "release-677fc57"
LATEST = INPUTS / "release-969e89c"


@pytest.mark.parametrize("name", ["read.json", "saved-run.json", "bench.json"])
def test_every_saved_value_is_read_back(name):
    saved = json.loads((RELEASE / name).read_text(encoding="utf-8"))
    for old, new in zip(saved, to_records(labbook.read(RELEASE / name)), strict=True):
        stated = {column: value for column, value in old.items() if value is not None}
        assert {column: new[column] for column in stated} == stated


def test_the_saved_csv_holds_what_the_saved_json_holds():
    with (RELEASE / "read.csv").open(encoding="utf-8") as file:
        columns = next(csv.reader(file))
    from_csv, from_json = (labbook.read(RELEASE / name)[columns] for name in ("read.csv", "read.json"))
    assert to_records(from_csv) == to_records(from_json)


@pytest.mark.parametrize("paths", [["run"], ["run/before", "run/after"], ["saved-run.json"]])
def test_a_run_keeps_its_confirmed_verdicts(paths):
    rows = labbook.compare(*(RELEASE / path for path in paths)).rows
    assert list(rows["speedup"].round(3)) == [1.687, 1.266]
    assert list(rows["confirmed"]) == [True, True]


def test_a_run_of_two_builds_keeps_its_commits():
    comparison = labbook.compare(LATER / "run")
    assert list(comparison.rows["speedup"].round(3)) == [1.994]
    assert comparison.rows["confirmed"].all()
    assert "slow at 3f45af788" in comparison.about[0]


def test_a_checked_run_keeps_its_ranges_and_says_what_its_check_covered():
    comparison = labbook.compare(LATEST / "run")
    assert comparison.rows[["speedup", "low", "high"]].round(3).to_numpy().tolist() == [
        [1.416, 1.252, 1.6],
        [1.26, 1.017, 1.561],
    ]
    assert (comparison.output, comparison.gate().passes) == ("matches", True)
    assert comparison.about[-1].endswith("only 1,024 tokens, as one sequence.")


def test_a_study_still_builds(labbook_command, tmp_path):
    assert labbook_command("build", LATER / "study.ipynb", "--out", tmp_path).status == 0
    assert Page(tmp_path / "study.html").verdicts == [HOLDS, HOLDS]


@pytest.mark.parametrize("name", ["hand-made.csv", "hand-made.json"])
def test_a_hand_made_table_that_was_saved_as_llama_benchs_opens_and_pairs(write, name):
    saved = labbook.read(LATEST / name)
    assert (set(saved["tool"]), list(saved["value"]), kinds(saved)) == (
        {"llama-bench"},
        [400, 10],
        [Kind.NOT_READ],
    )
    today = write("today.md", "| test | t/s |\n| pp8 | 800 |\n| tg8 | 20 |\n")
    assert list(labbook.compare(saved, today).rows["speedup"]) == [2, 2]


def test_a_run_of_bare_figures_opens_with_the_unit_that_it_asks_for():
    with pytest.raises(labbook.InputError, match="--unit t/s"):
        labbook.compare(LATEST / "bare-run")
    [row] = labbook.compare(LATEST / "bare-run", unit="t/s").rows.itertuples()
    assert (round(row.speedup, 1), row.confirmed) == (2, True)
