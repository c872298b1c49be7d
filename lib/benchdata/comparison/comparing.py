"""The function `compare`, and the `Comparison` that it returns."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING

import pandas as pd
from markupsafe import Markup

from benchdata.comparison.gate import Gate, decide
from benchdata.comparison.inputs import Input, read_inputs
from benchdata.comparison.pairing import Pairing, number_pairs, unpaired_rows, with_reasons_as_text
from benchdata.comparison.problems import (
    excuse_failures,
    history_hint,
    pairing_problems,
    unpaired_problems,
)
from benchdata.comparison.races import find_fastest, is_race, pair_sides, settings_of_sides, shown_duels
from benchdata.comparison.sides import Sides, find_sides
from benchdata.comparison.statistics import ENOUGH_LAUNCHES
from benchdata.comparison.verdicts import estimate
from benchdata.comparison.where import Where
from benchdata.errors import InputError
from benchdata.formats.extras import with_extras
from benchdata.formats.run_record import Output
from benchdata.problems import Kind, Problem, faults_and_doubts
from benchdata.show import html, terminal
from benchdata.show.comparisons import comparison_tables, fastest_table, unpaired_table
from benchdata.show.glance import glance
from benchdata.show.run_facts import about_runs
from benchdata.show.table import Table
from benchdata.table import (
    AS_CHOSEN,
    MATCHED_RUN,
    RESULTS,
    Record,
    column,
    drop_empty_columns,
    settings_of,
    to_records,
)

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
    - output: whether the sides compute the same, by a run's check: `matches`, `differs`,
      `differs as chosen` or `not checked`.
    - fastest: for a run of more than two sides, a row for each test with the fastest `side`, its `speedup`
      over the baseline, and in `tied_with` the sides that cannot be told from it. The test is `settled` if
      none of those is unclear. A side that lacks the test, or whose output differs, is `left_out`.
      `rows` then names in `against` the side that each row is compared with.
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
    fastest: pd.DataFrame = field(default_factory=pd.DataFrame)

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
        status, why = decide(self.all_rows, self.problems, self.threshold, self.output, fail_on_unclear)
        return Gate(status == 0, why)

    def to_dict(self) -> Record:
        """Return the comparison as plain values, as `labbook compare --format json` prints it.

        The keys are `baseline`, `threshold`, `output`, `rows`, `unpaired`, `warnings` and `problems`.
        A run of more than two sides adds `fastest`.
        """
        fields = {
            "baseline": self.baseline,
            "threshold": self.threshold,
            "output": self.output,
            "rows": _nested_records(self.rows, [*self.rows.filter(["against"]), *RESULTS]),
            "unpaired": _nested_records(self.unpaired, ["value", "source", "line", "reason"]),
            "warnings": self.warnings,
            "problems": [asdict(problem) for problem in self.problems],
        }
        if not self.fastest.empty:
            fields["fastest"] = _nested_records(
                self.fastest, ["speedup", "tied_with", "left_out", "settled", "confirmed"]
            )
        return fields

    def tables(self) -> list[Table]:
        """Return the printed tables: one for each side and tool, the fastest sides, and the unpaired rows."""
        tables = comparison_tables(
            self.rows, self.baseline, self.has_baseline, self.threshold, ENOUGH_LAUNCHES
        )
        if not self.fastest.empty:
            tables.append(fastest_table(self.fastest, self.baseline, self.threshold))
        if not self.unpaired.empty:
            tables.append(unpaired_table(self.unpaired, self.all_rows))
        return tables

    def glance(self) -> Markup:
        """Sum up in a few lines of HTML: the verdicts' counts, and the worst, best and unpaired rows."""
        summary = glance(self.all_rows, self.unpaired, self.threshold, self.baseline, self.has_baseline)
        if self.fastest.empty:
            return summary
        return html.report([fastest_table(self.fastest, self.baseline, self.threshold)], []) + summary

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
    - names: your own names for the sides, in the order in which they are shown, as a list or as "old,new".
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
    duels = shown_duels(found, has_chosen_baseline=baseline not in (None, ""))
    all_pairings = pair_sides(found, duels)
    pairings = [all_pairings[duel] for duel in duels]
    pair_numbers = number_pairs(pairings)
    unpaired = unpaired_rows(found.rows, pairings, pair_numbers.index, is_one_text=len(inputs.names) == 1)

    baseline = found.order.names[0]
    is_baseline = found.rows["side"] == baseline
    problems = conditions.filter_problems(inputs.problems)
    problems = excuse_failures(problems, inputs.rows.loc[found.rows.index], is_baseline)
    problems += found.problems
    problems += history_hint(found)
    problems += [problem for pairing in pairings for problem in pairing_problems(pairing)]
    problems += unpaired_problems(unpaired, found.rows, baseline)
    unpaired = drop_empty_columns(with_reasons_as_text(unpaired))
    if pair_numbers.empty:
        listing = terminal.render([unpaired_table(unpaired, pd.DataFrame(), MAX_ROWS_IN_ERROR)])
        raise InputError("\n".join([*map(str, problems), listing]))

    total_rows = sum(pairing.after["pair"].nunique() for pairing in all_pairings.values())
    rows, row_problems = _compared_rows(found, pairings, total_rows, threshold)
    problems += row_problems
    is_shown = conditions.matches_results(rows)
    comparison = Comparison(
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
    if not is_race(found):
        return comparison
    shown_names = found.rows["side"].groupby(inputs.rows["side"]).first()  # by the run's own
    wrong_sides = [problem.side for problem in problems if problem.kind is Kind.OTHER_OUTPUT]
    fastest = find_fastest(found, all_pairings, set(shown_names.filter(wrong_sides)), total_rows, threshold)
    legend = [f"Names: {', '.join(shown_names + ' is ' + shown_names.index)}"] if names else []
    # Each side's command is shown, so the defaults that were filled in would only be clutter.
    doubts = [problem for problem in comparison.problems if problem.kind is not Kind.DEFAULT_ASSUMED]
    return replace(comparison, fastest=fastest, about=legend + comparison.about, problems=doubts)


def _compared_rows(
    sides: Sides, pairings: list[Pairing], total_rows: int, threshold: float
) -> tuple[pd.DataFrame, list[Problem]]:
    """Estimate the rows of each side that has any, and collect the problems with them."""
    frames, problems = [], []
    for pairing in pairings:
        if not pairing.after.empty:
            rows, own_problems = estimate(pairing, sides, total_rows, threshold)
            if is_race(sides):
                rows = rows.drop(columns=settings_of_sides(sides), errors="ignore")
                rows.insert(1, "against", pairing.baseline)
            frames.append(rows)
            problems += own_problems
    rows = with_extras(pd.concat(frames, ignore_index=True))
    return drop_empty_columns(rows).drop(columns="measured_at", errors="ignore"), problems


def _output_of(measurements: pd.DataFrame, problems: list[Problem]) -> Output:
    """Tell whether the sides compute the same. A run's check speaks only of its own sides."""
    if any(problem.kind is Kind.OTHER_OUTPUT for problem in problems):
        return Output.DIFFERS
    runs = column(measurements, MATCHED_RUN)
    if runs.isna().any() or runs.nunique() > 1:
        return Output.NOT_CHECKED
    return Output.DIFFERS_AS_CHOSEN if column(measurements, AS_CHOSEN).notna().any() else Output.MATCHES


def _paired_measurements(sides: Sides, pair_numbers: pd.Series, shown_pairs: pd.Index) -> pd.DataFrame:
    """Return the measurements that went into the shown rows, side by side."""
    rows = sides.rows.loc[pair_numbers.index].assign(pair=pair_numbers)
    rows = rows.sort_values("side", key=lambda side: side.map(sides.order.names.index), kind="stable")
    return drop_empty_columns(rows[rows["pair"].isin(shown_pairs)])


def _nested_records(rows: pd.DataFrame, fields: list[str]) -> list[Record]:
    """Convert rows to dicts of these fields, with each row's settings in a dict of their own."""
    records = to_records(rows.reindex(columns=["side", "tool", "phase", "unit", *fields]))
    return [record | {"settings": stated} for record, stated in zip(records, settings_of(rows), strict=True)]
