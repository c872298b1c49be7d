"""From the launches of each pair of rows to its speedup, interval and verdict."""

import numpy as np
import pandas as pd

from benchdata.comparison import checks, statistics
from benchdata.comparison.launches import doubts, launches_of
from benchdata.comparison.pairing import Pairing
from benchdata.comparison.sides import Sides
from benchdata.problems import Kind, Problem
from benchdata.table import COMMIT, INFO, REQUEST, RESULTS, ROUND, column, is_setting
from benchdata.units import is_time


def judge(pairing: Pairing, sides: Sides, count: int, threshold: float) -> tuple[pd.DataFrame, list[Problem]]:
    """Return a row for each pair, in a comparison of `count` rows; and the doubts about them."""
    firsts = [side.drop_duplicates("pair").sort_values("pair") for side in (pairing.before, pairing.after)]
    old, new = (first.set_index("pair") for first in firsts)
    launches = launches_of(pairing.before, pairing.after)
    before, after = _samples(launches)
    rows = _estimates(launches, new["unit"].map(is_time), count)
    rows["verdict"] = statistics.verdict(rows["speedup"], rows["low"], rows["high"], threshold)
    may_be_rounding = checks.within_rounding(old, new) & (rows["info_launches"] == 1)
    rows["verdict"] = rows["verdict"].mask(may_be_rounding & (rows["verdict"] != "same"), "unclear")

    problems = []
    is_sound = statistics.has_enough_launches(before, after) & (before.between + after.between > 0)
    for reason, applies in doubts(launches).items():
        if (is_sound & applies).any():
            problems.append(Problem(Kind.NOT_CONFIRMED, reason))
        is_sound &= ~applies.to_numpy()
    # These have all their settings, also those that were ignored in order to pair them.
    whole_old, whole_new = (sides.rows.loc[first.index].set_axis(new.index) for first in firsts)
    is_from_run = column(old, ROUND).notna() & (column(old, ROUND) == column(new, ROUND))
    if not is_from_run.all():  # a run's commands chose what differs
        for applies, problem in checks.other_setups(whole_old, whole_new, sides.chosen_by):
            if problem.kind not in [known.kind for known in problems]:
                problems.append(problem)
            is_sound &= ~applies.to_numpy()
        problems += checks.token_counts(old, new) + checks.other_headings(whole_old, whole_new)
    rows["confirmed"] = is_sound & (rows["verdict"] != "unclear")
    problems += checks.odd_launches(before, after, new["launch"])
    problems += checks.typed_speedups(old, new, rows["speedup"])

    described = new[["side", "tool", "phase", "unit", *filter(is_setting, new)]]
    return described.assign(**rows[RESULTS]).assign(**_shared(old, new)).assign(**rows), problems


def _estimates(launches: pd.DataFrame, are_times: pd.Series, count: int) -> pd.DataFrame:
    """Each row's figures, its speedup with an interval, and what those rest on."""
    before, after = _samples(launches)
    is_kept, error = _duels(launches)
    error = error.reindex(are_times.index)
    old, new = (side.centre for side in _samples(launches[is_kept]))
    speedup = np.where(are_times, old / new, new / old)
    low, high = statistics.interval(speedup, before, after, count)
    if (is_paired := error.notna() & (after.launches >= statistics.ENOUGH_TO_PAIR)).any():
        paired = statistics.around(speedup, statistics.paired_margin(error, after.launches, count))
        low, high = np.where(is_paired, paired, (low, high))
    return pd.DataFrame({"before": old, "after": new, "speedup": speedup, "low": low, "high": high}).assign(
        info_launches=np.minimum(before.launches, after.launches).astype(int),
        info_before_stddev=before.deviation,
        info_after_stddev=after.deviation,
        info_pairs_kept=np.where(is_paired, statistics.kept_pairs(after.launches), np.nan),
        info_standard_error=error,
    )


def _samples(launches: pd.DataFrame) -> list[statistics.Sample]:
    """The baseline's, and the change's."""
    sides = launches.groupby("is_after")
    return [statistics.Sample.of(side["value"], side["stddev"], side["pair"]) for _, side in sides]


def _duels(launches: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Which launches the figures rest on, and the standard error of each row that ran in pairs."""
    signed = np.log(launches["value"]) * np.where(launches["is_after"], 1, -1)
    duels = launches.assign(log=signed).groupby("duel").agg({"log": "sum", "pair": "first"})
    is_kept, error = statistics.trimmed_mean(duels["log"], duels["pair"])
    return ~launches["duel"].isin(duels.index[~is_kept]), error


def _shared(old: pd.DataFrame, new: pd.DataFrame) -> dict[str, pd.Series]:
    """Other figures that both sides share, such as N_KV, describe the pair. So do its builds."""
    names = [name for name in new if name.startswith(INFO) and name not in (ROUND, REQUEST)]
    shared = {name: new[name].where(new[name] == old[name]) for name in names}
    if COMMIT in new:
        builds = old[COMMIT].astype(str) + " → " + new[COMMIT].astype(str)
        shared["info_builds"] = builds.where(old[COMMIT].notna() & new[COMMIT].notna())
    return shared
