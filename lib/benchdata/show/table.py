"""A table that is ready to show, which the terminal, Markdown and HTML renderers all take."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from benchdata.table import format_cell

NUMBER_OR_EMPTY = re.compile(r"[-+−±]?\s?\d|$")  # how such a cell starts


@dataclass(frozen=True)
class Table:
    """A title, cells, and the notes below them.

    - key_columns: how many columns at the left say what a row is about.
    - speedups: that of each row, in a table of a comparison.
    - settings: all settings, by which a page can filter the rows. It has the cells' index.
    """

    title: str
    cells: pd.DataFrame
    notes: Sequence[str] = ()
    key_columns: int = 0
    speedups: pd.Series | None = None
    settings: pd.DataFrame | None = None

    def shortened(self, max_rows: int) -> "Table":
        """Keep only so many rows: the worst and the best, or the first if they have no speedups."""
        if len(self.cells) <= max_rows:
            return self
        if self.speedups is None:
            cells, which = self.cells.head(max_rows), f"first {max_rows}"
        else:
            ranked, half = self.ranked().cells, max_rows // 2
            cells, which = pd.concat([ranked.head(half), ranked.tail(half)]), f"{half} worst and {half} best"
        title = f"{self.title} (the {which} of {len(self.cells)} rows)"
        return Table(title, cells, self.notes, self.key_columns)

    def ranked(self) -> "Table":
        """Sort the rows by their speedups, the worst first."""
        if self.speedups is None:
            return self
        order = self.speedups.to_numpy().argsort(kind="stable")
        return replace(self, cells=self.cells.iloc[order], speedups=self.speedups.iloc[order])

    @property
    def headers(self) -> list[str]:
        return [str(name) for name in self.cells]

    @cached_property
    def body(self) -> list[list[str]]:
        """The text of the cells, row by row."""
        return [[format_cell(cell) for cell in row] for row in self.cells.astype(object).to_numpy()]

    @cached_property
    def columns(self) -> list[list[str]]:
        """The text of the cells, column by column."""
        return [[row[number] for row in self.body] for number in range(len(self.headers))]

    @cached_property
    def numeric(self) -> list[bool]:
        """Which columns hold numbers, and are set flush right."""
        return [all(NUMBER_OR_EMPTY.match(cell) for cell in column) for column in self.columns]


def format_ratio(value: float, threshold: float) -> str:
    """Write a speedup with three decimals, or more where rounding would move it onto or across a limit."""
    limits = (1 / (1 + threshold / 100), 1, 1 + threshold / 100)

    def position(number: float) -> list[tuple[bool, bool]]:
        return [(number < limit, number > limit) for limit in limits]

    for decimals in range(3, 7):
        text = f"{value:.{decimals}f}"
        if position(float(text)) == position(value):
            return text
    return f"{value:.3f}"


def format_value(value: float) -> str:
    """Write a measured value with the tools' two decimals, or more where those would hide it."""
    return f"{value:.2f}" if value >= 0.1 else f"{value:.3g}"
