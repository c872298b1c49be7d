"""A table that is ready to show: its cells are text, and any renderer can take it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from benchdata.table import format_cell


@dataclass(frozen=True)
class Table:
    title: str
    cells: pd.DataFrame
    notes: Sequence[str] = ()
    keys: int = 0  # how many columns at the left say what a row is about
    speedups: pd.Series | None = None  # of the rows, where they have one

    def shortened(self, rows: int) -> "Table":
        """With only so many rows: the worst and the best, or else the first."""
        if len(self.cells) <= rows:
            return self
        if self.speedups is None:
            places, which = list(range(rows)), f"first {rows}"
        else:
            ranked = self.speedups.to_numpy().argsort(kind="stable").tolist()
            places, which = (
                ranked[: rows // 2] + ranked[-rows // 2 :],
                f"{rows // 2} worst and {rows // 2} best",
            )
        title = f"{self.title} (the {which} of {len(self.cells)} rows)"
        return Table(title, self.cells.iloc[places], self.notes, self.keys)

    def ranked(self) -> "Table":
        """The worst row first."""
        if self.speedups is None:
            return self
        places = self.speedups.to_numpy().argsort(kind="stable")
        ordered = {"cells": self.cells.iloc[places], "speedups": self.speedups.iloc[places]}
        return replace(self, title=f"{self.title}, the worst first", **ordered)

    @property
    def headers(self) -> list[str]:
        return [str(name) for name in self.cells]

    @cached_property
    def body(self) -> list[list[str]]:
        return [[format_cell(cell) for cell in row] for row in self.cells.astype(object).to_numpy()]

    @cached_property
    def numeric(self) -> list[bool]:
        """Which columns hold numbers, and are set flush right."""
        columns = zip(*self.body, strict=True) if len(self.cells) else [[]] * len(self.headers)
        return [all(re.match(r"[-+−±]?\s?\d|$", cell) for cell in column) for column in columns]


def format_ratio(value: float, threshold: float) -> str:
    """A speedup with three decimals, or more where rounding would move it onto or across a limit."""
    limits = (1 / (1 + threshold / 100), 1, 1 + threshold / 100)
    sides = [value > limit for limit in limits], [value < limit for limit in limits]
    for shown in (f"{value:.{digits}f}" for digits in range(3, 7)):
        if ([float(shown) > limit for limit in limits], [float(shown) < limit for limit in limits]) == sides:
            return shown
    return f"{value:.3f}"


def format_value(value: float) -> str:
    """A measured value with the tools' two decimals, or more where those would hide it."""
    return f"{value:.2f}" if value >= 0.1 else f"{value:.3g}"
