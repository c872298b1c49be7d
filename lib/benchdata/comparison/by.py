"""The option `--by`, which makes a side of each value of a setting."""

from collections.abc import Sequence
from itertools import islice

import pandas as pd

from benchdata.comparison.baseline import Order, order_by_names, order_of_builds, with_names
from benchdata.comparison.inputs import Inputs
from benchdata.comparison.pairing import pair
from benchdata.errors import ChoiceNeeded, InputError
from benchdata.table import COMMIT, INFO, column, format_cell, group_id, is_setting, setup_id
from benchdata.text.spellings import column_name

MAX_LISTED = 12  # tables in an error
MAX_CHOICES = 6  # values of `--by` that an error offers
MAX_SIDES_TRIED = 4  # to find out whether rows would pair
NOT_OFFERED = {"pp", "tg", "metric"}

KnownSides = tuple[pd.Series, Order]  # each row's side without `--by`, and the order of those sides


def split_by(
    rows: pd.DataFrame, inputs: Inputs, by: str, known: Sequence[KnownSides]
) -> tuple[pd.DataFrame, Order, str]:
    """Make a side of each value of `by`. Return the rows with their `side`, the order, and the setting."""
    choices = _choices_for_by(rows)
    name = column_name(by)
    if column(rows, INFO + name).nunique() > 1:  # such as what a script wrote beside all of a file's results
        choices.setdefault(name, rows[INFO + name])
    spellings = [by, name.removeprefix("build_"), name, f"its_{by}"]
    setting = next((spelling for spelling in spellings if spelling in choices), None)
    if setting is None:
        known_names = ", ".join(choices) or "none here"
        raise InputError(f"--by needs a setting with several values ({known_names}), not {by!r}.")

    values = choices[setting]
    order = _order_of_values(rows, values, setting, known)
    order = with_names(order, {name: _side_name(setting, name) for name in order.names})
    if len(inputs.names) > 1 and setting != "table":  # the paths no longer tell sides apart, but rows
        rows = rows.assign(path=inputs.origin)
    return _with_values_as_sides(rows, setting, values), order, setting


def one_side_error(rows: pd.DataFrame) -> ChoiceNeeded:
    """Make the error that lists the tables in the input, and the values of `--by` under which rows pair."""
    lines = ["Found one side only: nothing here names both a before and an after. The input holds:"]
    tables = rows.assign(heading=_full_headings(rows)).groupby(_table_numbers(rows))
    for number, table in islice(tables, MAX_LISTED):
        lines.append(f"  table {number}: {_describe_table(table)}")
    if len(tables) > MAX_LISTED:
        lines.append(f"  and {len(tables) - MAX_LISTED} more")

    choices = _choices_for_by(rows)
    names = sorted(choices, key=lambda name: name not in ("heading", "table"))
    useful = (name for name in names if name not in NOT_OFFERED and _would_pair(rows, name, choices[name]))
    offered = [("by", name) for name in islice(useful, MAX_CHOICES)]
    advice = "To compare, write 'before' and 'after' above the two sides, or give them as two paths."
    lines.append(f"{advice} Or pick the sides here:" if offered else advice)
    return ChoiceNeeded("\n".join(lines), offered)


def _order_of_values(
    rows: pd.DataFrame, values: pd.Series, setting: str, known: Sequence[KnownSides]
) -> Order:
    """Keep the order of sides that the values only name anew. Else a number's lowest value comes first."""
    names = values.map(format_cell, na_action="ignore")
    distinct = list(values.dropna().unique())
    if not any(isinstance(value, str) for value in distinct):
        own = Order([format_cell(value) for value in sorted(distinct)], is_stated=True)
    elif setting in ("commit", "build"):
        own = order_of_builds(rows, names)
    else:
        own = order_by_names(names.dropna().unique())

    for sides, order in known:
        pairs = pd.DataFrame({"side": sides, "name": names}).dropna().drop_duplicates()
        is_one_to_one = pairs["side"].is_unique and pairs["name"].is_unique
        has_all = len(pairs) == len(order.names) == len(own.names)
        if is_one_to_one and has_all and (order.is_stated or not own.is_stated):
            return with_names(order, dict(pairs.to_numpy()))
    return own


def _with_values_as_sides(rows: pd.DataFrame, setting: str, values: pd.Series) -> pd.DataFrame:
    rows = rows.drop(columns="heading" if setting == "table" else setting, errors="ignore")
    if setting not in ("heading", "table"):  # the labels no longer tell sides apart, but rows
        rows = rows.assign(label=rows["side"])
    return rows.assign(side=values.map(lambda value: _side_name(setting, value), na_action="ignore"))


def _side_name(setting: str, value: object) -> str:
    prefix = "" if setting in ("heading", "commit", "table") else f"{setting}="
    return prefix + format_cell(value)


def _would_pair(rows: pd.DataFrame, setting: str, values: pd.Series) -> bool:
    """Tell whether some rows have a partner under `--by setting`."""
    order = _order_of_values(rows, values, setting, known=[])
    rows = _with_values_as_sides(rows, setting, values)
    first, *others = (_side_name(setting, name) for name in order.names[:MAX_SIDES_TRIED])
    return any(not pair(rows, first, other).after.empty for other in others)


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
