"""Name rows by what varies among them."""

from collections.abc import Collection

import pandas as pd

from labbook.measurements import is_setting
from labbook.views.table import text

SELF_EXPLAINING = {"setup", "model", "device", "op", "test", "phase", "label", "backend"}


def with_test_names(rows: pd.DataFrame) -> pd.DataFrame:
    """llama-bench rows with its `test` column in place of phase, pp, tg and depth."""
    parts = ["pp", "tg", "depth"]
    if not (rows["tool"] == "llama-bench").all() or not set(parts) <= set(rows):
        return rows
    tests = [
        "+".join(f"{name}{text(n)}" for name, n in [("pp", pp), ("tg", tg)] if n)
        + (f" @ d{text(depth)}" if depth else "")
        for pp, tg, depth in rows[parts].to_numpy()
    ]
    return rows.drop(columns=[*parts, "phase"]).assign(test=tests)


def varying(rows: pd.DataFrame) -> list[str]:
    """The settings that differ between these rows, the set-up first; then the phase, if it does."""
    names = [*sorted(filter(is_setting, rows), key=lambda name: name != "setup"), "phase"]
    return [name for name in names if name in rows and rows[name].nunique(dropna=False) > 1]


def distinguishing(rows: pd.DataFrame, ignore: Collection[str] = ()) -> list[str]:
    """Those of the varying columns that it takes to tell the rows apart."""
    names: list[str] = []
    kinds = 1
    for name in varying(rows):
        if name not in ignore and (more := len(rows[[*names, name]].drop_duplicates())) > kinds:
            names, kinds = [*names, name], more
    return names


def labels(rows: pd.DataFrame, ignore: Collection[str] = ()) -> pd.Series:
    """A short name for each row, such as `Gen4, prompt` or `hsk=64, kv=4096`."""
    shown = rows if {"pp", "tg", "depth", "phase"} & set(ignore) else with_test_names(rows)
    names = distinguishing(shown, ignore)
    return pd.Series([describe(row, names) for _, row in shown.iterrows()], rows.index, dtype=str)


def constants(rows: pd.DataFrame) -> str:
    """The settings that all these rows share, for a caption."""
    names = [name for name in [*filter(is_setting, rows), "phase"] if name in rows]
    return describe(rows.iloc[0], [name for name in names if name not in varying(rows)])


def describe(row: pd.Series, names: list[str]) -> str:
    return ", ".join(
        text(row[name]) if name in SELF_EXPLAINING else f"{name}={text(row[name])}"
        for name in names
        if text(row[name]) and (name, row[name]) != ("phase", "op")
    )
