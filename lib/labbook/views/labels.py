"""Name rows by what varies among them."""

from collections.abc import Collection

import pandas as pd

from labbook.measurements import DEFAULTS, is_setting
from labbook.views.table import text

SELF_EXPLAINING = {
    "setup",
    "model",
    "device",
    "op",
    "test",
    "phase",
    "label",
    "backend",
    "heading",
    "name",
    "path",
    "cpu",
}


def with_test_names(rows: pd.DataFrame) -> pd.DataFrame:
    """llama-bench rows with its `test` column in place of phase, pp, tg and depth."""
    parts = ["pp", "tg", "depth"]
    if not (rows["tool"] == "llama-bench").all() or not set(parts) <= set(rows):
        return rows
    return rows.drop(columns=[*parts, "phase"]).assign(test=test_names(rows).fillna(rows["phase"]))


def test_names(rows: pd.DataFrame) -> pd.Series:
    """Such as `pp512` or `tg128 @ d4096`."""
    names = [
        "+".join(f"{name}{n:.0f}" for name, n in [("pp", pp), ("tg", tg)] if n > 0)
        + f" @ d{depth:.0f}" * (depth > 0)
        for pp, tg, depth in rows[["pp", "tg", "depth"]].astype(float).to_numpy().tolist()
    ]
    return pd.Series(names, rows.index).replace("", None)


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
    first, differing = rows.iloc[0], varying(rows)
    names = [name for name in [*filter(is_setting, rows), "phase"] if name in rows and name not in differing]
    if first.get("tool") == "llama-bench":  # like the tool, leave out what is at its default
        names = [name for name in names if name == "fa" or first[name] not in DEFAULTS.get(name, ())]
    return describe(first, names)


def describe(row: pd.Series, names: list[str]) -> str:
    return ", ".join(
        text(row[name]) if name in SELF_EXPLAINING else f"{name}={text(row[name])}"
        for name in names
        if text(row[name]) and (name, row[name]) != ("phase", "op")
    )
