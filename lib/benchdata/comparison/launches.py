"""What each row rests on: its launches, which of them were pairs, and whether they were a fair test."""

import pandas as pd

from benchdata.comparison.statistics import ENOUGH_LAUNCHES, Sample
from benchdata.table import ROUND, group_id


def launches_of(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """A line for each launch of each `pair` of rows, in the order of time.

    Launches that `labbook run` made back to back share a `duel`. Where a row has enough duels,
    a launch that lacks its rival is left out; where it has too few, none is marked.
    """
    rows = pd.concat([before.assign(is_after=False), after.assign(is_after=True)], ignore_index=True)
    numbers = group_id(rows, ["pair", "is_after", "launch"])
    own = Sample.of(rows["value"], rows["stddev"], numbers)  # a process may print a test several times
    launches = (
        rows[~numbers.duplicated()]
        .reindex(columns=["pair", "is_after", "launch", "measured_at", ROUND])
        .assign(value=own.centre, stddev=own.deviation)
        .sort_values(["pair", "measured_at", "launch"], kind="stable", ignore_index=True)
    )
    duel = _stretches(launches, ROUND)
    sides = launches["is_after"].groupby(duel)
    is_whole = (sides.transform("size") == 2) & (sides.transform("sum") == 1)
    has_duels = is_whole.groupby(launches["pair"]).transform("sum") >= 2 * ENOUGH_LAUNCHES
    has_duels &= launches[ROUND].notna().groupby(launches["pair"]).transform("all")
    return launches.assign(duel=duel.where(has_duels))[is_whole | ~has_duels]


def doubts(launches: pd.DataFrame) -> dict[str, pd.Series]:
    """Return the reasons why launches may confirm nothing, each with the rows that it applies to."""
    in_blocks = (
        "Half or more of one side's launches ran before or after the other's in one stretch, so a drift "
        "of the machine would look like a change. That confirms nothing: launch the sides in turn."
    )
    return {
        in_blocks: _ran_in_blocks(launches),
        "Both sides hold the very same launches. That confirms nothing.": _are_the_same(launches),
    }


def _stretches(launches: pd.DataFrame, name: str) -> pd.Series:
    """Number the stretches of a row's launches in which this column stays the same."""
    keys = launches[["pair", name]]
    return keys.ne(keys.shift()).any(axis="columns").cumsum()


def _ran_in_blocks(launches: pd.DataFrame) -> pd.Series:
    """Launches in turn, in whichever order each pair goes, never have one side three times running."""
    stretch = launches.groupby(_stretches(launches, "is_after"))["value"].transform("size")
    of_side = launches.groupby(["pair", "is_after"])["value"].transform("size")
    is_block = (stretch > 2) & (2 * stretch >= of_side)
    is_dated = launches["measured_at"].notna().groupby(launches["pair"]).all()
    return is_block.groupby(launches["pair"]).any() & is_dated


def _are_the_same(launches: pd.DataFrame) -> pd.Series:
    copies = group_id(launches, ["pair", "value", "measured_at"])
    has_twin = launches["is_after"].groupby(copies).transform("nunique") == 2
    return has_twin.groupby(launches["pair"]).all()
