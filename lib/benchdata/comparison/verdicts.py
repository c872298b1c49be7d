"""From the launches of each pair of rows to its speedup, its verdict, and whether that is confirmed."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from benchdata.comparison import statistics
from benchdata.comparison.pairing import Pairing
from benchdata.comparison.problems import (
    other_headings,
    other_setups,
    other_token_counts,
    perplexities,
    wrong_typed_speedups,
)
from benchdata.comparison.sides import Sides
from benchdata.comparison.statistics import ENOUGH_LAUNCHES, ENOUGH_TO_PAIR, Sample, has_enough_launches
from benchdata.problems import Kind, Problem
from benchdata.table import (
    AS_CHOSEN,
    COMMIT,
    INFO,
    LADDER,
    LAST_DIGIT,
    LOOKS,
    MATCHED_RUN,
    REQUEST,
    RESULTS,
    ROUND,
    TESTS_OF,
    UPPER_BOUND,
    USUAL_LAST_DIGIT,
    column,
    group_id,
    is_setting,
)
from benchdata.units import is_time

NOT_SHARED = (ROUND, REQUEST, LADDER, MATCHED_RUN, AS_CHOSEN, TESTS_OF)
RAN_IN_BLOCKS = (
    "Half or more of one side's launches ran before or after the other's in one stretch, so a drift "
    "of the machine would look like a change. That confirms nothing: launch the sides in turn."
)
SAME_LAUNCHES = "Both sides hold the very same launches. That confirms nothing."


def estimate(
    pairing: Pairing, sides: Sides, total_rows: int, threshold: float
) -> tuple[pd.DataFrame, list[Problem]]:
    """Return a row with the speedup and verdict of each pair, and the problems with those rows.

    `total_rows` counts the compared rows of all sides, which share the rate of false alarms.
    """
    first_before = pairing.before.drop_duplicates("pair").sort_values("pair")
    first_after = pairing.after.drop_duplicates("pair").sort_values("pair")
    before, after = first_before.set_index("pair"), first_after.set_index("pair")
    launches = _launches(pairing)

    looks = np.fmax(column(before, LOOKS), column(after, LOOKS)).fillna(1)
    results = _speedups(launches, after["unit"].map(is_time), total_rows * looks.to_numpy(float))
    results["verdict"] = statistics.verdict(results["speedup"], results["low"], results["high"], threshold)
    may_be_rounding = _is_within_rounding(before, after) & (results["info_launches"] == 1)
    results.loc[may_be_rounding & (results["verdict"] != "same"), "verdict"] = "unclear"

    can_confirm, problems = _check_launches(launches)
    is_from_one_run = (column(before, ROUND) == column(after, ROUND)).all()
    if not is_from_one_run:  # in a run, the user's commands chose what differs
        # `sides` still has the settings that were ignored in order to pair the rows.
        whole_before = sides.rows.loc[first_before.index].set_axis(after.index)
        whole_after = sides.rows.loc[first_after.index].set_axis(after.index)
        for problem, applies in other_setups(whole_before, whole_after, sides.chosen_by):
            can_confirm &= ~applies
            if all(problem.kind is not known.kind for known in problems):
                problems.append(problem)
        problems += other_token_counts(before, after)
        problems += other_headings(whole_before, whole_after)
    results["confirmed"] = can_confirm & (results["verdict"] != "unclear")
    problems += _odd_launches(launches, is_numbered=after["launch"].notna())
    problems += perplexities(before, after)
    problems += wrong_typed_speedups(before, after, results["speedup"])

    settings = after[["side", "tool", "phase", "unit", *filter(is_setting, after)]]
    columns = {**settings, **results[RESULTS], **_shared_info(before, after), **after.filter([TESTS_OF])}
    return pd.DataFrame({**columns, **results.drop(columns=RESULTS)}), problems


def _launches(pairing: Pairing) -> pd.DataFrame:
    """Return a row for each launch of each `pair`, in the order of time.

    Two launches that `labbook run` made back to back share a `round`. If a pair has enough whole
    rounds, its other launches are left out. If it has too few, its rounds are gaps.
    """
    needed = ["pair", "launch", "measured_at", ROUND, "value", "stddev", "info_tokens"]
    before, after = pairing.before.filter(needed), pairing.after.filter(needed)
    rows = pd.concat([before.assign(is_after=False), after.assign(is_after=True)], ignore_index=True)
    launch_ids = group_id(rows, ["pair", "is_after", "launch"])
    means = Sample.of(rows["value"], rows["stddev"], launch_ids)  # a process may print a test several times
    tokens = column(rows, "info_tokens").astype(float).fillna(1).clip(lower=1)  # a short reply counts little
    mean_logs = np.bincount(launch_ids, tokens * np.log(rows["value"])) / np.bincount(launch_ids, tokens)
    values = np.where(means.launches > 1, np.exp(mean_logs), means.centre)
    launches = (
        rows[~launch_ids.duplicated()]
        .reindex(columns=["pair", "is_after", "launch", "measured_at", ROUND])
        .assign(value=values, stddev=means.deviation)
        .sort_values(["pair", "measured_at", "launch"], kind="stable", ignore_index=True)
    )
    rounds = _streak_id(launches, ROUND)
    sides_in_round = launches["is_after"].groupby(rounds)
    is_in_whole_round = (sides_in_round.transform("size") == 2) & (sides_in_round.transform("sum") == 1)
    whole_rounds = is_in_whole_round.groupby(launches["pair"]).transform("sum") / 2
    is_from_run = launches[ROUND].notna().groupby(launches["pair"]).transform("all")
    uses_rounds = is_from_run & (whole_rounds >= ENOUGH_LAUNCHES)
    launches["round"] = rounds.where(uses_rounds)
    return launches[is_in_whole_round | ~uses_rounds]


def _streak_id(launches: pd.DataFrame, name: str) -> pd.Series:
    """Number the streaks: consecutive launches of one pair that agree in this column."""
    keys = launches[["pair", name]]
    starts_streak = keys.ne(keys.shift()).any(axis="columns")
    return starts_streak.cumsum()


def _samples(launches: pd.DataFrame) -> tuple[Sample, Sample]:
    """Sum up the baseline's launches, and the change's."""
    before, after = launches[~launches["is_after"]], launches[launches["is_after"]]
    return (
        Sample.of(before["value"], before["stddev"], before["pair"]),
        Sample.of(after["value"], after["stddev"], after["pair"]),
    )


def _speedups(launches: pd.DataFrame, are_times: pd.Series, chances: statistics.Numbers) -> pd.DataFrame:
    """Return each pair's two values, its speedup with an interval, and what those rest on."""
    before, after = _samples(launches)
    old, new = before.centre, after.centre
    speedup = np.where(are_times, old / new, new / old)

    standard_error = _standard_errors(launches).reindex(are_times.index)
    standard_error = standard_error.where(after.launches >= ENOUGH_TO_PAIR)

    def interval(chances: ArrayLike) -> tuple[statistics.Numbers, statistics.Numbers]:
        low, high = statistics.interval(speedup, before, after, chances)
        if standard_error.notna().any():
            margin = statistics.paired_margin(standard_error, after.launches, chances)
            low, high = np.where(standard_error.notna(), statistics.around(speedup, margin), (low, high))
        return low, high

    low, high = interval(chances)
    _, upper_bound = interval(statistics.ONE_SIDED)
    return pd.DataFrame({"before": old, "after": new, "speedup": speedup, "low": low, "high": high}).assign(
        info_launches=np.minimum(before.launches, after.launches).astype(int),
        info_before_stddev=before.deviation,
        info_after_stddev=after.deviation,
        info_standard_error=standard_error,
        **{UPPER_BOUND: np.where(has_enough_launches(before, after), upper_bound, np.nan)},
    )


def _standard_errors(launches: pd.DataFrame) -> pd.Series:
    """Return the standard error of the rounds' mean log ratio, for each pair that has rounds."""
    signed_logs = np.log(launches["value"]) * np.where(launches["is_after"], 1, -1)
    log_ratios = signed_logs.groupby(launches["round"]).sum()
    pairs = launches["pair"].groupby(launches["round"]).first()
    return log_ratios.groupby(pairs).sem()


def _is_within_rounding(before: pd.DataFrame, after: pd.DataFrame) -> pd.Series:
    """Tell which pairs are apart by no more than one step of their last printed digit."""
    old_step = column(before, LAST_DIGIT).fillna(USUAL_LAST_DIGIT)
    new_step = column(after, LAST_DIGIT).fillna(USUAL_LAST_DIGIT)
    is_old_rounded = (before["value"] / old_step).round(6) % 1 == 0
    is_new_rounded = (after["value"] / new_step).round(6) % 1 == 0
    distance = (before["value"] - after["value"]).abs()
    return is_old_rounded & is_new_rounded & (distance <= 1.001 * (old_step + new_step) / 2)


def _check_launches(launches: pd.DataFrame) -> tuple[pd.Series, list[Problem]]:
    """Tell which pairs have launches that can confirm a verdict, and say why enough launches do not."""
    before, after = _samples(launches)
    can_confirm = pd.Series(has_enough_launches(before, after) & (before.between + after.between > 0))
    flaws = {RAN_IN_BLOCKS: _ran_in_blocks(launches), SAME_LAUNCHES: _have_same_launches(launches)}
    problems = []
    for message, applies in flaws.items():
        if (can_confirm & applies).any():
            problems.append(Problem(Kind.NOT_CONFIRMED, message))
        can_confirm &= ~applies
    return can_confirm, problems


def _ran_in_blocks(launches: pd.DataFrame) -> pd.Series:
    """Tell which pairs ran half of a side in one streak. Launches in turn have no streak longer than 2."""
    streak_length = launches.groupby(_streak_id(launches, "is_after"))["value"].transform("size")
    launches_of_side = launches.groupby(["pair", "is_after"])["value"].transform("size")
    is_in_block = (streak_length > 2) & (2 * streak_length >= launches_of_side)
    is_dated = launches["measured_at"].notna().groupby(launches["pair"]).all()
    return is_in_block.groupby(launches["pair"]).any() & is_dated


def _have_same_launches(launches: pd.DataFrame) -> pd.Series:
    copies = group_id(launches, ["pair", "value", "measured_at"])
    is_on_both_sides = launches["is_after"].groupby(copies).transform("nunique") == 2
    return is_on_both_sides.groupby(launches["pair"]).all()


def _odd_launches(launches: pd.DataFrame, is_numbered: pd.Series) -> list[Problem]:
    """Find the pairs that some launches lack, and those whose launches look like copies of each other."""
    before, after = _samples(launches)
    total, problems = len(is_numbered), []
    has_fewer = (before.launches < before.launches.max()) | (after.launches < after.launches.max())
    if count := (has_fewer & is_numbered).sum():
        problems.append(Problem(Kind.NOTE, f"{count} of {total} rows have fewer launches than the others."))
    has_no_spread = has_enough_launches(before, after) & (before.between + after.between == 0)
    if count := has_no_spread.sum():
        message = (
            f"In {count} of {total} rows, all launches of each side gave exactly the same value. "
            "They may be copies, or rounded too coarsely, and confirm nothing."
        )
        problems.append(Problem(Kind.NOT_CONFIRMED, message))
    return problems


def _shared_info(before: pd.DataFrame, after: pd.DataFrame) -> dict[str, pd.Series]:
    """Return the `info_` columns where both sides agree in them, such as N_KV, and the two builds."""
    names = [name for name in after if name.startswith(INFO) and name not in NOT_SHARED]
    shared = dict(after[names].where(after[names] == before[names]))
    if COMMIT in after:
        builds = before[COMMIT].astype(str) + " → " + after[COMMIT].astype(str)
        shared["info_builds"] = builds.where(before[COMMIT].notna() & after[COMMIT].notna())
    return shared
