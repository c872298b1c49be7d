"""Any DataFrame as a flat table, which keeps its columns when it is copied, and has no needless ones."""

from collections.abc import Hashable
from numbers import Number

import pandas as pd
from pandas.api.types import is_float_dtype, is_integer_dtype, is_scalar

from benchdata.show.table import Table
from benchdata.table import format_cell

NARROW = 4  # columns; so few fit any screen, and are all kept


def flat_table(frame: pd.DataFrame) -> Table:
    """Give a frame one header row and its labels on every row. Settings that never vary go into a note.

    An index of row numbers is left out, unless it has a name. A gap is an empty cell.
    """
    frame = _with_index_as_columns(frame.set_axis(_headers(frame.columns), axis="columns"))
    columns = [frame.iloc[:, place] for place in range(frame.shape[1])]  # headers can repeat
    varying = [column for column in columns if not _is_constant_setting(column)]
    if len(frame) < 2 or len(columns) <= NARROW or not varying:
        return Table("", _as_text(columns), ["There are no rows."] if frame.empty else [])

    constant = filter(_is_constant_setting, columns)
    shared = ", ".join(f"{column.name}={_format(column.iloc[0]) or 'empty'}" for column in constant)
    return Table("", _as_text(varying), [f"All rows: {shared}."] if shared else [])


def _headers(columns: pd.Index) -> list[str]:
    """Join the levels of each column's label."""
    labels = columns if columns.nlevels > 1 else [(label,) for label in columns]
    return [", ".join(filter(None, map(_header_part, columns.names, label))) for label in labels]


def _header_part(level: Hashable, label: object) -> str:
    """A number says nothing without the name of its level, as in `depth 512`."""
    return f"{level} {_format(label)}" if level and isinstance(label, Number) else _format(label)


def _with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    levels = [frame.index.get_level_values(number) for number in range(frame.index.nlevels)]
    frame = frame.reset_index(drop=True)
    for level in reversed(levels):
        if level.name is not None or not is_integer_dtype(level):
            frame.insert(0, _format(level.name) or "name", level, allow_duplicates=True)
    return frame


def _is_constant_setting(column: pd.Series) -> bool:
    """Results stay in the table even where they are all alike, unless they are all missing."""
    is_result = is_float_dtype(column) or column.name == "verdict"
    return bool(column.isna().all() or (not is_result and column.map(_format).nunique() == 1))


def _as_text(columns: list[pd.Series]) -> pd.DataFrame:
    cells = pd.DataFrame(dict(enumerate(map(_format_column, columns))))
    return cells.set_axis([column.name for column in columns], axis="columns")


def _format_column(column: pd.Series) -> list[str]:
    """Give a column's fractions equally many decimals, as pandas does."""
    if is_float_dtype(column) and (column.dropna() % 1 != 0).any():
        lines = column.astype(float).to_string(index=False, na_rep=" ").split("\n")
        return [line.strip() for line in lines]
    return [_format(cell) for cell in column]


def _format(cell: object) -> str:
    return format_cell(cell if is_scalar(cell) else str(cell))
