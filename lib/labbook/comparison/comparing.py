"""`compare`: gather the rows, find the sides, pair them, and judge each pair."""

from collections.abc import Sequence

import pandas as pd

from labbook.comparison.filtering import keep_where, settings_in
from labbook.comparison.inputs import Input, gather
from labbook.comparison.judging import judge
from labbook.comparison.options import Options
from labbook.comparison.pairing import REPEATED, SEVERAL_TIMES, Pairing, pair, parts_of
from labbook.comparison.result import Comparison
from labbook.comparison.sides import find_sides
from labbook.errors import InputError
from labbook.measurements import COMMIT, alike, column, tidy
from labbook.readers.extras import with_extras
from labbook.readers.files import about_runs

MANY_BUILDS = 6
HISTORY = (
    "These are many builds. For a timeline, and the build at which the speed changed, "
    "run labbook build history -p paths=FOLDER."
)


def compare(
    *sides: Input,
    by: str | None = None,
    threshold: float = 2.0,
    baseline: str | None = None,
    names: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
    as_launches: bool = False,
) -> Comparison:
    """Compare each side with the first, or the sides inside a single input.

    A side is whatever `read` takes or returns. A single list is taken as the list of the sides.

    - by: the sides are the values of this setting, or each `heading`, `table` or `commit`.
    - threshold: changes within so many percent count as the same.
    - baseline, names: the side to compare with; your own names for the sides, in the order found.
    - where: keep only the rows that meet these conditions, such as `fa=1` or `depth>=4096`.
    - as_launches: equal rows from different files or tables are launches of one set-up.

    Raises InputError where the sides are not evident, or nothing pairs.
    """
    options = Options(by, threshold, baseline, names, where, as_launches)
    listed = sides[0] if len(sides) == 1 and isinstance(sides[0], list | tuple) else sides
    inputs = gather(listed, options.as_launches, settings_in(options.where))
    found = find_sides(keep_where(inputs.rows, options.where), inputs, options)
    baseline, *others = found.order
    if len(others) >= MANY_BUILDS - 1 and _are_builds(found.rows):
        found.warnings.append(HISTORY)
    pairings = {side: pair(found.rows, baseline, side) for side in others}
    warnings = inputs.warnings + found.warnings
    for side, pairing in pairings.items():
        warnings += (
            pairing.warnings + [f"No row of {side} pairs with one of {baseline}."] * pairing.after.empty
        )

    pair_numbers = _pair_numbers(list(pairings.values()))
    parts = parts_of(found.rows) if len(inputs.names) == 1 else pd.Series(0, found.rows.index)
    unpaired = pd.concat(
        _lacking(pairing, parts.isin(parts[found.rows["side"] == side]), pair_numbers.index)
        for side, pairing in pairings.items()
    )
    warnings += _about_equal_rows(unpaired)
    if pair_numbers.empty:
        from labbook.views.comparisons import without_partners  # only to word the message

        raise InputError("\n".join([*warnings, without_partners(tidy(unpaired))]))

    count = pair_numbers.max() + 1
    judged = [judge(p, found.rows, count, options.threshold) for p in pairings.values() if len(p.after)]
    rows = pd.concat((rows for rows, _ in judged), ignore_index=True)
    warnings += [warning for _, own in judged for warning in own]
    measurements = found.rows.loc[pair_numbers.index].assign(pair=pair_numbers)
    return Comparison(
        baseline,
        options.threshold,
        tidy(with_extras(rows)).drop(columns="measured_at", errors="ignore"),
        tidy(unpaired),
        list(dict.fromkeys(warnings)),
        tidy(measurements.sort_values("side", key=lambda side: side.map(found.order.index), kind="stable")),
        about_runs(*(given for given in listed if not isinstance(given, pd.DataFrame))),
        found.is_assumed,
    )


def _are_builds(rows: pd.DataFrame) -> bool:
    releases = rows["side"].astype(str).str.contains(r"(?<![a-z\d])b\d{3,5}(?![a-z\d])")
    return bool(releases.all() or column(rows, COMMIT).nunique() >= MANY_BUILDS)


def _pair_numbers(pairings: list[Pairing]) -> pd.Series:
    """For each paired measurement, the row of the comparison that it went into; the first, if several."""
    numbers, taken = [], 0
    for pairing in pairings:
        numbers += [taken + side["pair"] for side in (pairing.before, pairing.after)]
        taken += pairing.after["pair"].nunique()
    together = pd.concat(numbers)
    return together[~together.index.duplicated()]


def _lacking(pairing: Pairing, is_in_reach: pd.Series, paired: pd.Index) -> pd.DataFrame:
    """A side's unpaired rows. It owes no partner to those that another part of the text has paired."""
    rows = pairing.unpaired
    return rows[is_in_reach[rows.index] | ~rows.index.isin(paired)]


def _about_equal_rows(unpaired: pd.DataFrame) -> list[str]:
    repeated = (
        "A test is repeated within one table. Its rows may be different model files, so they are not "
        "averaged. Keep one of them, or have llama-bench name the files with -o jsonl."
    )
    launches = (
        "Equal rows may be different machines or model files, so they are not averaged. "
        "If they are launches of one set-up, each in its own file or table, add --as-launches."
    )
    is_repeated = unpaired["reason"] == REPEATED
    return [repeated] * bool(is_repeated.any()) + [launches] * _might_be_launches(unpaired[~is_repeated])


def _might_be_launches(unpaired: pd.DataFrame) -> bool:
    """Whether rows went unpaired because a side has them several times, in one file or in several."""
    unpaired = unpaired.reset_index(drop=True)
    kinds = alike(unpaired.drop(columns="name", errors="ignore"))
    on_both = unpaired["side"].groupby(kinds).transform("nunique") > 1
    in_several = column(unpaired, "name").groupby([kinds, unpaired["side"]]).transform("nunique") > 1
    return bool(((unpaired["reason"] == SEVERAL_TIMES) | (on_both & in_several)).any())
