import pandas as pd
import pytest

import labbook
from benchdata.problems import Kind
from benchdata.reading import parse
from benchdata.table import select
from samples import PUBLISHED, batched, bench, kinds, ops

SIDES = {
    3710: ("master", "pr"),
    12627: ("before", "after"),
    13496: ("master", "pr"),
    17103: ("skip-off", "skip-on"),
}


@pytest.mark.parametrize(
    ("number", "wanted", "expected"),
    [
        (3710, {"phase": "generation"}, "1.0207 1.0037 1.0142 1.0016 1.0263 1.0154 1.0202 0.9960 1.0244"),
        (3710, {"phase": "prompt"}, "0.9888 0.9735 0.9963 0.9970 0.9987 0.9993 0.9884 0.9965 1.0007"),
        (12627, {"phase": "op"}, "4.414 4.426 5.522 5.437 6.461 3.714"),
        (12627, {"fa": 1}, "1.1281 1.2410 1.4656"),
        (12627, {"fa": 0}, "1.0003 1.0042 1.0005"),
        (13496, {"phase": "generation"}, "1.0058 1.1376 1.3934 2.2627 2.2974 2.3326 2.3828 2.3586"),
        (17103, {"phase": "prompt"}, "1.1378 1.2136 1.3059"),
        (17103, {"phase": "generation"}, "1.0453 1.0578 1.0987"),
    ],
)
def test_posted_speedups(number, wanted, expected):
    comparison = labbook.compare(*(PUBLISHED / f"pr-{number}" / f"{side}.txt" for side in SIDES[number]))
    rows = select(comparison.rows, **wanted)
    decimals = len(expected.split()[0]) - 2
    assert " ".join(f"{speedup:.{decimals}f}" for speedup in rows["speedup"]) == expected
    assert rows["low"].isna().all()
    assert not rows["confirmed"].any()


def test_sides_inside_a_merged_table():
    comparison = labbook.compare(PUBLISHED / "pr-3710" / "single-batch.txt")
    assert (comparison.baseline, set(comparison.rows["side"])) == ("master", {"PR"})
    assert list(comparison.rows["verdict"]) == ["same"] * 8


def test_the_baseline_is_found_by_its_name_not_its_place(write):
    rows = labbook.compare(write("a", "| test | PR t/s | master t/s |\n| tg8 | 30.00 | 20.00 |\n")).rows
    assert list(rows["speedup"]) == [1.5]


def test_two_columns_of_one_title_are_two_sides(write):
    comparison = labbook.compare(write("a", "| test | t/s | t/s |\n| tg8 | 30.00 | 15.00 |\n"))
    assert list(comparison.rows["speedup"]) == [0.5]
    assert kinds(comparison) == [Kind.NO_BASELINE]


def test_values_of_a_setting_as_sides():
    rows = labbook.compare(PUBLISHED / "pr-12627" / "before.txt", by="flash_attn").rows
    assert list(rows["speedup"].round(3)) == [0.919, 0.852, 0.757]


def test_rows_pair_by_settings_and_the_rest_is_listed(write):
    before, after = batched({1: 10, 2: 20, 4: 40}), batched({8: 99, 4: 80, 1: 30})
    comparison = labbook.compare(write("a", before), write("b", after))
    generation = select(comparison.rows, phase="generation")
    assert dict(zip(generation["B"], generation["speedup"], strict=True)) == {1: 3, 4: 2}
    assert set(zip(comparison.unpaired["side"], comparison.unpaired["B"], strict=True)) == {
        ("a", 2),
        ("b", 8),
    }


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (batched({1: 10}), batched({2: 10})),
        (bench({"pp8": 5}), bench({"pp16": 5})),
        (ops({512: 5}), ops({1024: 5})),
        (bench({"pp8": 5}), batched({1: 10}, pp=8)),
    ],
)
def test_different_work_never_pairs(write, before, after):
    with pytest.raises(labbook.InputError, match="No row of 'b' pairs with one of 'a'"):
        labbook.compare(write("a", before), write("b", after))


def test_a_setting_that_differs_throughout_is_named(write):
    comparison = labbook.compare(write("a", bench({"tg8": 5}, fa=0)), write("b", bench({"tg8": 10}, fa=1)))
    assert list(comparison.rows["speedup"]) == [2]
    assert kinds(comparison) == [Kind.SETTING_IGNORED]
    assert "fa (0 → 1)" in comparison.warnings[0]


def test_equal_rows_are_neither_averaged_nor_paired_by_position(write):
    before = bench({"pp8": 50, "tg8": 5}) + bench({"tg8": 6})
    comparison = labbook.compare(write("a", before), write("b", bench({"pp8": 50, "tg8": 5})))
    assert list(comparison.rows["phase"]) == ["prompt"]
    assert list(comparison.unpaired["value"]) == [5, 6, 5]


@pytest.mark.parametrize(
    ("after", "verdict", "confirmed"),
    [([20, 21, 22], "faster", True), ([20, 21], "faster", False), ([9, 11, 13], "unclear", False)],
)
def test_only_repeated_launches_confirm(after, verdict, confirmed):
    def side(values):
        return pd.DataFrame({"tool": "t", "phase": "prompt", "unit": "t/s", "value": values}).assign(
            launch=range(len(values))
        )

    row = labbook.compare(side([10, 11, 12.1]), side(after)).rows.iloc[0]
    assert (row["before"], row["verdict"], row["confirmed"]) == (pytest.approx(11), verdict, confirmed)


def test_files_of_one_name_are_told_apart_by_folder(write):
    comparison = labbook.compare(write("old/r.md", bench({"tg8": 5})), write("new/r.md", bench({"tg8": 5})))
    assert (comparison.baseline, list(comparison.rows["side"])) == ("old", ["new"])


@pytest.mark.parametrize(("builds", "points_to_it"), [(6, True), (3, False)])
def test_many_builds_point_to_the_history_notebook(builds, points_to_it):
    text = "".join(bench({"tg8": 10}) + f"\nbuild: abc{n:04} ({7000 + n})\n\n" for n in range(builds))
    assert any("build history" in w for w in labbook.compare(parse(text, "a")).warnings) == points_to_it
