"""The Comparison that `compare` returns. It borrows from `views` only in order to show itself."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd
from markupsafe import Markup

from labbook.errors import as_parameters
from labbook.measurements import RESULTS, Record, settings_of, to_records
from labbook.views import html, terminal
from labbook.views.comparisons import comparison_tables, unpaired_table
from labbook.views.glance import glance
from labbook.views.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Each side against the baseline. It prints as text, and displays itself in a notebook.

    - rows: the settings of each pair, with `before`, `after`, `speedup`, `low`, `high`, `verdict`
      and `confirmed`.
    - measurements: what went into them, in long form: a `value` for each `side` and launch.
      Its column `pair` is the index of the row.
    - unpaired: the measurements without a partner, and the `reason`.
    - about: the commits, commands and machine, where the input is the folder of a run.
    """

    baseline: str
    threshold: float
    rows: pd.DataFrame
    unpaired: pd.DataFrame
    warnings: list[str]
    measurements: pd.DataFrame = field(default_factory=pd.DataFrame)
    about: list[str] = field(default_factory=list)
    is_baseline_assumed: bool = False

    def to_dict(self) -> Record:
        """What `labbook compare --format json` prints."""

        def nest(frame: pd.DataFrame, fields: list[str]) -> list[Record]:
            own = to_records(frame.reindex(columns=["side", "tool", "phase", "unit", *fields]))
            return [row | {"settings": stated} for row, stated in zip(own, settings_of(frame), strict=True)]

        return {
            "baseline": self.baseline,
            "threshold": self.threshold,
            "rows": nest(self.rows, RESULTS),
            "unpaired": nest(self.unpaired, ["value", "source", "line", "reason"]),
            "warnings": self.warnings,
        }

    def tables(self) -> list[Table]:
        """A table for each side and tool, then one of the rows without a partner."""
        tables = comparison_tables(self.rows, self.baseline, self.threshold)
        return tables if self.unpaired.empty else [*tables, unpaired_table(self.unpaired)]

    def glance(self) -> Markup:
        """The answer in a few lines of HTML."""
        verb = "was assumed to be" if self.is_baseline_assumed else "is"
        return glance(self.rows, self.unpaired, self.threshold, f"The baseline {verb} {self.baseline}.")

    def plot(self, x: str | None = None) -> "Figure":
        """The sides against the setting `x` (by default depth, B or KV length), or else the speedups."""
        from labbook.views.overview import draw

        return draw(self.rows, self.baseline, self.threshold, x)[0]

    def __repr__(self) -> str:
        return "\n".join([terminal.render(self.tables()), *self.about, *self.warnings])

    def _repr_html_(self) -> str:
        return html.report(self.tables(), map(as_parameters, self.warnings)) + html.facts(self.about)
