"""What could serve as the sides where none are evident, and how to tell the user."""

from itertools import islice

import pandas as pd

from benchdata.errors import ChoiceNeeded
from benchdata.table import COMMIT, column, format_cell, group_id, is_setting, setup_id

MAX_CHOICES = 6


def choices_in(rows: pd.DataFrame) -> dict[str, pd.Series]:
    """What `--by` can take here, with each row's value."""
    choices = {name: rows[name] for name in rows if is_setting(name)}
    choices |= {
        "heading": _headings(rows),
        "commit": rows["commit"] if "commit" in rows and COMMIT not in rows else column(rows, COMMIT),
        "build": column(rows, "info_build"),
        "table": "table " + _tables(rows).astype(str),
    }
    return {name: values for name, values in choices.items() if values.nunique() > 1}


def _headings(rows: pd.DataFrame) -> pd.Series:
    """All that the labels above a row say."""
    own, title = (column(rows, name).map(format_cell) for name in ("heading", "info_heading"))
    both = own.where(own != "", title) + ", " + rows["side"].map(format_cell)
    return both.str.strip(", ").replace("", None)


def _tables(rows: pd.DataFrame) -> pd.Series:
    """Number the tables. Lines without a header are one table until a test comes again."""
    rows = rows.assign(heading=_headings(rows))
    places = ["source", "tool", "heading", "info_table"]
    again = rows.groupby(setup_id(rows, *places)).cumcount().where(column(rows, "info_table").isna())
    return 1 + group_id(rows.assign(again=again), [*places, "again"])


def one_side_only(rows: pd.DataFrame) -> ChoiceNeeded:
    """Make the error that lists the tables in the input, and the ways to pick sides among them."""
    lines = ["Found one side only: nothing here names both a before and an after. The input holds:"]
    tables = rows.assign(heading=_headings(rows)).groupby(_tables(rows))
    for number, table in islice(tables, 12):
        first = table.iloc[0]
        under = f" under {first['heading']!r}" if format_cell(first["heading"]) else ""
        start, end = format_cell(table["line"].min()), format_cell(table["line"].max())
        place = f"{format_cell(first['source'])}, lines {start} to {end}"
        lines += [f"  table {number}: {len(table)} measurements of {first['tool']}{under} ({place})"]
    if len(tables) > 12:
        lines.append(f"  and {len(tables) - 12} more")
    names = [name for name in choices_in(rows) if name not in ("pp", "tg", "metric")]
    names.sort(key=lambda name: name not in ("heading", "table"))
    advice = "To compare, write 'before' and 'after' above the two sides, or give them as two paths."
    lines.append(f"{advice} Or pick the sides here:" if names else advice)
    return ChoiceNeeded("\n".join(lines), [("by", name) for name in names[:MAX_CHOICES]])
