"""`compare`, and the Comparison that it returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from labbook.comparison import checks, statistics
from labbook.comparison.filtering import keep_where
from labbook.comparison.inputs import INPUT, Input, gather
from labbook.comparison.launches import ran_as_blocks
from labbook.comparison.pairing import SEVERAL_TIMES, Pairing, pair
from labbook.comparison.sides import find_sides
from labbook.errors import InputError
from labbook.measurements import COMMIT, INFO, RESULTS, Record, is_setting, is_time, tidy, to_records
from labbook.parameters import as_number
from labbook.views import html, terminal
from labbook.views.comparisons import comparison_tables, unpaired_table
from labbook.views.table import Table


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Each side against the baseline. It prints as text, and displays itself in a notebook.

    `rows` has the settings of each pair, with `before`, `after`, `speedup`, `low`, `high`,
    `verdict` and `confirmed`. `unpaired` has the measurements without a partner, and the `reason`.
    """

    baseline: str
    threshold: float
    rows: pd.DataFrame
    unpaired: pd.DataFrame
    warnings: list[str]

    def to_dict(self) -> Record:
        """What `labbook compare --format json` prints."""

        def nest(frame: pd.DataFrame, fields: list[str]) -> list[Record]:
            own = to_records(frame.reindex(columns=["side", "tool", "phase", "unit", *fields]))
            settings = to_records(frame[["tool", *filter(is_setting, frame)]])
            return [
                row
                | {"settings": {n: value for n, value in stated.items() if value is not None and n != "tool"}}
                for row, stated in zip(own, settings, strict=True)
            ]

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

    def __repr__(self) -> str:
        return "\n".join([terminal.render(self.tables()), *self.warnings])

    def _repr_html_(self) -> str:
        return "".join([*map(html.table, self.tables()), html.notes(self.warnings)])


def compare(
    *sides: Input,
    by: str | None = None,
    threshold: float = 2.0,
    baseline: str | None = None,
    names: Sequence[str] = (),
    where: str | Sequence[str] = (),
    as_launches: bool = False,
) -> Comparison:
    """Compare paths or measurements with the first of them, or the sides inside a single one.

    - by: the sides are the values of this setting, or each `heading`, `table` or `commit`.
    - threshold: changes within so many percent count as the same.
    - baseline, names: the side to compare with; your own names for the sides, in the order found.
    - where: keep only the rows that meet these conditions, such as `fa=1` or `depth>=4096`.
    - as_launches: equal rows from different files or tables are launches of one set-up.

    Raises InputError where the sides are not evident, or nothing pairs.
    """
    threshold = as_number("threshold", threshold)
    rows, inputs, warnings = gather(sides, as_launches)
    found = find_sides(keep_where(rows, [where] if isinstance(where, str) else where), inputs, by)
    found.choose(baseline, list(names))
    baseline, *others = found.order
    pairings = [pair(found.rows, baseline, side) for side in others]
    warnings += found.warnings
    for side, pairing in zip(others, pairings, strict=True):
        warnings += pairing.warnings
        if pairing.after.empty:
            warnings.append(f"No row of {side} pairs with one of {baseline}.")

    unpaired = pd.concat(pairing.unpaired for pairing in pairings)
    if len(inputs) == 1:  # within one text, a baseline row need not have a partner on every side
        unpaired = unpaired[~unpaired.index.isin([n for pairing in pairings for n in pairing.before.index])]
    unpaired = tidy(unpaired.drop(columns=INPUT))
    if (unpaired["reason"] == SEVERAL_TIMES).any():
        warnings.append(
            "Equal rows may be different machines or model files, so they are not averaged. "
            "If they are launches of one set-up, each in its own file or table, add --as-launches."
        )
    count = sum(pairing.after["pair"].nunique() for pairing in pairings)
    if not count:
        raise InputError("\n".join([*warnings, terminal.render([unpaired_table(unpaired, most=20)])]))
    judged = [_judge(pairing, count, threshold, warnings) for pairing in pairings if len(pairing.after)]
    return Comparison(baseline, threshold, tidy(pd.concat(judged)), unpaired, list(dict.fromkeys(warnings)))


def _judge(pairing: Pairing, count: int, threshold: float, warnings: list[str]) -> pd.DataFrame:
    """A row for each pair, in a comparison of `count` rows."""
    sides = pairing.before, pairing.after
    before, after = (statistics.Sample.of(side["value"], side["stddev"], side["pair"]) for side in sides)
    old, new = (side[~side["pair"].duplicated()].set_index("pair").sort_index() for side in sides)
    times = [unit for unit in new["unit"].unique() if is_time(unit)]
    speedup = pd.Series(after.centre / before.centre).mask(
        new["unit"].isin(times), before.centre / after.centre
    )
    low, high = statistics.interval(speedup.to_numpy(), before, after, count)
    verdict = statistics.verdict(speedup, low, high, threshold)

    is_repeated = statistics.has_enough_launches(before, after)
    if is_repeated.any() and (in_blocks := is_repeated & ran_as_blocks(*sides).to_numpy()).any():
        is_repeated = is_repeated & ~in_blocks
        warnings.append(
            "All launches of one side ran before those of the other, so a drift of the machine would "
            "look like a change. That confirms nothing: launch the sides in turn."
        )
    warnings += checks.odd_launches(before, after, new["launch"])
    warnings += checks.token_counts(old, new) + checks.typed_speedups(old, new, speedup)

    results = [before.centre, after.centre, speedup, low, high, verdict, is_repeated & (verdict != "unclear")]
    # Other figures that both sides share, such as N_KV, describe the pair.
    shared = {n: new[n].where(new[n] == old[n]) for n in new if n.startswith(INFO) and n != INPUT}
    rows = new[["side", "tool", "phase", "unit", *filter(is_setting, new)]]
    launches = pd.Series(before.launches).clip(upper=after.launches).astype(int)
    if COMMIT in new and COMMIT in old:
        shared["info_builds"] = (old[COMMIT].astype(str) + " → " + new[COMMIT].astype(str)).where(
            old[COMMIT].notna() & new[COMMIT].notna()
        )
    return rows.assign(**dict(zip(RESULTS, results, strict=True)), **shared, info_launches=launches)
