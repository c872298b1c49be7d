"""The one table that every source yields, with a row per measurement; and when two rows measured the same.

A column's name says what it is. `COLUMNS` are always there, `EXTRAS` where the rows have something
to put in them, and names that start with `info_` hold a row's other figures. Every other column is
a setting. Rows with the same tool, phase, unit and settings measured the same thing. In that, a hand-made
row counts as one of the tool whose tests it names.
"""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from benchdata.problems import PROBLEMS

Record = dict[str, Any]

COLUMNS = [
    *("source", "line", "tool", "phase", "value", "unit"),
    *("stddev", "repetitions", "side", "launch"),
]
EXTRAS = ["test", "size_gib", "params_b", "measured_at", "samples", PROBLEMS]  # nothing pairs on them
RESULTS = ["before", "after", "speedup", "low", "high", "verdict", "confirmed"]
RESERVED = {*COLUMNS, *EXTRAS, *RESULTS, "reason", "pair", "against", "tied_with", "left_out", "settled"}
INFO = "info_"
COMMIT = "info_build_commit"
ROUND = "info_turn"  # which round of a `labbook run`, with one launch of each side, the row is from
LOOKS = "info_looks"  # how often that run may look at its results to decide whether to stop
LADDER = "info_ladder"  # 1 if that run compares each side with the one before it
MATCHED_RUN = "info_matched_run"  # names that run, if the row's side passed its check
AS_CHOSEN = "info_differs_as_chosen"  # 1 if it did so with another model or cache type than the baseline
REQUEST = "info_request"  # numbers the logs of a file, for a timing of which one process prints many
STATED_BASELINE = "info_baseline"  # the side that the form of its table makes the baseline
LAST_DIGIT = "info_last_digit"  # what a figure's last digit counts, where that is not the usual
USUAL_LAST_DIGIT = 0.01
UPPER_BOUND = "info_upper_bound"  # of a speedup: one-sided, at 95 %, and not corrected for rows or looks
PERPLEXITY = "info_perplexity"
HAND_MADE = "hand-made"  # the tool of a table that no tool printed
TESTS_OF = "info_tests_of"  # the tool whose tests such a table names, and with whose rows it pairs
TOOLS_WITH_TEST_NAMES = ["llama-bench", "llama-server"]  # such as `tg128 @ d4096`
PHASES = ["prompt", "generation", "both", "op"]


def is_setting(name: str) -> bool:
    return name not in RESERVED and not name.startswith(INFO)


def setup_id(rows: pd.DataFrame, *also: str) -> pd.Series:
    """Number the rows so that those which measured the same thing, and agree in `also`, share a number."""
    return group_id(as_tools_rows(rows), ["tool", "phase", "unit", *filter(is_setting, rows), *also])


def as_tools_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Let each hand-made row stand in for the tool whose tests it names."""
    if TESTS_OF not in rows or "tool" not in rows:
        return rows
    return rows.assign(tool=rows["tool"].mask(rows[TESTS_OF].notna(), rows[TESTS_OF]))


def group_id(rows: pd.DataFrame, names: Iterable[str]) -> pd.Series:
    """Number the combinations of these columns as they come. A gap is a value like any other."""
    numbers = np.zeros(len(rows), np.int64)
    for name in rows.columns.intersection(list(names)):  # far quicker than one groupby on many columns
        codes, values = pd.factorize(rows[name].array)  # a gap is -1
        numbers, _ = pd.factorize(numbers * (len(values) + 1) + codes)
    return pd.Series(numbers, rows.index)


def to_frame(records: Iterable[Record]) -> pd.DataFrame:
    return order_columns(pd.DataFrame(list(records)))


def order_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Put the fixed columns first, then the settings, the other figures and the extras."""
    others = frame.columns.difference([*COLUMNS, *EXTRAS], sort=False)
    names = [*COLUMNS, *sorted(others, key=lambda name: not is_setting(name)), *EXTRAS]
    ordered = frame.reindex(columns=names)
    ordered[["value", "stddev"]] = ordered[["value", "stddev"]].astype(float)
    return drop_empty_columns(ordered)


def to_records(frame: pd.DataFrame) -> list[Record]:
    """Convert rows to the plain values that JSON has, with None for a gap and whole numbers as integers."""
    return [{name: _plain(cell) for name, cell in row.items()} for row in frame.to_dict("records")]


def settings_of(frame: pd.DataFrame) -> pd.Series:
    """Return the settings that each row states, as a dict of plain values."""
    records = to_records(frame[["tool", *filter(is_setting, frame)]])
    stated = [{n: value for n, value in row.items() if value is not None and n != "tool"} for row in records]
    return pd.Series(stated, frame.index, dtype=object)


def column(frame: pd.DataFrame, name: str) -> pd.Series:
    """Return a column, which is all gaps if the frame lacks it."""
    return frame[name] if name in frame else pd.Series(math.nan, frame.index)


def select(frame: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """Keep the rows with these values, as in `select(rows, phase="prompt", fa=1)`."""
    columns = frame.reindex(columns=list(wanted))
    return drop_empty_columns(frame[columns.eq(pd.Series(wanted, dtype=object)).all(axis="columns")])


def drop_empty_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop the columns that only other rows needed, and restore integers that gaps made floats."""
    if frame.empty:
        return frame
    is_kept = frame.notna().any() | frame.columns.isin([*COLUMNS, *RESULTS])
    kept = frame.loc[:, is_kept].reset_index(drop=True)
    for name in kept:
        if (is_setting(name) or name == "launch") and _is_whole(kept[name]):
            kept[name] = kept[name].astype("int64")
    return kept


def format_cell(cell: object) -> str:
    """Write a value as text: nothing for a gap, and no `.0` on a whole number."""
    if pd.isna(cell):
        return ""
    return f"{cell:.12g}" if isinstance(cell, float) else re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(cell))


def format_setting(name: str, cell: object) -> str:
    """Write a setting's value as text. For fa and ngl, -1 is `auto`."""
    return "auto" if name in ("fa", "ngl") and format_cell(cell) == "-1" else format_cell(cell)


def first_place(rows: pd.DataFrame) -> str:
    """Say where the first of these rows was read, as in `pr.md:12`."""
    parts = [format_cell(rows["source"].iloc[0]), format_cell(rows["line"].iloc[0])]
    return ":".join(part for part in parts if part) or "the top"


def _is_whole(column: pd.Series) -> bool:
    if column.dtype.kind == "f":
        numbers = column.to_numpy()
        return bool(((numbers == numbers.round()) & (abs(numbers) < 2**53)).all())
    return column.dtype == object and all(type(_plain(cell)) is int for cell in column)


def _plain(cell: Any) -> Any:
    if pd.isna(cell) or cell in (math.inf, -math.inf):  # JSON has no infinity
        return None
    if isinstance(cell, pd.Timestamp):
        return cell.isoformat()
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell
