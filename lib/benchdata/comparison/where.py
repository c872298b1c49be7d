"""The option `--where`, which picks rows."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import compress
from typing import NamedTuple, Self

import pandas as pd

from benchdata.comparison.statistics import VERDICTS
from benchdata.errors import InputError
from benchdata.formats.extras import with_extras
from benchdata.problems import Problem
from benchdata.table import COMMIT, RESULTS, format_cell, is_setting
from benchdata.text.spellings import as_settings, column_name

CONDITION = re.compile(r"\s*([^=!<>]+?)\s*(==?|!=|<=?|>=?)\s*(.*)")
COMMA_BEFORE_CONDITION = re.compile(r",(?=[^,]*[=<>])")  # the second one in `fa=0,1,depth=0`
INEQUALITIES = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COLUMN_ALIASES = {"commit": COMMIT, "build_commit": COMMIT}
MAX_LISTED = 12  # values in an error


class Condition(NamedTuple):
    """One condition, such as `fa=1`, `model=*Q4*,*Q8*`, `depth>=4096` or `verdict=slower`."""

    name: str
    sign: str
    value: str

    @classmethod
    def parse(cls, text: str) -> Self:
        if parts := CONDITION.fullmatch(text):
            return cls(*parts.groups())
        raise InputError(f"--where needs a condition such as fa=1 or depth>=4096, not {text!r}.")

    @property
    def is_on_result(self) -> bool:
        return self.name.lower() in RESULTS

    def matches(self, cells: pd.Series) -> pd.Series:
        """Tell which cells meet the condition. Case and spaces do not count, and `*` matches any text."""
        if self.sign in INEQUALITIES:
            limit = pd.to_numeric(self.value, errors="coerce")
            if pd.isna(limit):
                raise InputError(f"{self.name}{self.sign} needs a number, not {self.value!r}.")
            return INEQUALITIES[self.sign](pd.to_numeric(cells, errors="coerce"), limit)

        words = [self.value, *self.value.split(",")]
        words += [value for word in words for value in as_settings({self.name: word}).values()]  # on is 1
        patterns = [_normalised(word).replace("[", "[[]") for word in words]  # a bracket is no wildcard
        matching = [
            cell
            for cell in cells.dropna().unique()
            if any(fnmatchcase(_normalised(cell), pattern) for pattern in patterns)
        ]
        return ~cells.isin(matching) if self.sign == "!=" else cells.isin(matching)


@dataclass(frozen=True)
class Where:
    """All conditions. Those on settings choose what is compared, and those on results what is shown."""

    conditions: list[Condition]

    @classmethod
    def parse(cls, where: str | Sequence[str]) -> Self:
        """Read a list of conditions, or one text with commas between them."""
        if isinstance(where, str):
            where = [text.strip() for text in COMMA_BEFORE_CONDITION.split(where) if text.strip()]
        return cls([Condition.parse(text) for text in where or []])

    @property
    def settings(self) -> list[str]:
        """The columns that the conditions ask about."""
        return [column_name(condition.name) for condition in self.conditions]

    def filter_measurements(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Keep the rows that meet the conditions on settings. Raise InputError if none is left."""
        for condition in self.conditions:
            if condition.is_on_result:
                continue
            name, sign, value = condition
            cells = _find_column(rows, name)
            if cells is None:
                known = [
                    *filter(is_setting, rows),
                    "phase",
                    "tool",
                    "side",
                    "source",
                    "unit",
                    "verdict",
                    "speedup",
                ]
                raise InputError(f"--where knows no {name!r} here. Choose from {', '.join(known)}.")
            matches = condition.matches(cells)
            if not matches.any():
                present = ", ".join(map(format_cell, cells.dropna().unique()[:MAX_LISTED])) or "none"
                raise InputError(f"No row has {name}{sign}{value}. The values of {name} are: {present}.")
            rows = rows[matches]
        return rows

    def filter_problems(self, problems: list[Problem]) -> list[Problem]:
        """Drop the problems of the rows that are known not to meet the conditions."""
        of_rows = [problem for problem in problems if problem.row]
        if not of_rows or not self.conditions:
            return problems
        rows = with_extras(pd.DataFrame({"side": p.side, "source": p.source} | p.row for p in of_rows))
        is_left_out = pd.Series(False, rows.index)
        for condition in self.conditions:
            cells = _find_column(rows, condition.name)
            if cells is not None:
                is_left_out |= cells.notna() & ~condition.matches(cells)
        left_out = list(compress(of_rows, is_left_out))
        return [problem for problem in problems if problem not in left_out]

    def matches_results(self, rows: pd.DataFrame) -> pd.Series:
        """Tell which compared rows meet the conditions on results. It is no error if none does."""
        is_shown = pd.Series(True, rows.index)
        for condition in self.conditions:
            if condition.name.lower() == "verdict":
                _check_verdicts(condition.value.split(","))
            if condition.is_on_result:
                is_shown &= condition.matches(rows[condition.name.lower()])
        return is_shown


def _check_verdicts(words: list[str]) -> None:
    for word in words:
        if not Condition("verdict", "=", word).matches(pd.Series(VERDICTS)).any():
            raise InputError(f"A verdict is one of {', '.join(VERDICTS)}, not {word!r}.")


def _find_column(rows: pd.DataFrame, name: str) -> pd.Series | None:
    spellings = [name, column_name(name), COLUMN_ALIASES.get(name.lower()), f"info_{name.lower()}"]
    return next((rows[spelling] for spelling in spellings if spelling in rows), None)


def _normalised(value: object) -> str:
    return "".join(format_cell(value).lower().split())
