"""Any DataFrame as a flat table, which keeps its columns when it is copied, and has no needless ones."""

from collections.abc import Hashable
from itertools import pairwise
from numbers import Number

import pandas as pd
from pandas.api.types import infer_dtype, is_float_dtype, is_integer_dtype, is_scalar

from benchdata.settings import SETTINGS
from benchdata.show.table import Table
from benchdata.table import format_cell

NARROW = 4  # columns; so few fit any screen, and are all kept


def flat_table(frame: pd.DataFrame, max_rows: int | None = None) -> Table:
    """Give a frame one header row and its labels on every row. Labels that never vary go into a note.

    Row numbers are left out, and a gap is an empty cell. Beyond `max_rows`, the title says what is missing.
    """
    frame = _with_index_as_columns(frame.set_axis(_headers(frame.columns), axis="columns"))
    columns, constant = _split_off_constant_labels(frame)
    notes = ["There are no rows."] if frame.empty else []
    if constant:
        shared = [f"{column.name}={_format(column.iloc[0]) or 'empty'}" for column in constant]
        notes.append(f"All rows: {', '.join(shared)}.")

    cells = pd.DataFrame(
        {place: _format_column(column.iloc[:max_rows]) for place, column in enumerate(columns)}
    )
    cells.columns = [column.name for column in columns]
    is_cut = max_rows is not None and len(frame) > max_rows
    return Table(f"The first {max_rows} of {len(frame)} rows" if is_cut else "", cells, notes)


def _split_off_constant_labels(frame: pd.DataFrame) -> tuple[list[pd.Series], list[pd.Series]]:
    """Return the columns to show, and those for the note. One row or a narrow table keeps them all."""
    columns = _columns(frame)
    if len(frame) < 2 or len(columns) <= NARROW:
        return columns, []
    shown: list[pd.Series] = []
    constant: list[pd.Series] = []
    for column in columns:
        if _is_constant_label(column):
            constant.append(column)
        else:
            shown.append(column)
    return (shown, constant) if shown else (columns, [])


def _columns(frame: pd.DataFrame) -> list[pd.Series]:
    """List the columns by their places, since headers can repeat."""
    return [column for _, column in frame.items()]


def _headers(columns: pd.Index) -> list[str]:
    """Join the levels of each column's label."""
    headers = []
    for label in columns:
        parts = map(_header_part, columns.names, label if columns.nlevels > 1 else [label])
        headers.append(", ".join(part for part in parts if part))
    return headers


def _header_part(level: Hashable, label: object) -> str:
    """A number says nothing without the name of its level, as in `depth 512`."""
    return f"{level} {_format(label)}" if level and isinstance(label, Number) else _format(label)


def _with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    *outer, inner = (frame.index.get_level_values(number) for number in range(frame.index.nlevels))
    levels = outer if _is_row_numbers(inner, frame) else [*outer, inner]
    frame = frame.reset_index(drop=True)
    for place, level in enumerate(levels):
        frame.insert(place, _format(level.name) or "index", level, allow_duplicates=True)
    return frame


def _is_row_numbers(level: pd.Index, frame: pd.DataFrame) -> bool:
    """Nameless whole numbers only count the rows if they start anew at 0, or if columns label the rows."""
    if level.name is not None or not is_integer_dtype(level):
        return False
    counts_from_zero = all(number in (0, previous + 1) for previous, number in pairwise([-1, *level]))
    return counts_from_zero or any(map(_is_label, _columns(frame)))


def _is_label(column: pd.Series) -> bool:
    """Tell whether a column says what its rows are about. Any number but a known setting may be a result."""
    is_words = infer_dtype(column) in ("string", "categorical", "boolean", "datetime64")
    return column.name in SETTINGS or (is_words and column.name != "verdict")


def _is_constant_label(column: pd.Series) -> bool:
    return bool(column.isna().all() or (_is_label(column) and column.astype(str).nunique(dropna=False) == 1))


def _format_column(column: pd.Series) -> list[str]:
    """Give a column's fractions equally many decimals, as pandas does."""
    if is_float_dtype(column) and (column.dropna() % 1 != 0).any():
        lines = column.astype(float).to_string(index=False, na_rep=" ").split("\n")
        return [line.strip() for line in lines]
    return [_format(cell) for cell in column]


def _format(cell: object) -> str:
    if isinstance(cell, float) and cell % 1 > 0:
        return f"{cell:.6g}"
    return format_cell(cell if is_scalar(cell) else str(cell))
