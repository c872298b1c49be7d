"""A DataFrame as a flat table."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchdata.show import html
from benchdata.show.flat import flat_table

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
        (pd.DataFrame({"x": {"<b>": [1, 2]}}), [["name", "x"], ["<b>", "[1, 2]"]]),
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
