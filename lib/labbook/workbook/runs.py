"""Our own kernels' measurements for a notebook: this machine's CPU, beside a recorded GPU."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from labbook.comparison import compare
from labbook.measurements import select, tidy
from labbook.notebook import timing
from labbook.workbook.display import figure


@dataclass(frozen=True)
class Runs:
    """One experiment on both machines. The column `machine` says `CPU` or `GPU`."""

    rows: pd.DataFrame
    is_live: bool

    def __iter__(self) -> Iterator[tuple[str, pd.DataFrame]]:
        return ((name, tidy(rows)) for name, rows in self.rows.groupby("machine"))

    @property
    def origin(self) -> str:
        return timing.origin(self.rows, self.is_live)

    def speedups(self, before: Mapping[str, Any], after: Mapping[str, Any]) -> pd.DataFrame:
        """The rows with the switches `after`, compared with those with the switches `before`."""
        compared = []
        for _, rows in self:
            sides = (select(rows, **switches).drop(columns=list(switches)) for switches in (before, after))
            compared.append(compare(*sides).rows)
        return tidy(pd.concat(compared))

    @contextmanager
    def panels(
        self, alt: str, rows: pd.DataFrame | None = None, **options: Any
    ) -> Iterator[list[tuple[Axes, pd.DataFrame]]]:
        """A figure with a panel for each machine, and its share of `rows` (by default, of all)."""
        shown = self.rows if rows is None else rows
        with figure(alt, self.origin, 2, **{"height": 3.8} | options) as axes:
            for ax, (name, _) in zip(axes, self, strict=True):
                ax.set_title(f"our {name} kernel")
            yield [(ax, select(shown, machine=name)) for ax, (name, _) in zip(axes, self, strict=True)]
