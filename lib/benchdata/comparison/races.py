"""A run of more than two sides: which side meets which, and which is the fastest in each test."""

from itertools import combinations, pairwise

import pandas as pd

from benchdata.comparison.pairing import Pairing, pair
from benchdata.comparison.sides import Sides
from benchdata.comparison.verdicts import estimate
from benchdata.formats.extras import with_extras
from benchdata.settings import Role, role_of
from benchdata.table import LADDER, ROUND, column, drop_empty_columns, is_setting

Duel = tuple[str, str]  # an earlier side, and a later one


def is_race(sides: Sides) -> bool:
    return len(sides.order.names) > 2 and not sides.chosen_by and column(sides.rows, ROUND).notna().all()


def shown_duels(sides: Sides, has_chosen_baseline: bool) -> list[Duel]:
    """Set each side against the baseline or, in a ladder, against the side before it."""
    baseline, *changes = sides.order.names
    if is_race(sides) and column(sides.rows, LADDER).notna().all() and not has_chosen_baseline:
        return list(pairwise(sides.order.names))
    return [(baseline, side) for side in changes]


def pair_sides(sides: Sides, shown: list[Duel]) -> dict[Duel, Pairing]:
    """Pair the rows of these duels. In a race, any two sides may decide who is fastest, so all meet."""
    duels = combinations(sides.order.names, 2) if is_race(sides) else shown
    return {duel: pair(sides.rows, *duel) for duel in duels}


def settings_of_sides(sides: Sides) -> list[str]:
    """List the settings of which each side has one value, but not all the same. They name no test."""
    settings = sides.rows[
        [name for name in sides.rows if is_setting(name) and role_of(name) is not Role.WORK]
    ]
    is_fixed = settings.groupby(sides.rows["side"]).nunique(dropna=False).max() == 1
    return list(settings.columns[is_fixed & (settings.nunique(dropna=False) > 1)])


def find_fastest(
    sides: Sides, pairings: dict[Duel, Pairing], wrong_sides: set[str], total_rows: int, threshold: float
) -> pd.DataFrame:
    """Return a row for each of the baseline's tests, as `Comparison.fastest` describes it.

    The `wrong_sides` compute something else, and so cannot win.
    """
    baseline = sides.order.names[0]
    tests = _test_numbers([pairing for pairing in pairings.values() if pairing.baseline == baseline])
    duels = []
    for pairing in pairings.values():
        if not pairing.after.empty:
            rows, _ = estimate(pairing, sides, total_rows, threshold)
            test_of_pair = tests.reindex(pairing.after.index).groupby(pairing.after["pair"]).first()
            duels.append(rows.assign(against=pairing.baseline, test_number=test_of_pair))

    by_test = pd.concat(duels).groupby("test_number")
    winners = pd.DataFrame(
        {number: _winner(own, sides.order.names, wrong_sides) for number, own in by_test}
    ).T
    described = _shared_settings(sides.rows.loc[tests.index], tests).join(
        winners.infer_objects(), how="inner"
    )
    return drop_empty_columns(with_extras(described.reset_index(drop=True)))


def _test_numbers(pairings: list[Pairing]) -> pd.Series:
    """Number each measurement by the first of the baseline's measurements with which it is compared."""
    numbers = []
    for pairing in pairings:
        first_of_pair = pairing.before.index.to_series().groupby(pairing.before["pair"]).min()
        numbers += [rows["pair"].map(first_of_pair) for rows in (pairing.before, pairing.after)]
    return pd.concat(numbers).groupby(level=0).first()


def _winner(duels: pd.DataFrame, names: list[str], wrong_sides: set[str]) -> dict[str, object]:
    """Find the fastest side in one test, and the sides that it does not beat."""
    baseline = names[0]
    duels = duels[~duels["side"].isin(wrong_sides) & ~duels["against"].isin(wrong_sides)]
    speedups = {baseline: 1.0} | dict(duels.loc[duels["against"] == baseline, ["side", "speedup"]].to_numpy())
    fastest = max(speedups, key=speedups.__getitem__)
    own = duels[(duels["side"] == fastest) | (duels["against"] == fastest)]
    is_second = own["side"] == fastest
    rivals = own["against"].where(is_second, own["side"])
    is_won = own["verdict"] == is_second.map({True: "faster", False: "slower"})
    beaten = set(rivals[is_won])
    return {
        "side": fastest,
        "speedup": speedups[fastest],
        "tied_with": tuple(name for name in speedups if name != fastest and name not in beaten),
        "left_out": tuple(name for name in names if name not in speedups),
        "settled": bool((own["verdict"] != "unclear").all()),
        "confirmed": bool(own["confirmed"][is_won].all()),
    }


def _shared_settings(rows: pd.DataFrame, tests: pd.Series) -> pd.DataFrame:
    """Describe each test by what all its sides have in common."""
    by_test = rows[["tool", "phase", "unit", *filter(is_setting, rows)]].groupby(tests)
    return by_test.first().where(by_test.nunique(dropna=False) == 1)
