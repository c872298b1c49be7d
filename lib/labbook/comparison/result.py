"""`compare`, and the Comparison that it returns."""

import math
from dataclasses import dataclass

import pandas as pd

from labbook.comparison import statistics
from labbook.comparison.pairing import Pair, pair
from labbook.comparison.sides import Input, find_sides
from labbook.errors import InputError
from labbook.measurements import (
    INFO,
    RESULTS,
    Record,
    is_time,
    settings_of,
    tidy,
    to_frame,
    to_records,
)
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
            return [
                {name: row[name] for name in ["side", "tool", "phase", "unit", *fields]}
                | {"settings": settings_of(row)}
                for row in to_records(frame)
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


def compare(*sides: Input, by: str | None = None, threshold: float = 2.0) -> Comparison:
    """Compare paths or measurements with the first of them, or the sides inside a single one.

    `by` makes the values of one setting the sides. Changes within `threshold` percent count as
    the same. Raises InputError where nothing pairs.
    """
    if not 0 <= threshold < math.inf:
        raise InputError(f"The threshold must be a percentage of 0 or more, not {threshold}.")
    named, warnings = find_sides(sides, by)
    baseline, *others = named
    pairings = {side: pair(named[baseline], named[side]) for side in others}
    for side, pairing in pairings.items():
        warnings += pairing.warnings
        if not pairing.pairs:
            warnings.append(f"No row of {side} pairs with one of {baseline}.")
    pairs = [found for pairing in pairings.values() for found in pairing.pairs]
    unpaired = to_frame(row for pairing in pairings.values() for row in pairing.unpaired)
    if not pairs:
        raise InputError("\n".join([*warnings, terminal.render([unpaired_table(unpaired.head(20))])]))
    rows = pd.DataFrame([_judge(found, len(pairs), threshold) for found in pairs])
    rows = tidy(rows.astype({"low": float, "high": float}))
    return Comparison(baseline, threshold, rows, unpaired, list(dict.fromkeys(warnings)))


def _judge(found: Pair, rows: int, threshold: float) -> Record:
    before, after = (
        statistics.Sample([row["value"] for row in side], [row["stddev"] for row in side])
        for side in (found.before, found.after)
    )
    first = found.after[0]
    speedup = before.centre / after.centre if is_time(first["unit"]) else after.centre / before.centre
    bounds = statistics.interval(speedup, before, after, rows)
    verdict = statistics.verdict(speedup, bounds, threshold)
    return {
        **{name: first[name] for name in ("side", "tool", "phase", "unit")},
        **found.settings,
        "before": float(before.centre),
        "after": float(after.centre),
        "speedup": speedup,
        "low": bounds and bounds[0],
        "high": bounds and bounds[1],
        "verdict": verdict,
        "confirmed": statistics.has_enough_launches(before, after) and verdict != "unclear",
        # Other figures that both sides share, such as N_KV, describe the pair.
        **{n: v for n, v in first.items() if n.startswith(INFO) and v == found.before[0].get(n)},
        "info_launches": min(len(found.before), len(found.after)),
    }
