"""A table that is ready to show: its cells are text, and any renderer can take it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Table:
    title: str
    cells: pd.DataFrame
    notes: Sequence[str] = ()

    @property
    def headers(self) -> list[str]:
        return [str(name) for name in self.cells]

    @property
    def body(self) -> list[list[str]]:
        return [[text(cell) for cell in row] for row in self.cells.astype(object).to_numpy()]

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold numbers, and are set flush right."""
        columns = zip(*self.body, strict=True) if len(self.cells) else [[]] * len(self.headers)
        return [all(re.match(r"[-+−±]?\s?\d|$", cell) for cell in column) for column in columns]


def text(cell: object) -> str:
    """A value as a cell: nothing for a gap, and no `.0` on a whole number."""
    if pd.isna(cell):
        return ""
    return f"{cell:.12g}" if isinstance(cell, float) else str(cell)


def figure(value: float) -> str:
    """A measured value with the tools' two decimals, or more where those would hide it."""
    return f"{value:.2f}" if value >= 0.1 else f"{value:.3g}"
