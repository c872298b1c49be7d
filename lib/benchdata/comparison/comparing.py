"""`compare`: gather the rows, find the sides, pair them, and judge each pair."""

import math
from collections.abc import Sequence
from numbers import Real

import pandas as pd

from benchdata.comparison.filtering import Filter, split_conditions
from benchdata.comparison.gaps import excuse_baseline, unpaired_problems
from benchdata.comparison.inputs import Input, gather
from benchdata.comparison.judging import judge
from benchdata.comparison.pairing import Pairing, pair, parts_of
from benchdata.comparison.result import Comparison
from benchdata.comparison.sides import Sides, find_sides
from benchdata.errors import InputError
from benchdata.formats.extras import with_extras
from benchdata.problems import Kind, Problem
from benchdata.reading import about_runs
from benchdata.show.comparisons import without_partners
from benchdata.table import COMMIT, column, drop_empty_columns

DEFAULT_THRESHOLD = 2.0  # percent
MANY_BUILDS = 6
HISTORY = (
    "These are many builds. For a timeline, and the build at which the speed changed, "
    "run labbook build history -p paths=FOLDER."
)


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
    """Compare each side with the first, or the sides inside a single input.

    A side is whatever `read` takes or returns. A single list is taken as the list of the sides.

    - by: the sides are the values of this setting, or each `heading`, `table` or `commit`.
    - threshold: changes within so many percent count as the same.
    - baseline, names: the side to compare with; your own names for the sides, in the order found.
    - where: keep only the rows that meet these conditions, such as `fa=1` or `verdict=slower`.
    - as_launches: equal rows from different files or tables are launches of one set-up.
    - unit, test: what a hand-made table holds, where it does not say so, as in `ms` and `tg128`.

    Raises InputError where the sides are not evident, or nothing pairs.
    """
    if not isinstance(threshold, Real) or not 0 <= threshold < math.inf:
        raise InputError(f"threshold must be a number of 0 or more, not {threshold!r}.")
    if isinstance(names, str):
        names = [name.strip() for name in names.split(",") if name.strip()]
    listed = sides[0] if len(sides) == 1 and isinstance(sides[0], list | tuple) else sides
    wanted = Filter(split_conditions(where) if isinstance(where, str) else where or [])
    inputs = gather(listed, wanted.settings, as_launches, unit, test)
    found = find_sides(wanted.keep_measurements(inputs.rows), inputs, by, baseline, names)
    baseline, *others = found.order.names
    pairings = {side: pair(found.rows, baseline, side) for side in others}
    pair_numbers = _pair_numbers(list(pairings.values()))
    unpaired = _unpaired(found, pairings, pair_numbers.index, is_one_text=len(inputs.names) == 1)

    problems = excuse_baseline(
        inputs.problems, inputs.rows.loc[found.rows.index], found.rows["side"] == baseline
    )
    problems += found.problems
    if len(found.order.names) >= MANY_BUILDS and _are_builds(found.rows):
        problems.append(Problem(Kind.NOTE, HISTORY))
    for side, pairing in pairings.items():
        problems += pairing.problems
        if pairing.after.empty:
            problems.append(Problem(Kind.MISSING_ROW, f"No row of {side!r} pairs with one of {baseline!r}."))
    problems += unpaired_problems(unpaired, found.rows, baseline)
    if pair_numbers.empty:
        raise InputError("\n".join([*map(str, problems), without_partners(drop_empty_columns(unpaired))]))

    judged = []
    for pairing in pairings.values():
        if len(pairing.after):
            rows, doubts = judge(pairing, found, pair_numbers.max() + 1, threshold)
            judged.append(rows)
            problems += doubts
    rows = drop_empty_columns(with_extras(pd.concat(judged, ignore_index=True))).drop(
        columns="measured_at", errors="ignore"
    )
    is_shown = wanted.matches_results(rows)

    measurements = found.rows.loc[pair_numbers.index].assign(pair=pair_numbers)
    measurements = measurements.sort_values(
        "side", key=lambda side: side.map(found.order.names.index), kind="stable"
    )
    return Comparison(
        baseline=baseline,
        threshold=threshold,
        rows=rows[is_shown],
        hidden_rows=rows[~is_shown],
        unpaired=drop_empty_columns(unpaired),
        problems=list(dict.fromkeys(problems)),
        measurements=drop_empty_columns(measurements[measurements["pair"].isin(rows.index[is_shown])]),
        about=about_runs(*(given for given in listed if not isinstance(given, pd.DataFrame))),
    )


def _are_builds(rows: pd.DataFrame) -> bool:
    releases = rows["side"].astype(str).str.contains(r"(?<![a-z\d])b\d{3,5}(?![a-z\d])")
    return bool(releases.all() or column(rows, COMMIT).nunique() >= MANY_BUILDS)


def _pair_numbers(pairings: list[Pairing]) -> pd.Series:
    """For each paired measurement, return the first row of the comparison that it went into."""
    numbers, taken = [], 0
    for pairing in pairings:
        numbers += [taken + side["pair"] for side in (pairing.before, pairing.after)]
        taken += pairing.after["pair"].nunique()
    together = pd.concat(numbers)
    return together[~together.index.duplicated()]


def _unpaired(
    sides: Sides, pairings: dict[str, Pairing], paired: pd.Index, is_one_text: bool
) -> pd.DataFrame:
    """Return the rows without a match.

    In a text with several sections, a side lacks no row of a section in which it does not appear,
    as long as some other side has that row.
    """
    sections = parts_of(sides.rows) if is_one_text else pd.Series(0, sides.rows.index)
    lacking = []
    for side, pairing in pairings.items():
        rows = pairing.unpaired
        appears_there = sections[rows.index].isin(sections[sides.rows["side"] == side])
        lacking.append(rows[appears_there | ~rows.index.isin(paired)])
    return pd.concat(lacking)
