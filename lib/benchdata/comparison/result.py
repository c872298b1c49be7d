"""The Comparison that `compare` returns. It borrows from `views` only in order to show itself."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import pandas as pd
from markupsafe import Markup

from benchdata.comparison.gate import Gate, gate
from benchdata.problems import Kind, Problem
from benchdata.show import html, terminal
from benchdata.show.comparisons import comparison_tables, unpaired_table
from benchdata.show.glance import glance
from benchdata.show.table import Table
from benchdata.table import RESULTS, Record, settings_of, to_records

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
    - problems: the doubts about the input, each with its `kind` and `message`.
    - hidden_rows: those that a condition on their result, such as `verdict=slower`, took out of `rows`.
    - about: the commits, commands and machine, where the input is the folder of a run.
    """

    baseline: str
    threshold: float
    rows: pd.DataFrame
    hidden_rows: pd.DataFrame
    unpaired: pd.DataFrame
    problems: list[Problem]
    measurements: pd.DataFrame
    about: list[str]

    @property
    def warnings(self) -> list[str]:
        """The problems in words."""
        return list(map(str, self.problems))

    @property
    def all_rows(self) -> pd.DataFrame:
        """The rows, with those that a condition on their result hides."""
        return pd.concat([self.rows, self.hidden_rows]).sort_index() if len(self.hidden_rows) else self.rows

    @property
    def has_baseline(self) -> bool:
        """Whether the input or the user said which side is the baseline."""
        return all(problem.kind is not Kind.NO_BASELINE for problem in self.problems)

    def gate(self, fail_on_unclear: bool = False) -> Gate:
        """Return whether nothing got slower, and why, as `--fail-on-regression` would say it.

        With `fail_on_unclear`, it passes only where every row's range rules a loss out.
        """
        return gate(self.all_rows, self.problems, self.threshold, fail_on_unclear)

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
            "problems": list(map(asdict, self.problems)),
        }

    def tables(self) -> list[Table]:
        """A table for each side and tool, then one of the rows without a partner."""
        tables = comparison_tables(self.rows, self.baseline, self.threshold)
        return tables if self.unpaired.empty else [*tables, unpaired_table(self.unpaired)]

    def glance(self) -> Markup:
        """The answer in a few lines of HTML."""
        return glance(self.all_rows, self.unpaired, self.threshold, self.baseline, self.has_baseline)

    def plot(self, x: str | None = None) -> "Figure":
        """The sides against the setting `x` (by default depth, B or KV length), or else the speedups."""
        from benchdata.show.overview import draw

        rows = self.rows if len(self.rows) else self.hidden_rows
        return draw(rows, self.baseline, self.threshold, x)[0]

    def __repr__(self) -> str:
        return "\n".join([terminal.render(self.tables()), *self.about, *self.warnings])

    def _repr_html_(self) -> str:
        return html.report(self.tables(), self.warnings) + html.facts(self.about)
