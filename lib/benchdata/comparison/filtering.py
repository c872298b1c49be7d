"""Keep only some rows: `fa=1`, `model=*Q4*,*Q8*`, `phase!=prompt`, `depth>=4096`, `verdict=slower`."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import pandas as pd

from benchdata.comparison.statistics import VERDICTS
from benchdata.errors import InputError
from benchdata.table import COMMIT, RESULTS, format_cell, is_setting
from benchdata.text.spellings import as_settings, column_name

CONDITION = re.compile(r"\s*([^=!<>]+?)\s*(==?|!=|<=?|>=?)\s*(.*)")
ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
OTHER_NAMES = {"commit": COMMIT, "build_commit": COMMIT}


@dataclass(frozen=True)
class Filter:
    """Conditions on settings choose what is compared. Those on results only choose what is shown."""

    conditions: Sequence[str]

    @property
    def settings(self) -> list[str]:
        return [column_name(_parts(condition)[0]) for condition in self.conditions]

    def keep_measurements(self, rows: pd.DataFrame) -> pd.DataFrame:
        kept = rows
        for condition in self.conditions:
            name, sign, wanted = _parts(condition)
            if name.lower() in RESULTS:
                continue
            cells = _column(rows, name)[kept.index]
            matches = _matches(cells, name, sign, wanted)
            if not matches.any():
                present = ", ".join(map(format_cell, cells.dropna().unique()[:12]))
                raise InputError(f"No row has {condition}. The values of {name} are: {present or 'none'}.")
            kept = kept[matches]
        return kept

    def matches_results(self, rows: pd.DataFrame) -> pd.Series:
        """Tell which compared rows to show. None at all is an answer too."""
        is_shown = pd.Series(True, rows.index)
        for name, sign, wanted in map(_parts, self.conditions):
            if name.lower() == "verdict":
                _check_verdicts(wanted)
            if name.lower() in RESULTS:
                is_shown &= _matches(rows[name.lower()], name, sign, wanted)
        return is_shown


def split_conditions(listed: str) -> list[str]:
    """Split a text such as `fa=0,1,depth=0` at those commas that start another condition."""
    return [part.strip() for part in re.split(r",(?=[^,]*[=<>])", listed) if part.strip()]


def _check_verdicts(wanted: str) -> None:
    for word in wanted.split(","):
        if not _matches(pd.Series(VERDICTS), "verdict", "=", word).any():
            raise InputError(f"A verdict is one of {', '.join(VERDICTS)}, not {word!r}.")


def _parts(condition: str) -> tuple[str, ...]:
    """The name, the sign and the value."""
    if parts := CONDITION.fullmatch(condition):
        return parts.groups()
    raise InputError(f"--where needs a condition such as fa=1 or depth>=4096, not {condition!r}.")


def _column(rows: pd.DataFrame, name: str) -> pd.Series:
    choice = [*filter(is_setting, rows), "phase", "tool", "side", "source", "unit", "verdict", "speedup"]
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
    return "".join(format_cell(value).lower().split())
