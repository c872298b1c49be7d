"""The function `compare`, and the `Comparison` that it returns."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from numbers import Real
from typing import TYPE_CHECKING

import pandas as pd
from markupsafe import Markup

from benchdata.comparison.gate import Gate, gate
from benchdata.comparison.inputs import Input, read_inputs
from benchdata.comparison.options import Where
from benchdata.comparison.pairing import number_pairs, pair, unpaired_rows, with_reasons_as_text
from benchdata.comparison.problems import excuse_baseline, history_hint, pairing_problems, unpaired_problems
from benchdata.comparison.sides import Sides, find_sides
from benchdata.comparison.statistics import ENOUGH_LAUNCHES
from benchdata.comparison.verdicts import estimate
from benchdata.errors import InputError
from benchdata.formats.extras import with_extras
from benchdata.formats.runs import Output
from benchdata.problems import Kind, Problem, faults_and_doubts
from benchdata.reading import about_runs
from benchdata.show import html, terminal
from benchdata.show.comparisons import comparison_tables, unpaired_table
from benchdata.show.glance import glance
from benchdata.show.table import Table
from benchdata.table import MATCHED_RUN, RESULTS, Record, column, drop_empty_columns, settings_of, to_records

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_THRESHOLD = 2.0  # percent
MAX_ROWS_IN_ERROR = 20


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """The result of `compare`. It prints as text, and displays itself as tables in a notebook.

    - baseline: the name of the side that the others are compared with.
    - threshold: the change, in percent, within which two results count as the same.
    - rows: a row for each pair, with its `side` and settings, and with `before`, `after`, `speedup`,
      `low`, `high`, `verdict` and `confirmed`. A speedup above 1 is better, for times as for rates.
    - hidden_rows: the rows that a condition on results, such as `verdict=slower`, took out of `rows`.
    - unpaired: the measurements without a partner, each with its `reason`.
    - problems: the doubts about the input, each with its `kind` and `message`.
    - measurements: what went into `rows`, in long form, with a `value` for each `side` and launch.
      Its column `pair` is the index in `rows`.
    - about: lines that name the commits, commands and machine, where the input is the folder of a run.
    - output: whether both sides compute the same, by a run's check: `matches`, `differs` or `not checked`.
    """

    baseline: str
    threshold: float
    rows: pd.DataFrame
    hidden_rows: pd.DataFrame
    unpaired: pd.DataFrame
    problems: list[Problem]
    measurements: pd.DataFrame
    about: list[str]
    output: str

    @property
    def warnings(self) -> list[str]:
        """Each of the `problems` as text, with its file and line where it has one."""
        return [str(problem) for problem in self.problems]

    @property
    def all_rows(self) -> pd.DataFrame:
        """`rows` and `hidden_rows` together, in their first order."""
        if self.hidden_rows.empty:
            return self.rows
        return pd.concat([self.rows, self.hidden_rows]).sort_index()

    @property
    def has_baseline(self) -> bool:
        """Whether the input or the user said which side is the baseline."""
        return all(problem.kind is not Kind.NO_BASELINE for problem in self.problems)

    def gate(self, fail_on_unclear: bool = False) -> Gate:
        """Decide whether nothing got slower, as `--fail-on-regression` does. Hidden rows count too.

        - fail_on_unclear: pass only if every row's range rules out a loss beyond the threshold.

        Returns the named tuple `(passes, why)`. `why` starts with Passed, Inconclusive, Failed
        or Not settled.
        """
        return gate(self.all_rows, self.problems, self.threshold, fail_on_unclear)

    def to_dict(self) -> Record:
        """Return the comparison as plain values, as `labbook compare --format json` prints it.

        The keys are `baseline`, `threshold`, `output`, `rows`, `unpaired`, `warnings` and `problems`.
        """
        return {
            "baseline": self.baseline,
            "threshold": self.threshold,
            "output": self.output,
            "rows": _nested_records(self.rows, RESULTS),
            "unpaired": _nested_records(self.unpaired, ["value", "source", "line", "reason"]),
            "warnings": self.warnings,
            "problems": [asdict(problem) for problem in self.problems],
        }

    def tables(self) -> list[Table]:
        """Return the printed tables: one for each side and tool, then one of the rows without a partner."""
        tables = comparison_tables(self.rows, self.baseline, self.threshold, ENOUGH_LAUNCHES)
        if not self.unpaired.empty:
            tables.append(unpaired_table(self.unpaired, self.all_rows))
        return tables

    def glance(self) -> Markup:
        """Sum up in a few lines of HTML: the verdicts' counts, and the worst, best and unpaired rows."""
        return glance(self.all_rows, self.unpaired, self.threshold, self.baseline, self.has_baseline)

    def plot(self, x: str | None = None) -> "Figure":
        """Draw the sides against a setting, or else each row's speedup with its range.

        - x: the setting for the x axis. The default is depth, B or KV length, if one of them varies.

        Returns a matplotlib figure, which shows itself in a notebook and has `savefig`. pyplot does
        not know of it, so it needs no closing. Raises InputError if `x` does not vary among the rows.
        """
        from benchdata.show.plots import plot_comparison  # seaborn is slow to import

        rows = self.hidden_rows if self.rows.empty else self.rows
        return plot_comparison(rows, self.baseline, self.threshold, x)

    def __repr__(self) -> str:
        faults, doubts = faults_and_doubts(self.problems)
        return "\n".join([*faults, terminal.render(self.tables()), *self.about, *doubts])

    def _repr_html_(self) -> str:
        return html.report(self.tables(), self.warnings) + html.facts(self.about)


def compare(
    *sides: Input,
    by: str | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    baseline: str | None = None,
    names: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
    as_launches: bool = False,
    unit: str | None = None,
    test: str | None = None,
) -> Comparison:
    """Compare benchmark results: pair their rows by settings, and give each pair a speedup and a verdict.

    - sides: paths, open files, or DataFrames from `read`; or one list of them. Of several, the first is
      the baseline. A single one must hold the sides itself, as under the labels `before` and `after`.
    - by: take the values of this setting as the sides, such as `fa`; or each `heading`, `table` or `commit`.
    - threshold: the change, in percent, within which two results count as the same.
    - baseline: the name of the side to compare the others with, whatever the names or their order say.
    - names: your own names for the sides, in the order found, as a list or as "old,new".
    - where: keep only the rows that meet these conditions, such as `fa=1` or `verdict=slower`.
    - as_launches: count equal rows from different files or tables as launches of one set-up.
    - unit: the unit of a hand-made table that states none, such as `ms`.
    - test: the test of a hand-made table that states none, such as `tg128`.

    Returns a `Comparison`. Raises InputError if the sides are not evident, or if no row has a partner.
    """
    if not isinstance(threshold, Real) or not 0 <= threshold < math.inf:
        raise InputError(f"threshold must be a number of 0 or more, not {threshold!r}.")
    if isinstance(names, str):
        names = [name.strip() for name in names.split(",") if name.strip()]
    given = sides[0] if len(sides) == 1 and isinstance(sides[0], list | tuple) else sides
    conditions = Where.parse(where)

    inputs = read_inputs(given, conditions.settings, as_launches, unit, test)
    found = find_sides(conditions.filter_measurements(inputs.rows), inputs, by, baseline, names)
    baseline, *changes = found.order.names
    pairings = {side: pair(found.rows, baseline, side) for side in changes}
    pair_numbers = number_pairs(list(pairings.values()))
    unpaired = unpaired_rows(found.rows, pairings, pair_numbers.index, is_one_text=len(inputs.names) == 1)

    is_baseline = found.rows["side"] == baseline
    problems = excuse_baseline(inputs.problems, inputs.rows.loc[found.rows.index], is_baseline)
    problems += found.problems
    problems += history_hint(found)
    problems += pairing_problems(pairings, baseline)
    problems += unpaired_problems(unpaired, found.rows, baseline)
    unpaired = drop_empty_columns(with_reasons_as_text(unpaired))
    if pair_numbers.empty:
        listing = terminal.render([unpaired_table(unpaired, pd.DataFrame(), MAX_ROWS_IN_ERROR)])
        raise InputError("\n".join([*map(str, problems), listing]))

    rows_of_sides = []
    for pairing in pairings.values():
        if not pairing.after.empty:
            side_rows, side_problems = estimate(pairing, found, pair_numbers.max() + 1, threshold)
            rows_of_sides.append(side_rows)
            problems += side_problems
    rows = with_extras(pd.concat(rows_of_sides, ignore_index=True))
    rows = drop_empty_columns(rows).drop(columns="measured_at", errors="ignore")
    is_shown = conditions.matches_results(rows)

    return Comparison(
        baseline=baseline,
        threshold=threshold,
        rows=rows[is_shown],
        hidden_rows=rows[~is_shown],
        unpaired=unpaired,
        problems=list(dict.fromkeys(problems)),
        measurements=_paired_measurements(found, pair_numbers, rows.index[is_shown]),
        about=about_runs(*(source for source in given if not isinstance(source, pd.DataFrame))),
        output=_output_of(found.rows, problems).value,
    )


def _output_of(measurements: pd.DataFrame, problems: list[Problem]) -> Output:
    """Tell whether the sides compute the same. A run's check speaks only of its own two sides."""
    if any(problem.kind is Kind.OTHER_OUTPUT for problem in problems):
        return Output.DIFFERS
    runs = column(measurements, MATCHED_RUN)
    return Output.MATCHES if runs.notna().all() and runs.nunique() == 1 else Output.NOT_CHECKED


def _paired_measurements(sides: Sides, pair_numbers: pd.Series, shown_pairs: pd.Index) -> pd.DataFrame:
    """Return the measurements that went into the shown rows, side by side."""
    rows = sides.rows.loc[pair_numbers.index].assign(pair=pair_numbers)
    rows = rows.sort_values("side", key=lambda side: side.map(sides.order.names.index), kind="stable")
    return drop_empty_columns(rows[rows["pair"].isin(shown_pairs)])


def _nested_records(rows: pd.DataFrame, fields: list[str]) -> list[Record]:
    """Convert rows to dicts of these fields, with each row's settings in a dict of their own."""
    records = to_records(rows.reindex(columns=["side", "tool", "phase", "unit", *fields]))
    return [record | {"settings": stated} for record, stated in zip(records, settings_of(rows), strict=True)]
