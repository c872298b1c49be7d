"""Name rows by what varies among them."""

from collections.abc import Collection

import pandas as pd

from benchdata.settings import PLACES, Role, defaults_of, with_role
from benchdata.table import (
    COMMIT,
    TOOLS_WITH_TEST_NAMES,
    as_tools_rows,
    column,
    format_cell,
    group_id,
    is_setting,
)

# The columns whose values need no `name=` in front.
SELF_EXPLAINING = {*PLACES, *with_role(Role.LABEL), "op", "test", "phase", "metric", "unit"}
PARTS_OF_TEST = ["pp", "tg", "depth", "phase"]  # what a name such as `tg128 @ d4096` holds


def labels(rows: pd.DataFrame, ignore: Collection[str] = ()) -> pd.Series:
    """Give each row a short name that tells it from the others, such as `Gen4, prompt` or `hsk=64, kv=4096`.

    - rows: measurements from `read`, or the `rows` of a comparison.
    - ignore: the columns to leave out of the names, such as the one that a plot has on its x axis.

    Returns a Series of text with the index of `rows`. A name holds only as many settings as it takes,
    and if need be the unit, build or date. It is empty if nothing tells the rows apart.
    """
    shown = with_test_names(rows) if set(PARTS_OF_TEST).isdisjoint(ignore) else rows
    names = distinguishing(shown.drop(columns="build", errors="ignore"), ignore)
    builds = column(shown, "build").astype(object)
    builds = builds.fillna(column(shown, COMMIT)).fillna(column(shown, "info_build"))
    shown = shown.assign(build=builds, date=column(shown, "info_date"))
    for name in ("unit", "build", "date"):
        rows_of_one_name = group_id(shown, ["tool", *ignore, *names])
        if column(shown, name).groupby(rows_of_one_name).nunique().max() > 1:
            names.append(name)
    return pd.Series([describe(row, names) for _, row in shown.iterrows()], rows.index, dtype=str)


def with_test_names(rows: pd.DataFrame) -> pd.DataFrame:
    """Put `test` in place of phase, pp, tg and depth, if all rows have llama-bench's tests."""
    if not as_tools_rows(rows)["tool"].isin(TOOLS_WITH_TEST_NAMES).all() or not {"pp", "tg", "test"} <= set(
        rows
    ):
        return rows
    others = rows.drop(columns=[*PARTS_OF_TEST, "test"], errors="ignore")
    return others.assign(test=rows["test"].fillna(rows["phase"]))


def differing(rows: pd.DataFrame) -> list[str]:
    """List the settings that differ between these rows, `setup` first; then the phase or test, if it does."""
    names = sorted(_settings_and_test(rows), key=lambda name: name != "setup")
    return [name for name in names if rows[name].nunique(dropna=False) > 1]


def distinguishing(rows: pd.DataFrame, ignore: Collection[str] = ()) -> list[str]:
    """List the differing columns that it takes to tell the rows apart, less those to `ignore`."""
    names: list[str] = []
    distinct_rows = 1
    for name in differing(rows):
        if name in ignore:
            continue
        distinct_with_it = len(rows[[*names, name]].drop_duplicates())
        if distinct_with_it > distinct_rows:
            names.append(name)
            distinct_rows = distinct_with_it
    return names


def describe(row: pd.Series, names: list[str]) -> str:
    """Write these columns of a row as text, such as `llama 7B, fa=1`. Gaps are left out."""
    parts = []
    for name in names:
        value = format_cell(row[name])
        if value and (name, value) != ("phase", "op"):
            parts.append(value if name in SELF_EXPLAINING else f"{name}={value}")
    return ", ".join(parts)


def describe_shared(rows: pd.DataFrame) -> str:
    """Write the settings that all rows share as text, for a note or a caption."""
    first, varying = rows.iloc[0], differing(rows)
    names = [name for name in _settings_and_test(rows) if name not in varying]
    if first.get("tool") == "llama-bench":  # like the tool, leave out what is at its default
        names = [name for name in names if name in ("fa", "ngl") or first[name] not in defaults_of(name)]
    return describe(first, names)


def _settings_and_test(rows: pd.DataFrame) -> list[str]:
    names = [*filter(is_setting, rows), "phase" if "phase" in rows else "test"]
    return [name for name in names if name in rows]
