"""The one table that every source yields: a row per measurement.

A column's name says what it is. `COLUMNS` are always there, names that start with `info_` hold a
row's other figures, and every other column is a setting: it says what was measured.
"""

from collections.abc import Iterable
from typing import Any

import pandas as pd

Record = dict[str, Any]

COLUMNS = [
    *("source", "line", "tool", "phase", "value", "unit"),
    *("stddev", "repetitions", "side", "launch"),
]
RESULTS = ["before", "after", "speedup", "low", "high", "verdict", "confirmed"]
RESERVED = {*COLUMNS, *RESULTS, "reason"}
INFO = "info_"
PHASES = ["prompt", "generation", "both", "op"]


def is_setting(name: str) -> bool:
    return name not in RESERVED and not name.startswith(INFO)


def is_time(unit: str) -> bool:
    """Whether less is better, as in `us/run`. Every other unit is a rate."""
    return unit.partition("/")[0] in {"ns", "us", "ms", "s"}


def settings_of(record: Record) -> Record:
    """The settings that a row states."""
    return {name: value for name, value in record.items() if is_setting(name) and value is not None}


def to_frame(records: Iterable[Record]) -> pd.DataFrame:
    """Measurements from records: the fixed columns, then the settings, then the other figures."""
    frame = pd.DataFrame(list(records))
    others = sorted(frame.columns.difference(COLUMNS, sort=False), key=lambda n: not is_setting(n))
    return tidy(frame.reindex(columns=COLUMNS + others).astype({"value": float, "stddev": float}))


def to_records(frame: pd.DataFrame) -> list[Record]:
    """Rows as plain Python values, with None for a gap and whole numbers as integers."""
    return [{name: _plain(cell) for name, cell in row.items()} for row in frame.to_dict("records")]


def select(frame: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """The rows with these values, as in `select(rows, phase="prompt", fa=1)`."""
    columns = frame.reindex(columns=list(wanted))
    return tidy(frame[columns.eq(pd.Series(wanted, dtype=object)).all(axis="columns")])


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop the columns that only other rows needed, and restore integers that gaps made floats."""
    if frame.empty:
        return frame
    kept = [name for name in frame if name in RESERVED or frame[name].notna().any()]
    whole = [n for n in kept if is_setting(n) and all(type(_plain(v)) is int for v in frame[n])]
    return frame[kept].astype(dict.fromkeys(whole, "int64")).reset_index(drop=True)


def _plain(cell: Any) -> Any:
    if pd.isna(cell):
        return None
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell
