"""Name rows by what varies among them."""

from collections.abc import Collection

import pandas as pd

from benchdata.settings import PLACES, Role, defaults_of, with_role
from benchdata.table import COMMIT, column, format_cell, group_id, is_setting

SELF_EXPLAINING = {*PLACES, *with_role(Role.LABEL), "op", "test", "phase", "metric", "unit"}


def with_test_names(rows: pd.DataFrame) -> pd.DataFrame:
    """llama-bench rows, with `test` in place of phase, pp, tg and depth."""
    if not (rows["tool"] == "llama-bench").all() or not {"pp", "tg", "test"} <= set(rows):
        return rows
    others = rows.drop(columns=["pp", "tg", "depth", "phase", "test"], errors="ignore")
    return others.assign(test=rows["test"].fillna(rows["phase"]))


def _work(rows: pd.DataFrame) -> str:
    return "phase" if "phase" in rows else "test"


def differing(rows: pd.DataFrame) -> list[str]:
    """The settings that differ between these rows, the set-up first; then the phase or test, if it does."""
    names = [*sorted(filter(is_setting, rows), key=lambda name: name != "setup"), _work(rows)]
    return [name for name in names if name in rows and rows[name].nunique(dropna=False) > 1]


def distinguishing(rows: pd.DataFrame, ignore: Collection[str] = ()) -> list[str]:
    """Those of the varying columns that it takes to tell the rows apart."""
    names: list[str] = []
    kinds = 1
    for name in differing(rows):
        if name not in ignore and (more := len(rows[[*names, name]].drop_duplicates())) > kinds:
            names, kinds = [*names, name], more
    return names


def labels(rows: pd.DataFrame, ignore: Collection[str] = ()) -> pd.Series:
    """Give each row a short name, such as `Gen4, prompt` or `hsk=64, kv=4096`.

    It holds what tells the row from the others: settings and test, and if need be unit, build or date.
    """
    shown = rows if {"pp", "tg", "depth", "phase"} & set(ignore) else with_test_names(rows)
    names = distinguishing(shown.drop(columns="build", errors="ignore"), ignore)
    build = column(shown, "build").astype(object)
    build = build.fillna(column(shown, COMMIT)).fillna(column(shown, "info_build"))
    shown = shown.assign(build=build, date=column(shown, "info_date"))
    for name in ("unit", "build", "date"):
        groups = group_id(shown, ["tool", *ignore, *names])
        if column(shown, name).groupby(groups).nunique().max() > 1:
            names.append(name)
    return pd.Series([describe(row, names) for _, row in shown.iterrows()], rows.index, dtype=str)


def constants(rows: pd.DataFrame) -> str:
    """The settings that all these rows share, for a caption."""
    first, varying = rows.iloc[0], differing(rows)
    names = [
        name for name in [*filter(is_setting, rows), _work(rows)] if name in rows and name not in varying
    ]
    if first.get("tool") == "llama-bench":  # like the tool, leave out what is at its default
        names = [name for name in names if name in ("fa", "ngl") or first[name] not in defaults_of(name)]
    return describe(first, names)


def describe(row: pd.Series, names: list[str]) -> str:
    return ", ".join(
        format_cell(row[name]) if name in SELF_EXPLAINING else f"{name}={format_cell(row[name])}"
        for name in names
        if format_cell(row[name]) and (name, row[name]) != ("phase", "op")
    )
