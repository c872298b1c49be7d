"""The one table that every source yields: a row per measurement.

A column's name says what it is. `COLUMNS` are always there, names that start with `info_` hold a
row's other figures, and every other column is a setting: it says what was measured.
"""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

Record = dict[str, Any]

COLUMNS = [
    *("source", "line", "tool", "phase", "value", "unit"),
    *("stddev", "repetitions", "side", "launch"),
]
RESULTS = ["before", "after", "speedup", "low", "high", "verdict", "confirmed"]
RESERVED = {*COLUMNS, *RESULTS, "reason", "pair"}
INFO = "info_"
SHARED = "shared settings"  # in a record: one dict of fields that many records have in common
COMMIT = "info_build_commit"
PHASES = ["prompt", "generation", "both", "op"]
# llama-bench prints no column for a default. Some defaults changed between versions.
DEFAULTS: dict[str, tuple[Any, ...]] = {
    **{"fa": (0, -1), "n_batch": (2048,), "n_ubatch": (512,), "type_k": ("f16",), "type_v": ("f16",)},
    **{"sm": ("layer",), "ot": ("none",), "cpu_mask": ("0x0",), "poll": (50,), "defrag_thold": (-1,)},
    **dict.fromkeys(["mmap", "rpk"], (1,)),
    **dict.fromkeys(["dev", "lm", "lazy_mode"], ("auto",)),
    **dict.fromkeys(["nkvo", "embd", "main_gpu", "ts", "dio", "cpu_strict", "nopo", "n_cpu_moe"], (0,)),
    **dict.fromkeys(["noh", "fitt", "fitc"], (0,)),
}


def is_setting(name: str) -> bool:
    return name not in RESERVED and not name.startswith(INFO)


def is_time(unit: str) -> bool:
    """Whether less is better, as in `us/run`. Every other unit is a rate."""
    return unit.partition("/")[0] in {"ns", "us", "ms", "s"}


def to_frame(records: Iterable[Record]) -> pd.DataFrame:
    """Measurements from records: the fixed columns, then the settings, then the other figures."""
    frame = pd.DataFrame(list(records))
    if SHARED in frame:
        frame = _with_shared(frame)
    others = sorted(frame.columns.difference(COLUMNS, sort=False), key=lambda n: not is_setting(n))
    return tidy(frame.reindex(columns=COLUMNS + others).astype({"value": float, "stddev": float}))


def _with_shared(frame: pd.DataFrame) -> pd.DataFrame:
    """Turn each distinct dict into columns once, which is far quicker than once for each row."""
    shared = frame.pop(SHARED).dropna()
    distinct = {id(fields): fields for fields in shared}
    columns = pd.DataFrame(list(distinct.values()), list(distinct)).loc[shared.map(id)].set_axis(shared.index)
    both = columns.columns.intersection(frame.columns)
    merged = {name: frame[name].astype(object).fillna(columns[name]).infer_objects() for name in both}
    return pd.concat([columns.drop(columns=both), frame.assign(**merged)], axis="columns").sort_index()


def to_records(frame: pd.DataFrame) -> list[Record]:
    """Rows as plain Python values, with None for a gap and whole numbers as integers."""
    names, columns = list(frame), [plain_column(frame[name]) for name in frame]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def plain_column(cells: pd.Series, convert: Callable[[Any], Any] = lambda value: value) -> list[Any]:
    """The same for one column. Each distinct value is looked at, and converted, once."""
    codes, distinct = pd.factorize(cells)
    plain = [*(convert(_plain(value)) for value in distinct.tolist()), None]  # a gap has the code -1
    return [plain[code] for code in codes.tolist()]


def column(frame: pd.DataFrame, name: str) -> pd.Series:
    """A column, which is all gaps if the frame lacks it."""
    return frame[name] if name in frame else pd.Series(float("nan"), frame.index)


def with_defaults(rows: pd.DataFrame, name: str, default: Any) -> pd.Series:
    """A setting's column, with the default where llama-bench did not print it."""
    cells = column(rows, name).astype(object)
    return cells.mask(cells.isna() & (rows["tool"] == "llama-bench"), default)


def select(frame: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """The rows with these values, as in `select(rows, phase="prompt", fa=1)`."""
    columns = frame.reindex(columns=list(wanted))
    return tidy(frame[columns.eq(pd.Series(wanted, dtype=object)).all(axis="columns")])


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop the columns that only other rows needed, and restore integers that gaps made floats."""
    if frame.empty:
        return frame
    kept = [name for name in frame if name in RESERVED or frame[name].notna().any()]
    whole = [n for n in kept if is_setting(n) and _is_whole(frame[n])]
    return frame[kept].astype(dict.fromkeys(whole, "int64")).reset_index(drop=True)


def _is_whole(column: pd.Series) -> bool:
    if column.dtype.kind == "f":
        return bool(((column % 1 == 0) & (column.abs() < 2**53)).all())
    return column.dtype == object and all(type(_plain(cell)) is int for cell in column)


def _plain(cell: Any) -> Any:
    if pd.isna(cell) or cell in (float("inf"), float("-inf")):  # JSON has no infinity
        return None
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell
