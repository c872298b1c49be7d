"""Keep only some rows: `fa=1`, `model=*Q4*,*Q8*`, `phase!=prompt`, `depth>=4096`."""

import operator
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import pandas as pd

from labbook.errors import InputError
from labbook.measurements import COMMIT, DEFAULTS, is_setting, with_defaults
from labbook.readers.settings import as_settings, column_name
from labbook.views.labels import test_names
from labbook.views.table import text

CONDITION = re.compile(r"\s*([^=!<>]+?)\s*(==?|!=|<=?|>=?)\s*(.*)")
ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
OTHER_NAMES = {"commit": COMMIT, "build_commit": COMMIT}


def keep_where(rows: pd.DataFrame, conditions: Sequence[str]) -> pd.DataFrame:
    kept = rows
    for condition in conditions:
        parts = CONDITION.fullmatch(condition)
        if not parts:
            raise InputError(f"--where needs a condition such as fa=1 or depth>=4096, not {condition!r}.")
        name, sign, wanted = parts.groups()
        cells = _column(rows, name)[kept.index]
        matches = _matches(cells, name, sign, wanted)
        if not matches.any():
            present = ", ".join(map(text, cells.dropna().unique()[:12]))
            raise InputError(f"No row has {condition}. The values of {name} are: {present or 'none'}.")
        kept = kept[matches]
    return kept.reset_index(drop=True)


def _column(rows: pd.DataFrame, name: str) -> pd.Series:
    if name.lower() == "test" and {"pp", "tg", "depth"} <= set(rows):
        return test_names(rows)
    if column_name(name) in DEFAULTS and "llama-bench" in set(rows["tool"]):
        return with_defaults(rows, column_name(name), DEFAULTS[column_name(name)][0])
    choice = [*filter(is_setting, rows), "phase", "tool", "side", "source", "unit"]
    for spelling in (name, column_name(name), OTHER_NAMES.get(name.lower()), f"info_{name.lower()}"):
        if spelling in rows:
            return rows[spelling]
    raise InputError(f"--where knows no {name!r} here. Choose from {', '.join(choice)}.")


def _matches(cells: pd.Series, name: str, sign: str, wanted: str) -> pd.Series:
    if sign in ORDER:
        limit = pd.to_numeric(wanted, errors="coerce")
        if pd.isna(limit):
            raise InputError(f"{name}{sign} needs a number, not {wanted!r}.")
        return ORDER[sign](pd.to_numeric(cells, errors="coerce"), limit)

    words = [wanted, *wanted.split(",")]
    words += [value for word in words for value in as_settings({name: word}).values()]  # fa=on is fa=1
    patterns = [_plain(word).replace("[", "[[]") for word in words]
    fitting = [
        cell for cell in cells.dropna().unique() if any(fnmatchcase(_plain(cell), p) for p in patterns)
    ]
    return cells.isin(fitting) != (sign == "!=")


def _plain(value: object) -> str:
    return "".join(text(value).lower().split())
