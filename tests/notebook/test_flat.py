"""A DataFrame as a flat table."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchdata.show import html
from labbook.notebook.flat import flat_table

ROWS = pd.DataFrame(
    {"setup": "a", "B": [1, 1, 2], "low": np.nan, "speedup": [1.25, 1.5, np.nan], "verdict": "faster"},
    index=[7, 8, 9],
)


def cells_of(frame):
    table = flat_table(frame)
    return [table.headers, *table.body]


def test_row_numbers_are_left_out_and_constant_settings_go_into_a_note():
    assert cells_of(ROWS) == [
        ["B", "speedup", "verdict"],
        ["1", "1.25", "faster"],
        ["1", "1.50", "faster"],
        ["2", "", "faster"],
    ]
    assert flat_table(ROWS).notes == ["All rows: setup=a, low=empty."]


def test_one_row_or_few_columns_keep_them_all():
    assert flat_table(ROWS[:1]).headers == list(ROWS)
    assert flat_table(ROWS[["setup", "B"]]).headers == ["setup", "B"]


def test_counts_stay_in_the_table_even_if_they_are_all_alike():
    counts = pd.DataFrame({"phase": ["prompt", "generation"], "fa": 1, "faster": 7, "slower": 0, "same": 3})
    assert flat_table(counts).headers == ["phase", "faster", "slower", "same"]


def test_a_nameless_index_stays_where_it_is_all_that_names_the_rows():
    speeds = pd.DataFrame({"t/s": {512: 50, 1024: 34}})
    assert cells_of(speeds) == [["index", "t/s"], ["512", "50"], ["1024", "34"]]
    stacked = pd.concat(dict.fromkeys([512, 1024], speeds.reset_index(drop=True)))
    assert cells_of(stacked)[1:] == [["512", "50"], ["512", "34"], ["1024", "50"], ["1024", "34"]]


def test_a_long_frame_says_what_is_cut_and_its_note_is_true_of_all_rows():
    table = flat_table(ROWS, max_rows=2)
    assert (table.title, len(table.body)) == ("The first 2 of 3 rows", 2)
    assert "B" in table.headers


def test_levels_become_one_header_row_and_labels_on_every_row():
    rows = pd.DataFrame({"hsk": 64, "kv": [1, 2, 1], "side": "old", "depth": [0, 0, 512], "t": [5, 6, 7]})
    assert cells_of(rows.pivot_table("t", ["hsk", "kv"], ["side", "depth"])) == [
        ["hsk", "kv", "old, depth 0", "old, depth 512"],
        ["64", "1", "5", "7"],
        ["64", "2", "6", ""],
    ]


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (pd.DataFrame({"x": {"<b>": [1, 2]}}), [["index", "x"], ["<b>", "[1, 2]"]]),
        (pd.DataFrame({"x": [1]}).set_index("x", drop=False), [["x", "x"], ["1", "1"]]),
        (pd.DataFrame({"x": pd.array([None, 0.5], "Float64")}), [["x"], [""], ["0.5"]]),
        (pd.DataFrame({"x": []}), [["x"]]),
        (pd.DataFrame(), [[]]),
    ],
    ids=["a list", "a repeated name", "NA", "no rows", "nothing"],
)
def test_odd_frames(frame, expected):
    assert cells_of(frame) == expected
    assert "<b>" not in html.table(flat_table(frame))


@given(st.lists(st.floats(0.001, 1e9) | st.just(np.nan), min_size=1, max_size=80))
def test_each_number_stays_in_its_row(numbers):
    shown = [float(cell or "nan") for [cell] in flat_table(pd.DataFrame({"x": numbers})).body]
    np.testing.assert_allclose(shown, numbers, rtol=1e-3)
