"""The options that pick from the input: `--where` picks rows, and `--by` picks sides."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import islice
from typing import NamedTuple, Self

import pandas as pd

from benchdata.comparison.baseline import Order, order_of_values
from benchdata.comparison.inputs import Inputs
from benchdata.comparison.statistics import VERDICTS
from benchdata.errors import ChoiceNeeded, InputError
from benchdata.table import COMMIT, RESULTS, column, format_cell, group_id, is_setting, setup_id
from benchdata.text.spellings import as_settings, column_name

CONDITION = re.compile(r"\s*([^=!<>]+?)\s*(==?|!=|<=?|>=?)\s*(.*)")
COMMA_BEFORE_CONDITION = re.compile(r",(?=[^,]*[=<>])")  # the second one in `fa=0,1,depth=0`
INEQUALITIES = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COLUMN_ALIASES = {"commit": COMMIT, "build_commit": COMMIT}
MAX_LISTED = 12  # values or tables in an error
MAX_CHOICES = 6  # values of `--by` that an error offers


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
            matches = condition.matches(cells)
            if not matches.any():
                present = ", ".join(map(format_cell, cells.dropna().unique()[:MAX_LISTED])) or "none"
                raise InputError(f"No row has {name}{sign}{value}. The values of {name} are: {present}.")
            rows = rows[matches]
        return rows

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


def _find_column(rows: pd.DataFrame, name: str) -> pd.Series:
    for spelling in (name, column_name(name), COLUMN_ALIASES.get(name.lower()), f"info_{name.lower()}"):
        if spelling in rows:
            return rows[spelling]
    known = [*filter(is_setting, rows), "phase", "tool", "side", "source", "unit", "verdict", "speedup"]
    raise InputError(f"--where knows no {name!r} here. Choose from {', '.join(known)}.")


def _normalised(value: object) -> str:
    return "".join(format_cell(value).lower().split())


def split_by(rows: pd.DataFrame, inputs: Inputs, by: str) -> tuple[pd.DataFrame, Order, str]:
    """Make a side of each value of `by`. Return the rows with their `side`, the order, and the setting."""
    choices = _choices_for_by(rows)
    spellings = [by, column_name(by), column_name(by).removeprefix("build_"), f"its_{by}"]
    setting = next((spelling for spelling in spellings if spelling in choices), None)
    if setting is None:
        known = ", ".join(choices) or "none here"
        raise InputError(f"--by needs a setting with several values ({known}), not {by!r}.")

    values = choices[setting]
    prefix = "" if setting in ("heading", "commit", "table") else f"{setting}="
    order = order_of_values(rows, values, setting, inputs)
    order = replace(order, names=[prefix + name for name in order.names])

    rows = rows.drop(columns="heading" if setting == "table" else setting, errors="ignore")
    # The labels and paths no longer tell sides apart, so they become settings that tell rows apart.
    if setting not in ("heading", "table"):
        rows = rows.assign(label=rows["side"])
    if len(inputs.names) > 1 and setting != "table":
        rows = rows.assign(path=inputs.origin)
    sides = values.map(lambda value: prefix + format_cell(value), na_action="ignore")
    return rows.assign(side=sides), order, setting


def one_side_error(rows: pd.DataFrame) -> ChoiceNeeded:
    """Make the error that lists the tables in the input, and the values of `--by` that would give sides."""
    lines = ["Found one side only: nothing here names both a before and an after. The input holds:"]
    tables = rows.assign(heading=_full_headings(rows)).groupby(_table_numbers(rows))
    for number, table in islice(tables, MAX_LISTED):
        lines.append(f"  table {number}: {_describe_table(table)}")
    if len(tables) > MAX_LISTED:
        lines.append(f"  and {len(tables) - MAX_LISTED} more")

    choices = [name for name in _choices_for_by(rows) if name not in ("pp", "tg", "metric")]
    choices.sort(key=lambda name: name not in ("heading", "table"))
    advice = "To compare, write 'before' and 'after' above the two sides, or give them as two paths."
    lines.append(f"{advice} Or pick the sides here:" if choices else advice)
    return ChoiceNeeded("\n".join(lines), [("by", name) for name in choices[:MAX_CHOICES]])


def _describe_table(table: pd.DataFrame) -> str:
    first = table.iloc[0]
    count = "1 measurement" if len(table) == 1 else f"{len(table)} measurements"
    under = f" under {first['heading']!r}" if format_cell(first["heading"]) else ""
    start, end = format_cell(table["line"].min()), format_cell(table["line"].max())
    return f"{count} of {first['tool']}{under} ({format_cell(first['source'])}, lines {start} to {end})"


def _choices_for_by(rows: pd.DataFrame) -> dict[str, pd.Series]:
    """Return what `--by` can take here, with each row's value."""
    choices = {name: rows[name] for name in rows if is_setting(name)}
    choices["heading"] = _full_headings(rows)
    choices["commit"] = rows[COMMIT] if COMMIT in rows else column(rows, "commit")
    choices["build"] = column(rows, "info_build")
    choices["table"] = "table " + _table_numbers(rows).astype(str)
    return {name: values for name, values in choices.items() if values.nunique() > 1}


def _full_headings(rows: pd.DataFrame) -> pd.Series:
    """Join all that the labels above each row say: its heading, and its side."""
    headings = column(rows, "heading").map(format_cell)
    headings = headings.where(headings != "", column(rows, "info_heading").map(format_cell))
    joined = headings + ", " + rows["side"].map(format_cell)
    return joined.str.strip(", ").replace("", None)


def _table_numbers(rows: pd.DataFrame) -> pd.Series:
    """Number the tables from 1. Lines without a header are one table until a test comes again."""
    rows = rows.assign(heading=_full_headings(rows))
    keys = ["source", "tool", "heading", "info_table"]
    has_no_header = column(rows, "info_table").isna()
    occurrence = rows.groupby(setup_id(rows, *keys)).cumcount().where(has_no_header)
    return 1 + group_id(rows.assign(occurrence=occurrence), [*keys, "occurrence"])
